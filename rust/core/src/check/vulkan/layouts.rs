//! Explicit layout: where it is required, where it is forbidden, and the overlaps and
//! misalignments that not even scalar block layout allows.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::StorageClass::{self, *};
use spirv::{Capability, Decoration};

use super::Vulkan;
use super::variables::descriptor;
use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction};
use crate::model::{Constants, Layout, Layouts, Rule, Type};

/// What a type takes up under scalar block layout.
#[derive(Clone, Copy)]
struct Footprint {
    /// A matrix takes whole strides, and an array ends with its last element. An array whose
    /// length is open takes nothing.
    size: u64,
    alignment: u64,
}

impl<'m> Vulkan<'m> {
    pub(super) fn check_layouts(&mut self) {
        let constants = Constants::fixed(self.module);
        let mut layouts = Layouts::new(Rule::Stated, self.annotations, &constants);
        // For each type with a layout, the part of it that has the decoration.
        let mut laid_out = FxHashMap::default();
        for found in self.module.globals() {
            if let Some(ty) = found.as_type() {
                laid_out.extend(self.laid_out_part(ty, &laid_out).map(|part| (ty.id(), part)));
                self.check_array_of_blocks(ty);
            }
            // `check` reports a type that has no layout because it is ill-formed.
            if let Some(root) = self.explicit_type(found) {
                _ = layouts.of(root);
            }
        }
        self.check_forbidden(&laid_out);
        let (mut footprints, mut seen) = (Vec::new(), FxHashSet::default());
        for layout in layouts.all() {
            footprints.push(footprint(layout, &constants, &footprints));
            if layout.ty.op() == Op::TypeStruct {
                self.check_members(layout, &layouts, &footprints);
            } else if layout.ty.is_array() && seen.insert(layout.ty.id()) {
                self.check_array(layout, &footprints);
            }
        }
    }

    /// The type that a declaration puts in memory whose layout must be stated.
    fn explicit_type(&self, found: Instruction<'m>) -> Option<Type<'m>> {
        if let Some(pointer) = found.as_type() {
            return pointer
                .pointee()
                .filter(|_| pointer.storage_class() == Some(PhysicalStorageBuffer));
        }
        let held = found.pointee().filter(|_| found.op() == Op::Variable).map(descriptor)?;
        let is_explicit = match found.storage_class()? {
            Uniform | StorageBuffer | PushConstant => true,
            Workgroup => self.has(Capability::WorkgroupMemoryExplicitLayoutKHR),
            _ => false,
        };
        (is_explicit && self.is_block(held.id())).then_some(held)
    }

    fn allows_layout(&self, class: StorageClass) -> bool {
        match class {
            UniformConstant => false,
            Workgroup => self.has(Capability::WorkgroupMemoryExplicitLayoutKHR),
            Function | Private => !self.is_at_least(5),
            _ => true,
        }
    }

    fn laid_out_part(&self, ty: Type<'_>, known: &FxHashMap<Id, Id>) -> Option<Id> {
        if !(ty.is_aggregate()
            || ty.storage_class().is_some_and(|class| !self.allows_layout(class)))
        {
            return None;
        }
        let is_placed = |(_, found): &(u32, Instruction<'_>)| {
            found.sets(Decoration::Offset) || found.sets(Decoration::MatrixStride)
        };
        let has_own = match ty.op() {
            Op::TypeStruct => {
                self.is_block(ty.id())
                    || self
                        .annotations
                        .member_decorations(self.module, ty.id())
                        .iter()
                        .any(is_placed)
            }
            _ => self.is_decorated(ty.id(), Decoration::ArrayStride),
        };
        let mut parts =
            ty.element().or(ty.pointee()).map(Type::id).into_iter().chain(ty.members().ids());
        if has_own { Some(ty.id()) } else { parts.find_map(|part| known.get(&part).copied()) }
    }

    fn check_forbidden(&mut self, laid_out: &FxHashMap<Id, Id>) {
        let is_pointer = |&id: &Id| self.module.ty(id).is_some_and(Type::is_pointer);
        if !laid_out.keys().any(is_pointer) {
            return;
        }
        let mut reported = FxHashSet::default();
        for found in self.module.instructions() {
            let is_variable = found.op().is_variable();
            let Some(&part) = laid_out.get(&found.id(Field::ResultType)) else { continue };
            let Some(class) = found.storage_class() else { continue };
            let is_new =
                (is_variable || found.op().is_access_chain()) && reported.insert((class, part));
            if is_variable || is_new {
                let message = format!(
                    "{part} has an explicit layout, which {class:?} storage does not allow"
                );
                self.report("layout-forbidden", found, message);
            }
        }
    }

    fn check_array_of_blocks(&mut self, ty: Type<'_>) {
        let is_of_blocks =
            ty.is_array() && ty.element().is_some_and(|element| self.is_block(element.id()));
        if is_of_blocks && self.is_decorated(ty.id(), Decoration::ArrayStride) {
            let message =
                format!("{} is an array of blocks, which cannot have an ArrayStride", ty.id());
            self.report("layout-forbidden", ty.declaration(), message);
        }
    }

    fn check_array(&mut self, array: &Layout<'_>, footprints: &[Footprint]) {
        let Some(element) = array.element.map(|id| footprints[id]) else { return };
        let (code, why) = match array.stride {
            None if array.ty.element().is_some_and(|element| self.is_block(element.id())) => return,
            None => ("layout-missing", "needs an ArrayStride".into()),
            Some(stride) if stride == 0 || stride < element.size => (
                "layout-overlap",
                format!("has a stride of {stride}, and elements of {} bytes", element.size),
            ),
            Some(stride) if stride % element.alignment != 0 => (
                "layout-alignment",
                format!("has a stride of {stride}, which is no multiple of {}", element.alignment),
            ),
            _ => return,
        };
        self.report(code, array.ty.declaration(), format!("{} {why}", array.ty.id()));
    }

    fn check_members(
        &mut self,
        whole: &Layout<'_>,
        layouts: &Layouts<'_, '_>,
        footprints: &[Footprint],
    ) {
        let id = whole.ty.id();
        let decorations = self.annotations.member_decorations(self.module, id).into_iter();
        let oriented = decorations.filter(|(_, found)| {
            found.sets(Decoration::RowMajor) || found.sets(Decoration::ColMajor)
        });
        let oriented: FxHashSet<usize> = oriented.map(|(index, _)| index as usize).collect();
        let mut members: Vec<_> = whole.members.iter().enumerate().collect();
        members.sort_by_key(|(_, member)| member.offset);
        let mut end = 0;
        for (index, member) in members {
            let Footprint { size, alignment } = footprints[member.layout];
            let mut inner = &layouts[member.layout];
            while let Some(element) = inner.element.filter(|_| inner.ty.is_array()) {
                inner = &layouts[element];
            }
            let is_matrix = inner.ty.op() == Op::TypeMatrix;
            let fault = match (member.offset, inner.matrix_stride) {
                (None, _) => Some(("layout-missing", "needs an Offset".into())),
                (_, None) if is_matrix => Some(("layout-missing", "needs a MatrixStride".into())),
                _ if is_matrix && !oriented.contains(&index) => {
                    Some(("layout-missing", "needs RowMajor or ColMajor".into()))
                }
                (Some(offset), _) if offset % alignment != 0 => Some((
                    "layout-alignment",
                    format!("is at offset {offset}, which is no multiple of {alignment}"),
                )),
                (_, Some(stride)) if is_matrix && stride % alignment != 0 => Some((
                    "layout-alignment",
                    format!("has a matrix stride of {stride}, which is no multiple of {alignment}"),
                )),
                (Some(offset), _) if offset < end => Some((
                    "layout-overlap",
                    format!("is at offset {offset}, within another that ends at {end}"),
                )),
                _ => None,
            };
            if let Some((code, why)) = fault {
                self.report(code, whole.ty.declaration(), format!("member {index} of {id} {why}"));
            }
            end = member.offset.unwrap_or(0).saturating_add(size);
        }
    }
}

/// `known` has those of its parts.
fn footprint(layout: &Layout<'_>, constants: &Constants<'_>, known: &[Footprint]) -> Footprint {
    let parts = layout.element.into_iter().chain(layout.members.iter().map(|member| member.layout));
    let alignment = parts.map(|part| known[part].alignment).max().unwrap_or(layout.alignment);
    let size = match (layout.ty.op(), layout.element, layout.members.last()) {
        (Op::TypeMatrix, ..) if !layout.is_row_major => layout.size,
        (Op::TypeArray | Op::TypeRuntimeArray, Some(element), _) => {
            constants.length(layout.ty).map(|length| {
                let start = layout.stride.unwrap_or(0).saturating_mul(length.saturating_sub(1));
                start.saturating_add(known[element].size)
            })
        }
        (_, _, Some(last)) => {
            last.offset.map(|offset| offset.saturating_add(known[last.layout].size))
        }
        _ => Some(layout.extent),
    };
    Footprint { size: size.unwrap_or(0), alignment }
}
