//! How a module's explicit layouts depart from the natural ones, which are WGSL's.

use std::collections::BTreeSet;

use spirv::{Decoration, StorageClass};

use crate::grammar::Op;
use crate::ir::{Annotations, Instruction, Module};
use crate::model::{Constants, Layout, Layouts, Rule};

/// The kinds of departure. A stride or an offset that follows an unknown size counts as one.
pub fn unnatural_layouts(module: &Module, annotations: &Annotations) -> BTreeSet<&'static str> {
    use Decoration::{ArrayStride, MatrixStride, Offset, RowMajor};
    let has = |kind| module.summary().has_decoration(kind);
    if ![Offset, ArrayStride, MatrixStride, RowMajor].into_iter().any(has) {
        return BTreeSet::new();
    }
    let constants = Constants::fixed(module);
    let mut layouts = Layouts::new(Rule::Stated, annotations, &constants);
    let mut uniform_blocks = Vec::new();
    for ty in module.globals().filter_map(Instruction::as_type) {
        if ty.is_aggregate() {
            // One that has no layout is for `check` to report.
            layouts.of(ty).ok();
        } else if ty.storage_class() == Some(StorageClass::Uniform) {
            uniform_blocks.extend(ty.pointee().and_then(|pointee| layouts.of(pointee).ok()));
        }
    }
    let mut survey = Survey { all: layouts.all(), suits_uniform: vec![], found: BTreeSet::new() };
    layouts.all().iter().for_each(|layout| survey.visit(layout));
    let is_block = |id: usize| {
        let innermost = std::iter::successors(Some(id), |&id| layouts[id].element).last();
        let ty = layouts[innermost.unwrap_or(id)].ty;
        annotations.decoration(module, ty.id(), Decoration::Block).is_some()
    };
    let mut unsuited = uniform_blocks.into_iter().filter(|&id| !survey.suits_uniform[id]);
    let has_unsuited_block = unsuited.any(is_block);
    survey.note("uniform", has_unsuited_block);
    survey.found
}

struct Survey<'a, 'm> {
    all: &'a [Layout<'m>],
    /// For each layout so far, whether a uniform buffer may hold it.
    suits_uniform: Vec<bool>,
    found: BTreeSet<&'static str>,
}

impl Survey<'_, '_> {
    fn note(&mut self, kind: &'static str, is_present: bool) {
        self.found.extend(is_present.then_some(kind));
    }

    /// The size and alignment that WGSL would take it to have.
    fn measure(&self, layout: &Layout<'_>) -> (Option<u64>, u64) {
        match (layout.ty.op(), layout.element.map(|id| self.all[id].alignment)) {
            (Op::TypeMatrix, Some(stride)) => {
                let columns = layout.ty.component_count().unwrap_or(0);
                (stride.checked_mul(columns.into()), stride)
            }
            (Op::TypeStruct, _) => (Rule::Std430.array_stride(layout), layout.alignment),
            _ => (layout.size, layout.alignment),
        }
    }

    fn visit(&mut self, layout: &Layout<'_>) {
        let suits_uniform = match layout.element {
            Some(element) if layout.ty.is_array() => {
                let (size, alignment) = self.measure(&self.all[element]);
                let natural = size.and_then(|size| size.checked_next_multiple_of(alignment));
                self.note("array-stride", layout.stride.is_some() && layout.stride != natural);
                self.suits_uniform[element]
                    && layout.stride.unwrap_or(0).is_multiple_of(Rule::UNIFORM_ALIGNMENT)
            }
            Some(column) if layout.ty.op() == Op::TypeMatrix => {
                let natural = self.all[column].alignment;
                self.note("matrix-stride", layout.matrix_stride.is_some_and(|at| at != natural));
                self.note("row-major", layout.is_row_major);
                true
            }
            _ => self.visit_members(layout).unwrap_or(true),
        };
        self.suits_uniform.push(suits_uniform);
    }

    /// Returns whether they suit a uniform buffer, or `None` if one has no offset.
    fn visit_members(&mut self, layout: &Layout<'_>) -> Option<bool> {
        let members = layout.members.iter().map(|member| Some((member.offset?, member.layout)));
        let mut members: Vec<_> = members.collect::<Option<_>>()?;
        self.note("gap", !members.is_sorted_by_key(|member| member.0));
        members.sort_by_key(|member| member.0);
        let (mut end, mut free_in_uniform, mut suits_uniform) = (Some(0u64), 0, true);
        for (offset, id) in members {
            let (size, alignment) = self.measure(&self.all[id]);
            let earliest = end.and_then(|end| end.checked_next_multiple_of(alignment));
            let is_aligned = offset.is_multiple_of(alignment);
            self.note("offset", !is_aligned || earliest.is_none_or(|start| offset < start));
            self.note("gap", earliest.is_some_and(|start| offset > start));
            end = size.and_then(|size| size.checked_add(offset));
            suits_uniform &= self.suits_uniform[id] && offset >= free_in_uniform;
            if self.all[id].ty.is_aggregate() {
                suits_uniform &= offset.is_multiple_of(Rule::UNIFORM_ALIGNMENT);
                let free =
                    end.and_then(|end| end.checked_next_multiple_of(Rule::UNIFORM_ALIGNMENT));
                free_in_uniform = free.unwrap_or(0);
            }
        }
        Some(suits_uniform)
    }
}
