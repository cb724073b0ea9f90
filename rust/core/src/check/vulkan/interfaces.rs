//! The variables of each entry point: its list of them and their interpolation.

use rustc_hash::FxHashSet;
use spirv::StorageClass::{self, *};
use spirv::{Capability, Decoration, ExecutionModel};

use super::Vulkan;
use super::walk::Uses;
use crate::check::typing::{FLOAT, INTEGER};
use crate::model::{EntryPoint, Variable};

const LIST: &str = "interface-list";
/// An entry point lists at most one variable of each of these.
const SINGLE: [StorageClass; 5] = [
    PushConstant,
    IncomingRayPayloadKHR,
    HitAttributeKHR,
    IncomingCallableDataKHR,
    TaskPayloadWorkgroupEXT,
];

impl<'m> Vulkan<'m> {
    pub(super) fn check_interface(&mut self, entry: &EntryPoint<'m>, reached: &Uses<'_>) {
        let (module, function) = (self.module, entry.function);
        let (mut listed, mut variables) = (FxHashSet::default(), Vec::new());
        for found in entry.interface().filter_map(|id| module.definition(id)) {
            let is_new = listed.insert(found.result_id());
            let why = match Variable::new(found) {
                None => "is not a global variable",
                Some(variable) if !self.is_listed(variable) => {
                    "is no input or output, as all must be before SPIR-V 1.4"
                }
                _ if !is_new && self.is_at_least(4) => "is there twice",
                variable => {
                    variables.extend(variable.filter(|_| is_new));
                    continue;
                }
            };
            self.report(
                LIST,
                entry.declaration,
                format!("{} is in the interface of {function}, and {why}", found.result_id()),
            );
        }
        let used = reached.variables.iter().filter_map(|&id| Variable::new(module.definition(id)?));
        let mut present = variables.clone();
        for variable in used {
            let id = variable.id();
            if !listed.contains(&id) {
                present.push(variable);
                if self.is_listed(variable) {
                    self.report(
                        LIST,
                        variable.declaration(),
                        format!("{function} uses {id}, which its interface does not list"),
                    );
                }
            }
            self.check_built_in_use(entry, variable);
        }
        for class in SINGLE {
            if let Some(second) =
                present.iter().filter(|one| one.storage_class() == Some(class)).nth(1)
            {
                self.report(
                    LIST,
                    second.declaration(),
                    format!("{function} can have only one variable in {class:?} storage"),
                );
            }
        }
        if self.has(Capability::WorkgroupMemoryExplicitLayoutKHR) {
            self.check_workgroup_blocks(entry, &variables);
        }
        variables.retain(|one| matches!(one.storage_class(), Some(Input | Output)));
        variables.iter().for_each(|&variable| self.check_interpolation(entry, variable));
        self.check_built_ins_differ(entry, &variables);
        self.check_locations(entry, &variables);
    }

    /// Whether it is of a kind that interfaces list.
    fn is_listed(&self, variable: Variable<'_>) -> bool {
        self.is_at_least(4) || matches!(variable.storage_class(), Some(Input | Output))
    }

    /// Blocks in workgroup memory all overlap, so nothing else can be there.
    fn check_workgroup_blocks(&mut self, entry: &EntryPoint<'_>, variables: &[Variable<'_>]) {
        let shared = variables.iter().filter(|one| one.storage_class() == Some(Workgroup));
        let is_block =
            |one: &&Variable<'_>| one.data_type().is_some_and(|ty| self.is_block(ty.id()));
        let (blocks, others): (Vec<_>, Vec<_>) = shared.partition(is_block);
        let is_aliased = |one: &&Variable<'_>| self.is_decorated(one.id(), Decoration::Aliased);
        let why = if !blocks.is_empty() && !others.is_empty() {
            "must all be blocks, if any is"
        } else if blocks.len() > 1 && !blocks.iter().all(is_aliased) {
            "must be Aliased, since several are blocks"
        } else {
            return;
        };
        self.report(
            "block",
            entry.declaration,
            format!("the Workgroup variables of {} {why}", entry.function),
        );
    }

    fn check_interpolation(&mut self, entry: &EntryPoint<'_>, variable: Variable<'_>) {
        use Decoration::{Centroid, Flat, NoPerspective, Sample};

        let (id, found) = (variable.id(), variable.declaration());
        let place = match (entry.model, variable.storage_class()) {
            (Some(ExecutionModel::Vertex), Some(Input)) => "an input of a vertex shader",
            (Some(ExecutionModel::Fragment), Some(Output)) => "an output of a fragment shader",
            (Some(ExecutionModel::Fragment), _) => {
                let is_discrete = variable
                    .data_type()
                    .is_some_and(|ty| INTEGER.has(ty) || FLOAT.bits(64).has(ty));
                if is_discrete && !self.is_decorated(id, Flat) {
                    let message = format!(
                        "{id} must be Flat, since integers and doubles are not interpolated"
                    );
                    self.report("interpolation", found, message);
                }
                return;
            }
            _ => return,
        };
        if let Some(given) = [Flat, NoPerspective, Centroid, Sample]
            .into_iter()
            .find(|&one| self.is_decorated(id, one))
        {
            self.report(
                "interpolation",
                found,
                format!("{id} is {place}, which cannot be {given:?}"),
            );
        }
    }
}
