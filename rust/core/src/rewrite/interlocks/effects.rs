//! What the interlocks of a faulty shader protect. A section is open from a begin to the next end.

use crate::analysis::{Cfg, ENTRY, Interlocks, Node};
use crate::grammar::Op;
use crate::ir::{Instruction, Module};

/// What an instruction, a block or a function may do to the section.
#[derive(Clone, Copy)]
pub(super) struct Effect {
    pub begins: bool,
    pub ends: bool,
    /// It may leave a section open that it began.
    pub opens: bool,
    /// It may leave a section open that was open before it.
    pub keeps: bool,
}

impl Effect {
    const NONE: Effect = Effect { begins: false, ends: false, opens: false, keeps: true };

    fn then(self, next: Effect) -> Effect {
        Effect {
            begins: self.begins || next.begins,
            ends: self.ends || next.ends,
            opens: next.opens || (self.opens && next.keeps),
            keeps: self.keeps && next.keeps,
        }
    }
}

pub(super) struct Effects<'a> {
    pub interlocks: &'a Interlocks,
    functions: Vec<Effect>,
}

impl<'a> Effects<'a> {
    pub fn new(module: &Module, interlocks: &'a Interlocks) -> Self {
        let functions = vec![Effect::NONE; module.functions().len()];
        let mut effects = Effects { interlocks, functions };
        for &node in &interlocks.callees_first {
            if interlocks.holds[node] && !interlocks.calls.graph.predecessors(node).is_empty() {
                let cfg = Cfg::new(module, module.functions()[node]);
                effects.functions[node] = effects.of_function(module, &cfg);
            }
        }
        effects
    }

    pub fn of(&self, instruction: Instruction<'_>) -> Effect {
        match instruction.op() {
            Op::BeginInvocationInterlockEXT => Effect { begins: true, opens: true, ..Effect::NONE },
            Op::EndInvocationInterlockEXT => Effect { ends: true, keeps: false, ..Effect::NONE },
            _ => self.interlocks.callee(instruction).map_or(Effect::NONE, |f| self.functions[f]),
        }
    }

    /// Dead blocks have no effect.
    pub fn of_blocks(&self, module: &Module, cfg: &Cfg, is_live: &[bool]) -> Vec<Effect> {
        let of_block = |node: Node| {
            let body = module.block_instructions(cfg.block(node).label).filter(|_| is_live[node]);
            body.map(|found| self.of(found)).fold(Effect::NONE, Effect::then)
        };
        (0..is_live.len()).map(of_block).collect()
    }

    fn of_function(&self, module: &Module, cfg: &Cfg) -> Effect {
        let blocks = self.of_blocks(module, cfg, &live_blocks(cfg));
        let returns_open = |is_open: Vec<bool>| {
            let mut ends = cfg.blocks().iter().zip(is_open);
            ends.any(|(block, is_open)| is_open && block.ending.is_return())
        };
        let ends = blocks.iter().any(|block| block.ends);
        Effect {
            begins: blocks.iter().any(|block| block.begins),
            ends,
            opens: returns_open(open_at_ends(cfg, &blocks, false)),
            keeps: !ends || returns_open(open_at_ends(cfg, &blocks, true)),
        }
    }
}

pub(super) fn live_blocks(cfg: &Cfg) -> Vec<bool> {
    cfg.graph().reached_from((!cfg.blocks().is_empty()).then_some(ENTRY))
}

/// Marks the blocks at whose end a section may be open.
pub(super) fn open_at_ends(cfg: &Cfg, blocks: &[Effect], starts_open: bool) -> Vec<bool> {
    let is_root =
        |&node: &Node| blocks[node].opens || (starts_open && node == ENTRY && blocks[node].keeps);
    let mut stack: Vec<Node> = (0..blocks.len()).filter(is_root).collect();
    let mut is_open = vec![false; blocks.len()];
    while let Some(node) = stack.pop() {
        if !std::mem::replace(&mut is_open[node], true) {
            stack.extend(cfg.graph().successors(node).iter().filter(|&&next| blocks[next].keeps));
        }
    }
    is_open
}
