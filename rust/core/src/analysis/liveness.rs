//! Which of a function's values are live at the ends of each block.
//!
//! Each value is traced back from its uses to its definition, so the work is proportional to the
//! size of the answer.

use rustc_hash::FxHashMap;

use super::{Cfg, Lists, Node};
use crate::grammar::Op;
use crate::ir::{Instruction, Module, Slot};

/// A phi defines its result inside its block, and reads each operand at the end of the
/// predecessor that it comes from. Constants and other globals are left out.
pub struct Liveness {
    /// The first instruction whose uses are not all known. With one, the sets may be too small.
    pub unknown_instruction: Option<Slot>,
    /// The parameters and the instructions with a typed result, in file order.
    values: Vec<Slot>,
    /// For each block, ascending indices into `values`.
    live_in: Vec<Vec<u32>>,
    /// For each block, the values that phis read at its end.
    phi_reads: Lists,
}

impl Liveness {
    pub fn new(module: &Module, cfg: &Cfg) -> Liveness {
        let body = || module.function_instructions(cfg.function).skip(1);
        let values: Vec<_> = body().filter(|found| found.result_type().is_some()).collect();
        let indices = values.iter().enumerate().map(|(index, value)| (value.result_id(), index));
        let indices: FxHashMap<_, _> = indices.collect();
        let (mut reads, mut phi_reads) = (Vec::new(), Vec::new());
        for user in body() {
            let is_phi = user.op() == Op::Phi;
            user.each_use_word(|word| {
                let Some(&value) = indices.get(&user.id(word)) else { return };
                let block = if is_phi { cfg.node(user.id(word + 1)) } else { cfg.node_of(user) };
                reads.extend(block.map(|block| (value, block)));
                phi_reads.extend(block.filter(|_| is_phi).map(|block| (block, value)));
            });
        }
        Liveness {
            unknown_instruction: body().find(|found| !found.is_understood()).map(Instruction::slot),
            live_in: trace(cfg, &values, &Lists::group(values.len(), reads.into_iter())),
            phi_reads: Lists::group(cfg.blocks().len(), phi_reads.into_iter()),
            values: values.into_iter().map(Instruction::slot).collect(),
        }
    }

    /// In order of definition.
    pub fn live_in(&self, node: Node) -> Vec<Slot> {
        self.live_in[node].iter().map(|&value| self.values[value as usize]).collect()
    }

    /// In order of definition.
    pub fn live_out(&self, cfg: &Cfg, node: Node) -> Vec<Slot> {
        let mut live = self.phi_reads.of(node).to_vec();
        for &successor in cfg.graph().successors(node) {
            live.extend(self.live_in[successor].iter().map(|&value| value as usize));
        }
        live.sort_unstable();
        live.dedup();
        live.into_iter().map(|value| self.values[value]).collect()
    }
}

fn trace(cfg: &Cfg, values: &[Instruction<'_>], readers: &Lists) -> Vec<Vec<u32>> {
    let mut live_in = vec![Vec::new(); cfg.blocks().len()];
    let mut stack = Vec::new();
    for (index, &value) in values.iter().enumerate() {
        let home = cfg.node_of(value);
        stack.extend(readers.of(index));
        while let Some(node) = stack.pop() {
            let live: &mut Vec<u32> = &mut live_in[node];
            if Some(node) != home && live.last() != Some(&(index as u32)) {
                live.push(index as u32);
                stack.extend(cfg.graph().predecessors(node));
            }
        }
    }
    live_in
}
