//! Leads each escape out through the merge blocks of the constructs that it leaves.
//!
//! Where a merge block does nothing but go on to the escape's target, the escape passes through
//! it. Elsewhere a new merge block, the *guard*, tests a flag and skips the old one.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::escapes::{MOST_HOPS, find_escapes};
use crate::Diagnostic;
use crate::analysis::{Cfg, Construct, ConstructKind, Constructs, FunctionAnalyses, Lists, Node};
use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction, LimitError, Module, Slot};
use crate::rewrite::wiring::{
    Jump, Junctions, add_jump, body, end_of_previous, is_marker, put_dominators_first,
};
use crate::rewrite::{Editor, ssa};

/// Each guard in an arm nests the rest of it, so only the first few become selections.
const MOST_NESTED_GUARDS: usize = 8;

/// The function's constructs must nest. It is left alone unless every escape can be led out.
pub fn relay_exits(editor: &mut Editor<'_>, function: Slot) -> Result<(), Diagnostic> {
    let analyses = FunctionAnalyses::new(editor.module, function);
    let (cfg, constructs) = (&analyses.cfg, analyses.constructs());
    let Some(escapes) = find_escapes(cfg, constructs).filter(|found| !found.is_empty()) else {
        return Ok(());
    };
    if has_endless_loop(&analyses) {
        return Ok(());
    }
    let hops =
        escapes.iter().flat_map(|escape| escape.hops.iter().map(|&hop| (hop, escape.source)));
    let leaving = Lists::group(constructs.all().len(), hops);
    let targets =
        escapes.iter().map(|escape| (cfg.block(escape.source).id, cfg.block(escape.target).id));
    let mut relay = Relay {
        editor,
        cfg,
        constructs,
        leaving: &leaving,
        junctions: Junctions::default(),
        targets: targets.collect(),
        arm_ends: FxHashMap::default(),
    };
    // Outer constructs come first, so an escape is drawn inwards one merge at a time.
    for (index, construct) in constructs.all().iter().enumerate() {
        let merge = relay.gather(construct, leaving.of(index))?;
        if construct.kind == ConstructKind::Selection {
            relay.arm_ends.insert(merge, 0);
        }
    }
    relay.junctions.finish(editor, function)?;
    put_dominators_first(editor.module, function);
    ssa::repair(editor, function, &FxHashSet::default())
}

/// Lavapipe can crash on the dead blocks after such a loop, which the structurizer removes.
fn has_endless_loop(analyses: &FunctionAnalyses) -> bool {
    let (graph, reachable) = (analyses.cfg.graph(), analyses.dominators().preorder());
    let mut can_end = vec![false; graph.node_count()];
    graph.mark_reaching(
        reachable.iter().copied().filter(|&node| graph.successors(node).is_empty()),
        &mut can_end,
    );
    reachable.iter().any(|&node| !can_end[node])
}

struct Relay<'a, 'm> {
    editor: &'a mut Editor<'m>,
    /// These describe the function as it was.
    cfg: &'a Cfg,
    constructs: &'a Constructs,
    /// For each construct, the blocks whose escapes go by its merge.
    leaving: &'a Lists,
    junctions: Junctions,
    /// Where the escape from each block goes by now.
    targets: FxHashMap<Id, Id>,
    /// The merge blocks of two-way selections, each with the guards that it is nested in.
    arm_ends: FxHashMap<Id, usize>,
}

impl Relay<'_, '_> {
    /// Makes the escapes from some blocks go to a construct's merge, and returns that merge.
    fn gather(&mut self, construct: &Construct, sources: &[Node]) -> Result<Id, LimitError> {
        let mut by_target: BTreeMap<Id, Vec<Id>> = BTreeMap::new();
        for source in sources.iter().map(|&source| self.cfg.block(source).id) {
            by_target.entry(self.targets[&source]).or_default().push(source);
        }
        let (mut merge, mut arrivals) =
            (self.cfg.block(construct.merge).id, self.arrivals(construct));
        let mut guarded = Vec::new();
        for (target, sources) in by_target {
            if self.pass_through(construct.merge, &sources, target)? {
                arrivals.extend(sources);
            } else {
                guarded.push((target, sources));
            }
        }
        for (target, sources) in guarded {
            let place = end_of_previous(self.cfg, construct.merge);
            let Jump { id: guard, branch, .. } = add_jump(self.editor.module, place, merge)?;
            if let Some(declaration) = self.cfg.block(construct.header).merge {
                self.editor.module.set_id(declaration, Field::MergeBlock, guard);
            }
            self.divert(&arrivals, merge, guard)?;
            self.divert(&sources, target, guard)?;
            let flag = self.junctions.add_flag(self.editor, guard, &sources)?;
            self.editor.module.replace(
                branch,
                Op::BranchConditional,
                &[flag.0, target.0, merge.0],
            )?;
            self.enclose_rest_of_arm(construct, guard, branch, target)?;
            arrivals.extend(sources);
            merge = guard;
        }
        Ok(merge)
    }

    /// Leads edges through a merge block if that has no effect, and says whether it did.
    fn pass_through(
        &mut self,
        merge: Node,
        sources: &[Id],
        target: Id,
    ) -> Result<bool, LimitError> {
        let (module, block) = (&mut *self.editor.module, self.cfg.block(merge));
        if self.cfg.graph().predecessors(merge).is_empty()
            && idle_end(module, block.id).is_some_and(|end| end.op() == Op::Unreachable)
        {
            module.replace(block.last, Op::Branch, &[target.0])?;
        }
        let Some(way) = idle_way(module, block.id, target) else { return Ok(false) };
        way.windows(2).rev().try_for_each(|pair| self.divert(sources, pair[1], pair[0]))?;
        Ok(true)
    }

    /// Makes a guard that skips to the end of an arm into a selection. The bare branch is valid,
    /// but source languages have no break from an `if`, and translators to them stumble on one.
    fn enclose_rest_of_arm(
        &mut self,
        construct: &Construct,
        guard: Id,
        branch: Slot,
        end: Id,
    ) -> Result<(), LimitError> {
        let depth = self.arm_ends.get(&end).filter(|&&depth| depth < MOST_NESTED_GUARDS);
        let (Some(&depth), Some(parent)) = (depth, construct.parent) else { return Ok(()) };
        let (cfg, outer_merge) = (self.cfg, self.constructs.all()[parent].merge);
        let candidates =
            cfg.graph().predecessors(outer_merge).iter().chain(self.leaving.of(parent));
        let ends_the_rest = |&&node: &&Node| {
            let branch = self.editor.module.get(cfg.block(node).last);
            self.constructs.dominators.dominates(construct.merge, node)
                && branch.target_words().any(|word| branch.id(word) == end)
        };
        let rest = candidates.filter(ends_the_rest).map(|&node| cfg.block(node).id);
        let sources: BTreeSet<Id> = rest.chain([guard]).collect();
        let merge = add_jump(self.editor.module, end_of_previous(cfg, outer_merge), end)?.id;
        self.editor.module.insert_before(branch, Op::SelectionMerge, &[merge.0, 0])?;
        self.arm_ends.insert(merge, depth + 1);
        self.divert(&Vec::from_iter(sources), end, merge)
    }

    /// The blocks that branch to a construct's merge, other than by a back edge.
    fn arrivals(&self, construct: &Construct) -> Vec<Id> {
        let sources = self.cfg.graph().predecessors(construct.merge).iter();
        let forward = sources
            .filter(|&&source| !self.constructs.dominators.dominates(construct.merge, source));
        forward.map(|&source| self.cfg.block(source).id).collect()
    }

    fn divert(&mut self, sources: &[Id], target: Id, via: Id) -> Result<(), LimitError> {
        for source in sources {
            if let Some(current) =
                self.targets.get_mut(source).filter(|current| **current == target)
            {
                *current = via;
            }
        }
        self.junctions.divert(self.editor, sources, target, via)
    }
}

/// The blocks from `start` to `target`, if those before `target` do nothing but lead to it.
fn idle_way(module: &Module, start: Id, target: Id) -> Option<Vec<Id>> {
    let mut way = vec![start];
    while let Some(&last) = way.last().filter(|&&last| last != target) {
        let end = idle_end(module, last)
            .filter(|end| end.op() == Op::Branch && way.len() <= MOST_HOPS)?;
        way.push(end.id(Field::Target));
    }
    Some(way)
}

/// The terminator of a block that has nothing else but phis and source positions.
fn idle_end(module: &Module, block: Id) -> Option<Instruction<'_>> {
    let is_busy = |&found: &Instruction<'_>| found.op() != Op::Phi && !is_marker(found);
    body(module, block).find(is_busy).filter(|found| found.op().is_terminator())
}
