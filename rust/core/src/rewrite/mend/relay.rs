//! Leads each escape out through the merge blocks of the constructs that it leaves.
//!
//! Where a merge block does nothing but go on to the escape's target, the escape passes through
//! it. Elsewhere a new merge block tests a flag, and skips the old one.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::escapes::{MOST_HOPS, find_escapes};
use crate::Diagnostic;
use crate::analysis::{Construct, FunctionAnalyses, Lists, Node};
use crate::grammar::Op;
use crate::ir::{Id, Instruction, LimitError, Module, Slot};
use crate::rewrite::region::junctions::{Junctions, add_merge_block};
use crate::rewrite::region::layout::put_dominators_first;
use crate::rewrite::{Editor, ssa};

/// The function's constructs must nest. It is left alone unless every escape can be led out.
pub fn relay_exits(editor: &mut Editor<'_>, function: Slot) -> Result<(), Diagnostic> {
    let analyses = FunctionAnalyses::new(editor.module, function);
    let (cfg, constructs) = (&analyses.cfg, analyses.constructs(editor.module));
    let Some(escapes) = find_escapes(cfg, constructs).filter(|found| !found.is_empty()) else {
        return Ok(());
    };
    let hops =
        escapes.iter().flat_map(|escape| escape.hops.iter().map(|&hop| (hop, escape.source)));
    let leaving = Lists::group(constructs.all().len(), hops);
    let targets =
        escapes.iter().map(|escape| (cfg.block(escape.source).id, cfg.block(escape.target).id));
    let mut relay = Relay {
        editor,
        analyses: &analyses,
        junctions: Junctions::default(),
        targets: targets.collect(),
    };
    // Outer constructs come first, so an escape is drawn inwards one merge at a time.
    for (index, construct) in constructs.all().iter().enumerate() {
        if !leaving.of(index).is_empty() {
            relay.gather(construct, leaving.of(index))?;
        }
    }
    relay.junctions.finish(editor, function)?;
    put_dominators_first(editor.module, function);
    ssa::repair(editor, function, &FxHashSet::default())
}

struct Relay<'a, 'm> {
    editor: &'a mut Editor<'m>,
    analyses: &'a FunctionAnalyses,
    junctions: Junctions,
    /// Where the escape from each block goes by now.
    targets: FxHashMap<Id, Id>,
}

impl Relay<'_, '_> {
    /// Makes the escapes from some blocks go to the merge of a construct that they leave.
    fn gather(&mut self, construct: &Construct, sources: &[Node]) -> Result<(), LimitError> {
        let cfg = &self.analyses.cfg;
        let mut by_target: BTreeMap<Id, Vec<Id>> = BTreeMap::new();
        for source in sources.iter().map(|&source| cfg.block(source).id) {
            by_target.entry(self.targets[&source]).or_default().push(source);
        }
        let (mut merge, mut arrivals) = (cfg.block(construct.merge).id, self.arrivals(construct));
        let is_unused = cfg.graph().predecessors(construct.merge).is_empty();
        let end = cfg.block(construct.merge).last;
        let mut guarded = Vec::new();
        for (target, sources) in by_target {
            if is_unused
                && idle_end(self.editor.module, merge)
                    .is_some_and(|end| end.op() == Op::Unreachable)
            {
                self.editor.module.replace(end, Op::Branch, &[target.0])?;
            }
            match idle_way(self.editor.module, merge, target) {
                Some(way) => {
                    way.windows(2)
                        .rev()
                        .try_for_each(|pair| self.divert(&sources, pair[1], pair[0]))?;
                    arrivals.extend(sources);
                }
                None => guarded.push((target, sources)),
            }
        }
        let Some(declaration) = cfg.block(construct.header).merge else { return Ok(()) };
        for (target, sources) in guarded {
            let (guard, branch) =
                add_merge_block(self.editor.module, cfg, declaration, construct.merge)?;
            self.divert(&arrivals, merge, guard)?;
            self.divert(&sources, target, guard)?;
            let flag = self.junctions.add_flag(self.editor, guard, &sources)?;
            self.editor.module.replace(
                branch,
                Op::BranchConditional,
                &[flag.0, target.0, merge.0],
            )?;
            arrivals.extend(sources);
            merge = guard;
        }
        Ok(())
    }

    /// The blocks that branch to a construct's merge, other than by a back edge.
    fn arrivals(&self, construct: &Construct) -> Vec<Id> {
        let (cfg, tree) = (&self.analyses.cfg, self.analyses.constructs(self.editor.module));
        let sources = cfg.graph().predecessors(construct.merge).iter();
        let forward =
            sources.filter(|&&source| !tree.dominators.dominates(construct.merge, source));
        forward.map(|&source| cfg.block(source).id).collect()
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
        way.push(end.id(1));
    }
    Some(way)
}

/// The terminator of a block that has nothing else but phis and source positions.
fn idle_end(module: &Module, block: Id) -> Option<Instruction<'_>> {
    let is_idle = |found: &Instruction<'_>| {
        found.op() == Op::Phi
            || found.is_line_marker()
            || matches!(found.extended_name(), Some("DebugScope" | "DebugNoScope"))
    };
    let mut body = module.block_instructions(module.definition(block)?.slot());
    body.find(|found| !is_idle(found)).filter(|found| found.op().is_terminator())
}
