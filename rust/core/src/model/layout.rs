//! Where the parts of a type are in memory: as its decorations state, or by a rule.

use std::ops::Index;

use rustc_hash::FxHashMap;
use spirv::{Decoration, StorageClass};

use super::{Constants, Type, TypeKind};
use crate::Diagnostic;
use crate::grammar::Op;
use crate::ir::{Annotations, Id};

const ADDRESS_SIZE: u64 = 8;
const BOOL_SIZE: u64 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// Whatever the decorations say. Alignments, which they do not give, are those of `Std430`.
    Stated,
    Std140,
    /// This is WGSL's rule too.
    Std430,
    Scalar,
}

impl Rule {
    /// What `Std140` aligns arrays, matrices and structs to.
    pub const UNIFORM_ALIGNMENT: u64 = 16;

    fn vector_alignment(self, count: u64, scalar_alignment: u64) -> u64 {
        let count = if self == Rule::Scalar { 1 } else { count.next_power_of_two() };
        scalar_alignment.saturating_mul(count)
    }

    fn aggregate_alignment(self, of_parts: u64) -> u64 {
        of_parts.max(if self == Rule::Std140 { Rule::UNIFORM_ALIGNMENT } else { 1 })
    }

    /// The stride that it gives to an array of such elements.
    pub fn array_stride(self, element: &Layout<'_>) -> Option<u64> {
        element.size?.checked_next_multiple_of(self.aggregate_alignment(element.alignment))
    }

    fn choose(self, stated: Option<u32>, by_rule: Option<u64>) -> Option<u64> {
        if self == Rule::Stated { stated.map(u64::from) } else { by_rule }
    }
}

/// A type in memory. What is left open, or does not fit 64 bits, is `None`.
#[derive(Clone)]
pub struct Layout<'m> {
    pub ty: Type<'m>,
    /// Whole strides for an array or a matrix. A struct ends with its last member where the layout
    /// is stated, and is rounded up to its alignment where a rule gives it.
    pub size: Option<u64>,
    /// Where its last value ends, leaving out a runtime array. It is a lower bound where a
    /// length, an offset or a stride is left open.
    pub extent: u64,
    pub alignment: u64,
    /// From one element, column or component to the next, whatever the majorness.
    pub stride: Option<u64>,
    /// These two are of a matrix, or of those in an array.
    pub matrix_stride: Option<u64>,
    pub is_row_major: bool,
    pub element: Option<LayoutId>,
    pub members: Vec<Member>,
}

#[derive(Clone, Copy)]
pub struct Member {
    pub offset: Option<u64>,
    pub layout: LayoutId,
}

/// A position in [`Layouts::all`].
pub type LayoutId = usize;

/// What the member that holds a matrix says about it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct MatrixDecorations {
    stride: Option<u32>,
    is_row_major: bool,
}

#[derive(Clone, Copy)]
struct Part<'m> {
    ty: Type<'m>,
    offset: Option<u32>,
    matrix: MatrixDecorations,
}

impl<'m> Part<'m> {
    fn new(ty: Type<'m>) -> Self {
        Part { ty, offset: None, matrix: MatrixDecorations::default() }
    }

    fn with(self, matrix: MatrixDecorations) -> Self {
        let may_hold_matrix = self.ty.is_array() || self.ty.op() == Op::TypeMatrix;
        if may_hold_matrix { Part { matrix, ..self } } else { self }
    }

    fn key(self) -> (Id, MatrixDecorations) {
        (self.ty.id(), self.matrix)
    }
}

/// Lays types out on request, each once.
pub struct Layouts<'a, 'm> {
    rule: Rule,
    annotations: &'a Annotations,
    constants: &'a Constants<'m>,
    all: Vec<Layout<'m>>,
    /// `None` while a type's parts are being laid out.
    known: FxHashMap<(Id, MatrixDecorations), Option<LayoutId>>,
}

impl<'m> Index<LayoutId> for Layouts<'_, 'm> {
    type Output = Layout<'m>;

    fn index(&self, id: LayoutId) -> &Layout<'m> {
        &self.all[id]
    }
}

impl<'a, 'm> Layouts<'a, 'm> {
    pub fn new(rule: Rule, annotations: &'a Annotations, constants: &'a Constants<'m>) -> Self {
        Layouts { rule, annotations, constants, all: Vec::new(), known: FxHashMap::default() }
    }

    /// Every layout made so far, each after its parts.
    pub fn all(&self) -> &[Layout<'m>] {
        &self.all
    }

    /// Refuses a type that contains itself, or that has an undefined part.
    pub fn of(&mut self, ty: Type<'m>) -> Result<LayoutId, Diagnostic> {
        let mut waiting: Vec<(Part<'m>, Option<Vec<Part<'m>>>)> = vec![(Part::new(ty), None)];
        // The layouts of the parts of all unfinished types.
        let mut finished: Vec<LayoutId> = Vec::new();
        while let Some((whole, parts)) = waiting.pop() {
            if let Some(parts) = parts {
                let first = finished.len() - parts.len();
                self.all.push(self.combine(whole, &parts, &finished[first..]));
                self.known.insert(whole.key(), Some(self.all.len() - 1));
                finished.truncate(first);
                finished.push(self.all.len() - 1);
            } else if let Some(&known) = self.known.get(&whole.key()) {
                finished.push(known.ok_or_else(|| undefined(whole.ty, "contains itself"))?);
            } else {
                let parts = self.parts(whole);
                let parts = parts.ok_or_else(|| undefined(whole.ty, "has an undefined part"))?;
                self.known.insert(whole.key(), None);
                waiting.push((whole, Some(parts.clone())));
                waiting.extend(parts.into_iter().rev().map(|part| (part, None)));
            }
        }
        Ok(finished[0])
    }

    fn parts(&self, Part { ty, matrix, .. }: Part<'m>) -> Option<Vec<Part<'m>>> {
        match ty.op() {
            Op::TypeStruct => self.members(ty),
            // The components of a row-major matrix's column are a matrix stride apart.
            Op::TypeMatrix if matrix.is_row_major => {
                Some(vec![Part { matrix, ..Part::new(ty.element()?) }])
            }
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray => {
                Some(vec![Part::new(ty.element()?).with(matrix)])
            }
            _ => Some(Vec::new()),
        }
    }

    fn members(&self, ty: Type<'m>) -> Option<Vec<Part<'m>>> {
        let members = ty.members().iter().map(|member| member.map(Part::new));
        let mut members: Vec<_> = members.collect::<Option<_>>()?;
        if self.rule != Rule::Stated {
            return Some(members);
        }
        for (index, found) in
            self.annotations.member_decorations(ty.declaration().module(), ty.id())
        {
            let Some(member) = members.get_mut(index as usize) else { continue };
            let mut matrix = member.matrix;
            matrix.is_row_major |= found.sets(Decoration::RowMajor);
            if found.sets(Decoration::MatrixStride) {
                matrix.stride = found.decoration_value();
            } else if found.sets(Decoration::Offset) {
                member.offset = found.decoration_value();
            }
            *member = member.with(matrix);
        }
        Some(members)
    }

    fn combine(&self, whole: Part<'m>, parts: &[Part<'m>], ids: &[LayoutId]) -> Layout<'m> {
        let Part { ty, matrix, .. } = whole;
        let (rule, length) = (self.rule, self.constants.length(ty));
        match (ty.kind(), ids) {
            (TypeKind::Struct { .. }, _) => self.structure(ty, parts, ids),
            (TypeKind::Vector { count, .. }, &[scalar]) => {
                let stride = matrix.stride.map(u64::from);
                let stride = if matrix.is_row_major { stride } else { self[scalar].size };
                let alignment = rule.vector_alignment(count.into(), self[scalar].alignment);
                Layout { alignment, ..self.repeated(ty, scalar, length, stride) }
            }
            (TypeKind::Matrix { count, .. }, &[column]) => self.matrix(whole, column, count.into()),
            (kind, &[element]) => {
                let module = ty.declaration().module();
                let stated = self.annotations.value(module, ty.id(), Decoration::ArrayStride);
                let stride = rule.choose(stated, rule.array_stride(&self[element]));
                let array = self.repeated(ty, element, length, stride);
                let is_unsized = matches!(kind, TypeKind::RuntimeArray { .. });
                Layout { extent: if is_unsized { 0 } else { array.extent }, ..array }
            }
            (TypeKind::Bool, _) => Layout::leaf(ty, rule.choose(None, Some(BOOL_SIZE)), BOOL_SIZE),
            (TypeKind::Number(number), _) => {
                let size = u64::from(number.width() / 8);
                Layout::leaf(ty, (size > 0).then_some(size), size)
            }
            (TypeKind::Pointer { class, .. }, _) => {
                let is_address = class == StorageClass::PhysicalStorageBuffer;
                Layout::leaf(ty, is_address.then_some(ADDRESS_SIZE), ADDRESS_SIZE)
            }
            _ => Layout::leaf(ty, None, 0),
        }
    }

    fn repeated(
        &self,
        ty: Type<'m>,
        id: LayoutId,
        length: Option<u64>,
        stride: Option<u64>,
    ) -> Layout<'m> {
        let element = &self[id];
        let last = length.unwrap_or(1).saturating_sub(1);
        let start_of_last = stride.unwrap_or(element.extent).saturating_mul(last);
        Layout {
            ty,
            size: length.zip(stride).and_then(|(length, stride)| length.checked_mul(stride)),
            extent: start_of_last.saturating_add(element.extent),
            alignment: self.rule.aggregate_alignment(element.alignment),
            stride,
            element: Some(id),
            members: Vec::new(),
            ..*element
        }
    }

    fn matrix(&self, whole: Part<'m>, id: LayoutId, columns: u64) -> Layout<'m> {
        let (column, MatrixDecorations { stride, is_row_major }) = (&self[id], whole.matrix);
        let matrix_stride = self.rule.choose(stride, self.rule.array_stride(column));
        let by_columns = self.repeated(whole.ty, id, Some(columns), matrix_stride);
        let Some(scalar) = column.element.map(|id| &self[id]).filter(|_| is_row_major) else {
            return Layout { matrix_stride, ..by_columns };
        };
        Layout {
            size: column.size,
            alignment: self.rule.vector_alignment(columns, scalar.alignment),
            matrix_stride,
            is_row_major,
            ..self.repeated(whole.ty, id, Some(columns), scalar.size)
        }
    }

    fn structure(&self, ty: Type<'m>, parts: &[Part<'m>], ids: &[LayoutId]) -> Layout<'m> {
        let mut whole = Layout::leaf(ty, Some(0), 0);
        for (part, &id) in parts.iter().zip(ids) {
            let member = &self[id];
            let next = whole.size.and_then(|end| end.checked_next_multiple_of(member.alignment));
            let offset = self.rule.choose(part.offset, next);
            let end = offset.zip(member.size).and_then(|(start, size)| start.checked_add(size));
            whole.size = whole.size.zip(end).map(|(size, end)| size.max(end));
            let start = offset.unwrap_or(whole.extent);
            whole.extent = whole.extent.max(start.saturating_add(member.extent));
            whole.alignment = whole.alignment.max(self.rule.aggregate_alignment(member.alignment));
            whole.members.push(Member { offset, layout: id });
        }
        if self.rule != Rule::Stated {
            whole.size = self.rule.array_stride(&whole);
        }
        whole
    }
}

impl<'m> Layout<'m> {
    fn leaf(ty: Type<'m>, size: Option<u64>, extent: u64) -> Self {
        Layout {
            ty,
            size,
            extent,
            alignment: extent.max(1),
            stride: None,
            matrix_stride: None,
            is_row_major: false,
            element: None,
            members: Vec::new(),
        }
    }
}

fn undefined(ty: Type<'_>, why: &str) -> Diagnostic {
    Diagnostic::new("undefined-id", ty.declaration().slot(), format!("this type {why}"))
}
