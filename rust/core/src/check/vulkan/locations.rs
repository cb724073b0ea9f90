//! The locations and components that inputs and outputs take.

use rustc_hash::FxHashMap;
use spirv::{Decoration, ExecutionModel, StorageClass};

use super::Vulkan;
use super::stages::{FRAGMENT, GEOMETRY, TESSELLATION, VERTEX};
use super::variables::descriptor;
use crate::check::typing::{FLOAT, INTEGER};
use crate::grammar::Op;
use crate::ir::{Id, Instruction, NumberType};
use crate::model::{Constants, EntryPoint, Type, Variable};

const CODE: &str = "location";
/// No device has this many, so clashes are not sought past it.
const LOCATION_LIMIT: u64 = 4096;

/// Variables clash only within one of these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Space {
    is_output: bool,
    is_patch: bool,
    /// The source of dual-source blending.
    index: u32,
}

/// A variable or a block's member, and where it starts.
struct Claim<'m> {
    ty: Type<'m>,
    location: u32,
    component: u32,
}

/// The components that are taken at each location, as bits.
type Taken = FxHashMap<(Space, u64), u8>;

impl<'m> Vulkan<'m> {
    pub(super) fn check_locations(&mut self, entry: &EntryPoint<'_>, variables: &[Variable<'m>]) {
        if !VERTEX.or(TESSELLATION).or(GEOMETRY).or(FRAGMENT).has(entry) {
            return;
        }
        let mut taken = Taken::default();
        for &variable in variables {
            let (id, Some(held)) = (variable.id(), variable.data_type()) else { continue };
            let is_output = variable.storage_class() == Some(StorageClass::Output);
            let is_patch = self.is_decorated(id, Decoration::Patch);
            let space = Space {
                is_output,
                is_patch,
                index: self.value(id, Decoration::Index).unwrap_or(0),
            };
            let is_per_vertex = match entry.model {
                Some(ExecutionModel::TessellationControl) => !is_patch,
                Some(ExecutionModel::TessellationEvaluation) => !is_patch && !is_output,
                Some(ExecutionModel::Geometry) => !is_output,
                _ => self.is_decorated(id, Decoration::PerVertexKHR),
            };
            let claims = self.claims(id, if is_per_vertex { descriptor(held) } else { held });
            let outcome = claims.and_then(|claims| {
                claims.iter().try_for_each(|claim| take(claim, space, &mut taken))
            });
            if let Err(why) = outcome {
                self.report(CODE, variable.declaration(), format!("{id} {why}"));
            }
        }
    }

    fn claims(&self, variable: Id, ty: Type<'m>) -> Result<Vec<Claim<'m>>, String> {
        let location = self.value(variable, Decoration::Location);
        if self.is_built_in(variable, ty) {
            let is_placed =
                location.is_some() || self.is_decorated(variable, Decoration::Component);
            return if is_placed {
                Err("is a built-in, which has no location".into())
            } else {
                Ok(Vec::new())
            };
        }
        let mut stated = FxHashMap::default();
        for (index, found) in self.annotations.member_decorations(self.module, ty.id()) {
            let (location, component) = stated.entry(index as usize).or_insert((None, 0));
            if found.sets(Decoration::Location) {
                *location = found.decoration_value();
            } else if found.sets(Decoration::Component) {
                *component = found.decoration_value().unwrap_or(0);
            }
        }
        if let Some(location) = location {
            if stated.values().any(|member| member.0.is_some()) {
                return Err("has a Location, so its members cannot".into());
            }
            return Ok(vec![Claim {
                ty,
                location,
                component: self.value(variable, Decoration::Component).unwrap_or(0),
            }]);
        }
        if !self.is_decorated(ty.id(), Decoration::Block) {
            return Err("needs a Location".into());
        }
        let claim = |(index, ty): (usize, Type<'m>)| match stated.get(&index) {
            Some(&(Some(location), component)) => Ok(Claim { ty, location, component }),
            _ => Err(format!("needs a Location, on itself or on member {index}")),
        };
        ty.members().iter().flatten().enumerate().map(claim).collect()
    }

    pub(super) fn check_component(
        &mut self,
        decoration: Instruction<'_>,
        target: Instruction<'_>,
        member: Option<u32>,
    ) {
        let held = match member {
            Some(index) => target.as_type().and_then(|ty| ty.members().get(index as usize)),
            None => target.pointee(),
        };
        let levels =
            std::iter::successors(held, |ty| ty.element().filter(|_| ty.op() == Op::TypeArray));
        let Some(ty) = levels.take(crate::limits::MAX_TYPE_DEPTH as usize).last() else { return };
        let first = u64::from(decoration.decoration_value().unwrap_or(0));
        let why = if !(FLOAT.has(ty) || INTEGER.has(ty)) {
            "is only for numbers, vectors and arrays of them"
        } else if first + components(ty) > 4 {
            "goes past the four components of a location"
        } else if is_wide(ty) && first % 2 == 1 {
            "must be even for 64-bit numbers"
        } else {
            return;
        };
        self.report(CODE, decoration, format!("the Component of {} {why}", target.result_id()));
    }
}

fn is_wide(ty: Type<'_>) -> bool {
    ty.scalar().number().map(NumberType::width) == Some(64)
}

/// How many 32-bit components a scalar or a vector takes.
fn components(ty: Type<'_>) -> u64 {
    u64::from(ty.component_count().unwrap_or(1)) << u8::from(is_wide(ty))
}

/// Marks the components of each scalar and vector in turn.
fn take(claim: &Claim<'_>, space: Space, taken: &mut Taken) -> Result<(), String> {
    let constants = Constants::fixed(claim.ty.declaration().module());
    let mut location = u64::from(claim.location);
    // Each type that is under way, and its next part.
    let mut open = vec![(claim.ty, 0, false)];
    for _ in 0..LOCATION_LIMIT * 4 {
        let Some((ty, next, is_in_struct)) = open.pop().filter(|_| location < LOCATION_LIMIT)
        else {
            break;
        };
        if ty.is_aggregate() || ty.op() == Op::TypeMatrix {
            if let Some(part) =
                ty.part(next).filter(|_| (next as u64) < constants.length(ty).unwrap_or(1))
            {
                open.extend([
                    (ty, next + 1, is_in_struct),
                    (part, 0, is_in_struct || !ty.is_array()),
                ]);
            }
            continue;
        }
        if !(ty.is_arithmetic() || ty.is_pointer()) {
            return Err(format!("holds {}, which cannot have a location", ty.id()));
        }
        let count = if is_in_struct { components(ty).next_multiple_of(4) } else { components(ty) };
        let mut bits = ((1u32 << count.min(8)) - 1) << claim.component.min(3);
        while bits != 0 {
            let known = taken.entry((space, location)).or_default();
            if *known & bits as u8 & 15 != 0 {
                let kind = if space.is_output { "output" } else { "input" };
                return Err(format!("overlaps another {kind} at location {location}"));
            }
            *known |= bits as u8 & 15;
            (bits, location) = (bits >> 4, location + 1);
        }
    }
    Ok(())
}
