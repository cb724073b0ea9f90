//! How a module's explicit layouts depart from the natural ones, which are WGSL's.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spirv::{Decoration, StorageClass};

use crate::grammar::Op;
use crate::ir::{Annotations, Id, Instruction, Module};

const UNIFORM_ALIGNMENT: u64 = 16;
const ADDRESS_SIZE: u64 = 8;

/// The kinds of departure. A stride or an offset that follows an unknown size counts as one.
pub fn unnatural_layouts(module: &Module, annotations: &Annotations) -> BTreeSet<&'static str> {
    let mut survey =
        Survey { module, annotations, measures: FxHashMap::default(), found: BTreeSet::new() };
    let kinds = [
        Decoration::Offset,
        Decoration::ArrayStride,
        Decoration::MatrixStride,
        Decoration::RowMajor,
    ];
    if kinds.into_iter().any(|kind| module.summary().has_decoration(kind)) {
        module.globals().for_each(|declared| survey.visit(declared));
    }
    survey.found
}

#[derive(Clone, Copy)]
struct Measure {
    size: Option<u64>,
    alignment: u64,
    /// The natural stride of a matrix, or of those in an array.
    matrix_stride: Option<u64>,
    is_aggregate: bool,
    /// Whether it is a Block, or an array of them.
    is_block: bool,
    suits_uniform: bool,
}

impl Measure {
    fn new(size: Option<u64>, alignment: u64) -> Measure {
        Measure {
            size,
            alignment: alignment.max(1),
            matrix_stride: None,
            is_aggregate: false,
            is_block: false,
            suits_uniform: true,
        }
    }

    fn stride(self) -> Option<u64> {
        self.size?.checked_next_multiple_of(self.alignment)
    }
}

struct Survey<'m> {
    module: &'m Module,
    annotations: &'m Annotations,
    measures: FxHashMap<Id, Measure>,
    found: BTreeSet<&'static str>,
}

impl Survey<'_> {
    fn note(&mut self, kind: &'static str, is_present: bool) {
        self.found.extend(is_present.then_some(kind));
    }

    /// Only a pointer may be used before it is declared.
    fn measure(&self, id: Id) -> Measure {
        self.measures.get(&id).copied().unwrap_or_else(|| {
            let class = self.module.definition(id).and_then(Instruction::pointer_storage_class);
            if class == Some(StorageClass::PhysicalStorageBuffer as u32) {
                Measure::new(Some(ADDRESS_SIZE), ADDRESS_SIZE)
            } else {
                Measure::new(None, 1)
            }
        })
    }

    fn visit(&mut self, declared: Instruction<'_>) {
        let measure = match declared.op() {
            Op::TypeInt | Op::TypeFloat => {
                let size = u64::from(declared.word(2) / 8);
                Measure::new(Some(size), size)
            }
            Op::TypeVector => {
                let (scalar, count) = (self.measure(declared.id(2)), u64::from(declared.word(3)));
                let alignment = scalar.alignment.saturating_mul(count.next_power_of_two());
                Measure::new(scalar.size.and_then(|size| size.checked_mul(count)), alignment)
            }
            Op::TypeMatrix => {
                let stride = self.measure(declared.id(2)).alignment;
                let size = stride.checked_mul(declared.word(3).into());
                Measure { matrix_stride: Some(stride), ..Measure::new(size, stride) }
            }
            Op::TypeArray | Op::TypeRuntimeArray => self.array(declared),
            Op::TypeStruct => self.structure(declared),
            Op::TypePointer if declared.word(2) == StorageClass::Uniform as u32 => {
                let target = self.measure(declared.id(3));
                return self.note("uniform", target.is_block && !target.suits_uniform);
            }
            _ => return,
        };
        self.measures.insert(declared.id(1), measure);
    }

    fn array(&mut self, array: Instruction<'_>) -> Measure {
        let element = self.measure(array.id(2));
        let stated = self.annotations.decoration(self.module, array.id(1), Decoration::ArrayStride);
        let stride = stated.map(|found| u64::from(found.word(3)));
        self.note("array-stride", stride.is_some() && stride != element.stride());
        let is_spaced = stride.unwrap_or(0).is_multiple_of(UNIFORM_ALIGNMENT);
        Measure {
            size: stride.zip(length_of(array)).and_then(|(each, count)| each.checked_mul(count)),
            is_aggregate: true,
            suits_uniform: element.suits_uniform && is_spaced,
            ..element
        }
    }

    fn structure(&mut self, declared: Instruction<'_>) -> Measure {
        let id = declared.id(1);
        let members: Vec<Measure> =
            declared.words()[2..].iter().map(|&member| self.measure(Id(member))).collect();
        let mut offsets = vec![None; members.len()];
        for (index, found) in self.annotations.member_decorations(self.module, id) {
            let Some(member) = members.get(index as usize) else { continue };
            // One that comes through a group has no word for the member.
            let start = if found.op().is_member_decoration() { 3 } else { 2 };
            let value = found.words().get(start + 1).map(|&word| u64::from(word));
            match Decoration::from_u32(found.word(start)) {
                Some(Decoration::Offset) => offsets[index as usize] = value,
                Some(Decoration::RowMajor) => self.note("row-major", true),
                Some(Decoration::MatrixStride) => {
                    self.note("matrix-stride", value != member.matrix_stride);
                }
                _ => {}
            }
        }
        let placed: Option<Vec<_>> =
            offsets.into_iter().zip(members).map(|(at, member)| Some((at?, member))).collect();
        Measure {
            is_aggregate: true,
            is_block: self.annotations.decoration(self.module, id, Decoration::Block).is_some(),
            ..placed.map_or(Measure::new(None, 1), |members| self.place(members))
        }
    }

    fn place(&mut self, mut members: Vec<(u64, Measure)>) -> Measure {
        self.note("gap", !members.is_sorted_by_key(|member| member.0));
        members.sort_by_key(|member| member.0);
        let mut whole = Measure::new(Some(0), 1);
        let mut free_in_uniform = 0;
        for (offset, member) in members {
            let earliest = Measure::new(whole.size, member.alignment).stride();
            let is_aligned = offset.is_multiple_of(member.alignment);
            self.note("offset", !is_aligned || earliest.is_none_or(|start| offset < start));
            self.note("gap", earliest.is_some_and(|start| offset > start));
            whole.size = member.size.and_then(|size| size.checked_add(offset));
            whole.alignment = whole.alignment.max(member.alignment);
            whole.suits_uniform &= member.suits_uniform && offset >= free_in_uniform;
            if member.is_aggregate {
                whole.suits_uniform &= offset.is_multiple_of(UNIFORM_ALIGNMENT);
                free_in_uniform = Measure::new(whole.size, UNIFORM_ALIGNMENT).stride().unwrap_or(0);
            }
        }
        Measure { size: whole.stride(), ..whole }
    }
}

fn length_of(array: Instruction<'_>) -> Option<u64> {
    let length = array.module().definition(Id(*array.words().get(3)?))?;
    match *length.words() {
        _ if length.op() != Op::Constant => None,
        [_, _, _, low] | [_, _, _, low, 0] => Some(low.into()),
        _ => None,
    }
}
