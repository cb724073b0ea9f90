//! How many bytes a value of each type reaches, up to any runtime array.

use rustc_hash::FxHashMap;
use spirv::Decoration;
use spvkit_core::grammar::Op;
use spvkit_core::ir::{Annotations, Id, Instruction, Module};

use super::Constants;
use super::reflection::literal;
use crate::GpuError;
use crate::error::invalid;

/// Where a type has no explicit layout, or a length is unknown, its size is a lower bound.
pub struct Layout {
    extents: FxHashMap<Id, Extent>,
}

/// A type's size, less a final matrix, whose stride only the enclosing struct knows.
#[derive(Clone, Copy, Default)]
struct Extent {
    bytes: u64,
    matrix: Option<Matrix>,
}

#[derive(Clone, Copy)]
struct Matrix {
    columns: u64,
    rows: u64,
    scalar_bytes: u64,
}

/// The decorations that place a struct's member.
#[derive(Clone, Copy, Default)]
struct Placement {
    offset: Option<u64>,
    matrix_stride: Option<u64>,
    is_row_major: bool,
}

impl Layout {
    /// Types come after their parts, so one pass sizes them all.
    pub fn new(
        module: &Module,
        annotations: &Annotations,
        constants: &Constants,
    ) -> Result<Layout, GpuError> {
        let mut layout = Layout { extents: FxHashMap::default() };
        for global in module.globals() {
            let bytes = |bytes| Extent { bytes, matrix: None };
            let extent = match global.op() {
                Op::TypeBool => bytes(4),
                Op::TypeInt | Op::TypeFloat => bytes(u64::from(global.word(2) / 8)),
                Op::TypePointer | Op::TypeForwardPointer | Op::TypeUntypedPointerKHR => bytes(8),
                Op::TypeVector => {
                    bytes(layout.fixed_bytes(global.id(2)).saturating_mul(global.word(3).into()))
                }
                Op::TypeMatrix => Extent { bytes: 0, matrix: layout.matrix(global) },
                Op::TypeArray => layout.array(global, annotations, constants)?,
                Op::TypeStruct => bytes(layout.structure(global, annotations)),
                _ => continue,
            };
            layout.extents.insert(global.id(1), extent);
        }
        Ok(layout)
    }

    pub fn fixed_bytes(&self, type_id: Id) -> u64 {
        self.extent(type_id).placed(Placement::default())
    }

    fn extent(&self, type_id: Id) -> Extent {
        self.extents.get(&type_id).copied().unwrap_or_default()
    }

    fn matrix(&self, matrix: Instruction<'_>) -> Option<Matrix> {
        let column = matrix.operand_definition(2)?;
        let scalar_bytes = self.fixed_bytes(column.id(2));
        Some(Matrix { columns: matrix.word(3).into(), rows: column.word(3).into(), scalar_bytes })
    }

    fn array(
        &self,
        array: Instruction<'_>,
        annotations: &Annotations,
        constants: &Constants,
    ) -> Result<Extent, GpuError> {
        let length = constants.value(array.id(3)).unwrap_or(1);
        let Ok(last_index) = u64::try_from(length - 1) else {
            return Err(invalid!("the array type {} gets a length of {length}", array.id(1)));
        };
        let element = self.extent(array.id(2));
        let stride = literal(annotations, array, Decoration::ArrayStride)
            .map_or_else(|| self.fixed_bytes(array.id(2)), u64::from);
        let bytes = stride.saturating_mul(last_index).saturating_add(element.bytes);
        Ok(Extent { bytes, ..element })
    }

    fn structure(&self, structure: Instruction<'_>, annotations: &Annotations) -> u64 {
        let placements = placements(structure, annotations);
        let members = structure.words().iter().skip(2).zip(placements);
        members.fold(0, |end: u64, (&member, placement)| {
            let start = placement.offset.unwrap_or(end);
            end.max(start.saturating_add(self.extent(Id(member)).placed(placement)))
        })
    }
}

impl Extent {
    /// The last element needs no padding after it, so a size is not a count times a stride.
    fn placed(self, placement: Placement) -> u64 {
        let Some(Matrix { columns, rows, scalar_bytes }) = self.matrix else {
            return self.bytes;
        };
        let (vectors, length) =
            if placement.is_row_major { (rows, columns) } else { (columns, rows) };
        let vector_bytes = length.saturating_mul(scalar_bytes);
        let stride = placement.matrix_stride.unwrap_or(vector_bytes);
        let last_vector = stride.saturating_mul(vectors.saturating_sub(1));
        self.bytes.saturating_add(last_vector).saturating_add(vector_bytes)
    }
}

fn placements(structure: Instruction<'_>, annotations: &Annotations) -> Vec<Placement> {
    let (module, id) = (structure.module(), structure.id(1));
    let mut placements = vec![Placement::default(); structure.words().len().saturating_sub(2)];
    for (member, found) in annotations.member_decorations(module, id) {
        let Some(placement) = placements.get_mut(member as usize) else { continue };
        // One that comes through a group has no word for the member.
        let start = if found.op().is_member_decoration() { 3 } else { 2 };
        let value = Some(u64::from(found.word(start + 1)));
        match Decoration::from_u32(found.word(start)) {
            Some(Decoration::Offset) => placement.offset = value,
            Some(Decoration::MatrixStride) => placement.matrix_stride = value,
            Some(Decoration::RowMajor) => placement.is_row_major = true,
            _ => {}
        }
    }
    placements
}
