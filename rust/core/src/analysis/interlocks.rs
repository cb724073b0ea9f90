//! What each function does to the critical section of a fragment shader, on every path of the
//! graph. Conditions are not evaluated.

use super::{CallGraph, Cfg, DepthFirst, ENTRY, Node, interlock_modes};
use crate::grammar::Op;
use crate::ir::{Field, Instruction, Module, Slot};

/// Where an invocation is, relative to its one critical section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Before,
    Inside,
    After,
}

const PHASES: [Phase; 3] = [Phase::Before, Phase::Inside, Phase::After];

/// An instruction that some path runs in the wrong phase, and what is wrong with that.
pub type PathFault = (Slot, &'static str);

/// What a function may do when it is called in one phase.
#[derive(Clone, Copy, Default)]
struct Outcome {
    /// For each phase, a return that some path reaches in it.
    returns: [Option<Slot>; 3],
    fault: Option<PathFault>,
}

/// The tables are indexed by nodes of the call graph, and count what callees do.
pub struct Interlocks {
    pub calls: CallGraph,
    /// Whether it has a begin or an end, even in dead code.
    pub holds: Vec<bool>,
    pub discards: Vec<bool>,
    pub recurses: Vec<bool>,
    pub callees_first: Vec<Node>,
    /// `None` for a function that has no bearing on the section, or that recurses.
    outcomes: Vec<Option<[Outcome; 3]>>,
}

impl Interlocks {
    /// `None` for a module with no interlock instruction or mode.
    pub fn new(module: &Module) -> Option<Interlocks> {
        let opcodes = [Op::BeginInvocationInterlockEXT, Op::EndInvocationInterlockEXT];
        if !opcodes.into_iter().any(|op| module.summary().has_opcode(op)) {
            interlock_modes(module).next()?;
        }
        let (calls, functions) = (CallGraph::new(module), module.functions());
        let search = DepthFirst::new(&calls.graph, 0..functions.len());
        let reaching = |sources: &mut dyn Iterator<Item = Node>| {
            let mut marks = vec![false; functions.len()];
            calls.graph.mark_reaching(sources, &mut marks);
            marks
        };
        let containing = |is_sought: fn(Op) -> bool| {
            let body = |node: Node| module.function_instructions(functions[node]);
            reaching(&mut (0..functions.len()).filter(|&f| body(f).any(|i| is_sought(i.op()))))
        };
        let mut interlocks = Interlocks {
            holds: containing(Op::is_interlock),
            discards: containing(Op::is_discard),
            recurses: reaching(&mut search.back_edges.iter().map(|edge| edge.0)),
            callees_first: search.postorder,
            outcomes: vec![None; functions.len()],
            calls,
        };
        interlocks.summarize(module);
        Some(interlocks)
    }

    /// The function that an instruction calls, if it is a call.
    pub(crate) fn callee(&self, instruction: Instruction<'_>) -> Option<Node> {
        (instruction.op() == Op::FunctionCall)
            .then(|| self.calls.node(instruction.id(Field::Callee)))?
    }

    /// Why a function does not run one begin and then one end, as an entry point must.
    pub(crate) fn fault(&self, module: &Module, function: Node) -> Option<PathFault> {
        let cfg = Cfg::new(module, module.functions()[function]);
        let Outcome { returns: [before, inside, _], fault } =
            self.follow(module, &cfg, Phase::Before);
        fault
            .or(inside.map(|slot| (slot, "a path returns with its critical section still open")))
            .or(before.map(|slot| (slot, "a path returns without having begun a critical section")))
    }

    fn summarize(&mut self, module: &Module) {
        for index in 0..self.callees_first.len() {
            let node = self.callees_first[index];
            let is_called = !self.calls.graph.predecessors(node).is_empty();
            if is_called && !self.recurses[node] && (self.holds[node] || self.discards[node]) {
                let cfg = Cfg::new(module, module.functions()[node]);
                self.outcomes[node] = Some(PHASES.map(|phase| self.follow(module, &cfg, phase)));
            }
        }
    }

    /// Follows every path from the entry block, visiting each block once in each phase.
    fn follow(&self, module: &Module, cfg: &Cfg, start: Phase) -> Outcome {
        let mut outcome = Outcome::default();
        let mut seen = vec![[false; 3]; cfg.blocks().len()];
        let mut stack = Vec::from_iter((!seen.is_empty()).then_some((ENTRY, start)));
        while let Some((node, phase)) = stack.pop() {
            if std::mem::replace(&mut seen[node][phase as usize], true) {
                continue;
            }
            let mut phases = PHASES.map(|other| other == phase);
            for found in module.block_instructions(cfg.block(node).label) {
                phases = self.step(found, phases, &mut outcome);
            }
            for phase in members(phases) {
                stack.extend(cfg.graph().successors(node).iter().map(|&next| (next, phase)));
            }
        }
        outcome
    }

    /// The phases that may follow an instruction.
    fn step(&self, found: Instruction<'_>, phases: [bool; 3], outcome: &mut Outcome) -> [bool; 3] {
        let callee = self.callee(found).and_then(|callee| self.outcomes[callee].as_ref());
        let (op, slot, mut next) = (found.op(), found.slot(), [false; 3]);
        for phase in members(phases) {
            if let Some(called) = callee.map(|outcomes| outcomes[phase as usize]) {
                outcome.fault = outcome.fault.or(called.fault);
                next = std::array::from_fn(|index| next[index] || called.returns[index].is_some());
            } else if op.is_return() {
                outcome.returns[phase as usize].get_or_insert(slot);
            } else {
                match advance(op, phase) {
                    Ok(after) => next[after as usize] = true,
                    Err(reason) => outcome.fault = outcome.fault.or(Some((slot, reason))),
                }
            }
        }
        next
    }
}

fn members(phases: [bool; 3]) -> impl Iterator<Item = Phase> {
    PHASES.into_iter().filter(move |&phase| phases[phase as usize])
}

fn advance(op: Op, phase: Phase) -> Result<Phase, &'static str> {
    match (op, phase) {
        (Op::BeginInvocationInterlockEXT, Phase::Before) => Ok(Phase::Inside),
        (Op::BeginInvocationInterlockEXT, _) => Err("a path begins a second critical section"),
        (Op::EndInvocationInterlockEXT, Phase::Inside) => Ok(Phase::After),
        (Op::EndInvocationInterlockEXT, _) => {
            Err("a path ends a critical section that is not open")
        }
        (_, Phase::Inside) if op.is_discard() => {
            Err("a path discards with its critical section still open")
        }
        _ => Ok(phase),
    }
}
