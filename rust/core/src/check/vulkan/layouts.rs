//! Explicit layout: where it is required, where it is forbidden, and the overlaps and
//! misalignments that not even scalar block layout allows.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::StorageClass::{self, *};
use spirv::{Capability, Decoration};

use super::Vulkan;
use super::variables::descriptor;
use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction, Module};
use crate::model::{Constants, Layout, Layouts, Rule, Type, Variable};

/// What a type takes up under scalar block layout.
#[derive(Clone, Copy)]
struct Footprint {
    size: u64,
    /// That of its widest scalar.
    alignment: u64,
    /// For a matrix or an array of them, the stride if there is one.
    matrix: Option<Option<u64>>,
}

impl Footprint {
    /// `known` has those of its parts.
    fn new(layout: &Layout<'_>, layouts: &Layouts<'_, '_>, known: &[Footprint]) -> Footprint {
        let parts = layout.element.into_iter().chain(layout.members.iter().map(|one| one.layout));
        let alignment = parts.map(|part| known[part].alignment).max().unwrap_or(layout.alignment);
        // The last column of a matrix takes a whole stride, unless a struct ends with it.
        let (size, matrix) = match (layout.ty.op(), layout.element) {
            (Op::TypeMatrix, _) => {
                let padded = layout.size.filter(|_| !layout.is_row_major).unwrap_or(0);
                (padded.max(layout.extent), Some(layout.matrix_stride))
            }
            (Op::TypeArray | Op::TypeRuntimeArray, Some(element)) => {
                let padding = known[element].size - layouts[element].extent;
                (layout.extent.saturating_add(padding), known[element].matrix)
            }
            _ => (layout.extent, None),
        };
        Footprint { size, alignment, matrix }
    }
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
        for root in self.addressed_types() {
            _ = layouts.of(root);
        }
        let (mut footprints, mut seen) = (Vec::new(), FxHashSet::default());
        for layout in layouts.all() {
            footprints.push(Footprint::new(layout, &layouts, &footprints));
            if layout.ty.op() == Op::TypeStruct {
                self.check_members(layout, &footprints);
            } else if let Some(element) = layout.element.filter(|_| layout.ty.is_array())
                && seen.insert(layout.ty.id())
            {
                self.check_array(layout, footprints[element]);
            }
        }
    }

    /// The block of a variable whose layout must be stated.
    fn explicit_type(&self, found: Instruction<'m>) -> Option<Type<'m>> {
        let variable = Variable::new(found)?;
        let is_explicit = match variable.storage_class()? {
            Uniform | StorageBuffer | PushConstant => true,
            Workgroup => self.has(Capability::WorkgroupMemoryExplicitLayoutKHR),
            _ => false,
        };
        variable.data_type().map(descriptor).filter(|held| is_explicit && self.is_block(held.id()))
    }

    /// What the module's values that are addresses point to.
    fn addressed_types(&self) -> impl Iterator<Item = Type<'m>> + use<'m> {
        let module = self.has(Capability::PhysicalStorageBufferAddresses).then_some(self.module);
        let types = module.into_iter().flat_map(Module::instructions).filter_map(Instruction::ty);
        let mut seen = FxHashSet::default();
        let addresses = types.filter(move |ty| {
            ty.storage_class() == Some(PhysicalStorageBuffer) && seen.insert(ty.id())
        });
        addresses.filter_map(Type::pointee)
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
            // A chain's own type may have a stride, as `OpPtrAccessChain` needs.
            let is_stepped = part == found.id(Field::ResultType);
            if is_variable || (is_new && !is_stepped) {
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

    fn check_array(&mut self, array: &Layout<'_>, element: Footprint) {
        let Footprint { size, alignment, .. } = element;
        let (code, why) = match array.stride {
            None if array.ty.element().is_some_and(|element| self.is_block(element.id())) => return,
            None => ("layout-missing", "needs an ArrayStride".into()),
            Some(stride) if stride == 0 || stride < size => (
                "layout-overlap",
                format!("has a stride of {stride}, and elements of {size} bytes"),
            ),
            Some(stride) if stride % alignment != 0 => (
                "layout-alignment",
                format!("has a stride of {stride}, which is no multiple of {alignment}"),
            ),
            _ => return,
        };
        self.report(code, array.ty.declaration(), format!("{} {why}", array.ty.id()));
    }

    fn check_members(&mut self, whole: &Layout<'_>, footprints: &[Footprint]) {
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
            let Footprint { size, alignment, matrix } = footprints[member.layout];
            let fault = match (member.offset, matrix) {
                (None, _) => Some(("layout-missing", "needs an Offset".into())),
                (_, Some(None)) => Some(("layout-missing", "needs a MatrixStride".into())),
                (_, Some(_)) if !oriented.contains(&index) => {
                    Some(("layout-missing", "needs RowMajor or ColMajor".into()))
                }
                (Some(offset), _) if offset % alignment != 0 => Some((
                    "layout-alignment",
                    format!("is at offset {offset}, which is no multiple of {alignment}"),
                )),
                (_, Some(Some(stride))) if stride % alignment != 0 => Some((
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
