//! The place, entries and type of each `OpPhi`.

use smallvec::{SmallVec, smallvec};

use super::Checker;
use super::pointers::REPAIR_HINT;
use crate::Diagnostic;
use crate::analysis::{ENTRY, Node};
use crate::ir::Instruction;
use crate::model::Type;

impl Checker<'_> {
    /// `is_at_start` says whether only phis, lines and debug information come before it.
    pub(super) fn check_phi(&mut self, node: Node, phi: Instruction<'_>, is_at_start: bool) {
        if is_at_start && node != ENTRY {
            self.check_entries(node, phi);
            self.check_types(phi);
        } else {
            let message = "an OpPhi must come first in a block other than the entry block";
            self.report("phi-placement", phi.slot(), message);
        }
    }

    fn check_entries(&mut self, node: Node, phi: Instruction<'_>) {
        let cfg = &self.analyses.cfg;
        let predecessors = cfg.graph().predecessors(node);
        let mut listed: SmallVec<[bool; 16]> = smallvec![false; predecessors.len()];
        let mut faults = phi.incoming().filter_map(|(_, label)| {
            match cfg.node(label).and_then(|source| predecessors.binary_search(&source).ok()) {
                None => Some(format!("{label} is not a predecessor of block {}", self.id(node))),
                Some(position) => std::mem::replace(&mut listed[position], true)
                    .then(|| format!("the OpPhi has two entries for {label}")),
            }
        });
        let fault = faults.next().or_else(|| {
            let missing = predecessors[listed.iter().position(|&is_listed| !is_listed)?];
            Some(format!("the OpPhi has no entry for the predecessor {}", self.id(missing)))
        });
        if let Some(message) = fault {
            self.report("phi-entries", phi.slot(), message);
        }
    }

    fn check_types(&mut self, phi: Instruction<'_>) {
        if let Some(obstacle) = phi.ty().and_then(Type::phi_obstacle) {
            let message = format!("an OpPhi cannot carry {obstacle}");
            let hint = phi.gives_reference().then_some(REPAIR_HINT);
            self.problems
                .push(Diagnostic { hint, ..Diagnostic::new("phi-type", phi.slot(), message) });
        }
        let mut values = phi.incoming().filter_map(|(value, _)| self.module.definition(value));
        if let Some(value) = values
            .find(|value| value.result_type() != phi.result_type())
            .and_then(Instruction::result)
        {
            self.report(
                "phi-type",
                phi.slot(),
                format!("{value} does not have the type of the OpPhi"),
            );
        }
    }
}
