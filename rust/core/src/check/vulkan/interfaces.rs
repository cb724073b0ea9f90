//! The variables of each entry point: its list of them, their bindings and their interpolation.

use rustc_hash::FxHashSet;
use spirv::StorageClass::{self, *};
use spirv::{Decoration, ExecutionModel};

use super::Vulkan;
use super::walk::Uses;
use crate::check::typing::{FLOAT, INTEGER};
use crate::ir::{Id, Instruction};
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
            self.check_binding(variable);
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
        variables.retain(|one| matches!(one.storage_class(), Some(Input | Output)));
        variables.iter().for_each(|&variable| self.check_interpolation(entry, variable));
        self.check_built_ins_differ(entry, &variables);
        self.check_locations(entry, &variables);
    }

    /// Whether it is of a kind that interfaces list.
    fn is_listed(&self, variable: Variable<'_>) -> bool {
        self.is_at_least(4) || matches!(variable.storage_class(), Some(Input | Output))
    }

    fn check_binding(&mut self, variable: Variable<'_>) {
        let id = variable.id();
        let is_bound =
            matches!(variable.storage_class(), Some(UniformConstant | Uniform | StorageBuffer))
                && !self.is_decorated(id, Decoration::BuiltIn);
        for needed in [Decoration::DescriptorSet, Decoration::Binding] {
            if is_bound && !self.is_decorated(id, needed) {
                self.report(
                    "binding",
                    variable.declaration(),
                    format!("the resource {id} needs a {needed:?}"),
                );
            }
        }
    }

    fn check_interpolation(&mut self, entry: &EntryPoint<'_>, variable: Variable<'_>) {
        use Decoration::{Centroid, Flat, NoPerspective, Sample};

        let (id, found): (Id, Instruction<'_>) = (variable.id(), variable.declaration());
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
