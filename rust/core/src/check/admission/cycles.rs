//! Finds a value that is made from itself without a phi, as dead code can hold.

use super::only_describes;
use crate::Diagnostic;
use crate::analysis::{DepthFirst, Graph};
use crate::grammar::Op;
use crate::ir::{Module, Slot};

pub fn refuse(module: &Module) -> Result<(), Diagnostic> {
    let at = |node: usize| module.try_get(Slot::from_index(node as u32)?);
    let graph = Graph::new(module.slot_count(), |node, sources| {
        let is_value = |op| op != Op::Phi && op != Op::Function;
        let user = at(node).filter(|found| is_value(found.op()) && !only_describes(*found));
        if let Some(user) = user.filter(|found| found.result_type().is_some()) {
            user.each_use_word(|word| {
                sources.extend(user.operand_definition(word).map(|found| found.slot().index()));
            });
        }
    });
    let search = DepthFirst::new(&graph, 0..module.slot_count());
    let Some(culprit) = search.back_edges.first().and_then(|edge| at(edge.0)) else {
        return Ok(());
    };
    Err(Diagnostic::new("dominance", culprit.slot(), "this value is made from itself"))
}
