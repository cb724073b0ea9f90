//! Gives an entry point one critical section, in its own function, in place of all that it and
//! its callees had. A call that may begin or end a section counts as wholly inside one.

mod effects;
mod section;

use super::Editor;
use super::split::{EdgeRules, body_start, ending, require_graph, split_edges};
use crate::Diagnostic;
use crate::analysis::{Block, Cfg, ENTRY, FunctionAnalyses, Interlocks, Node, Phase};
use crate::grammar::Op;
use crate::ir::{Instruction, LimitError, Slot};
use effects::{Effects, live_blocks};
use section::Span;

/// What was done to one entry point.
#[derive(Default)]
pub struct Placed {
    pub begins: usize,
    pub ends: usize,
    pub split_edges: usize,
    /// The calls inside the section that may discard. Their callees must end it first.
    pub discarding_calls: Vec<Slot>,
}

/// Erases the interlocks of the `cleared` functions, and gives each of `entries` its section.
/// The cleared ones must include all with an interlock that the entries reach, and none may recurse.
pub fn place(
    editor: &mut Editor<'_>,
    interlocks: &Interlocks,
    entries: &[Slot],
    cleared: &[Slot],
) -> Result<Vec<Placed>, Diagnostic> {
    let module = &*editor.module;
    let mut old = Vec::new();
    for &function in cleared {
        require_graph(module, &FunctionAnalyses::new(module, function))?;
        let body = module.function_instructions(function);
        old.extend(body.filter(|found| found.op().is_interlock()).map(Instruction::slot));
    }
    let effects = Effects::new(module, interlocks);
    let place_in =
        |&entry: &Slot| Placer { editor, effects: &effects, placed: Placed::default() }.run(entry);
    let results = entries.iter().map(place_in).collect::<Result<_, _>>()?;
    old.into_iter().for_each(|slot| editor.module.erase(slot));
    Ok(results)
}

struct Placer<'a, 'm> {
    editor: &'a mut Editor<'m>,
    effects: &'a Effects<'a>,
    placed: Placed,
}

impl Placer<'_, '_> {
    fn run(mut self, function: Slot) -> Result<Placed, Diagnostic> {
        let module = &*self.editor.module;
        let analyses = FunctionAnalyses::new(module, function);
        let (cfg, rules) = (&analyses.cfg, EdgeRules::new(module, &analyses)?);
        require_one_start(cfg)?;
        let is_live = live_blocks(cfg);
        let blocks = self.effects.of_blocks(module, cfg, &is_live);
        let spans = section::spans(cfg, &rules, &blocks, &is_live);
        let (mut edges, mut changes) = (Vec::new(), Vec::new());
        for (node, span) in spans.iter().enumerate() {
            let Some(span) = *span else { continue };
            self.fill_block(cfg.block(node), span)?;
            for &target in cfg.graph().successors(node) {
                if let Some(next) = spans[target].filter(|next| next.entering != span.leaving) {
                    edges.push((node, target));
                    changes.push((span.leaving, next.entering));
                }
            }
        }
        self.fill_edges(&rules, &edges, &changes)?;
        Ok(self.placed)
    }

    fn fill_block(&mut self, block: &Block, span: Span) -> Result<(), LimitError> {
        let module = &*self.editor.module;
        let terminator = block.ending;
        let must_finish =
            terminator.is_return() || (terminator.is_discard() && span.leaving == Phase::Inside);
        let leaving = if must_finish { Phase::After } else { span.leaving };
        let (begin, end) = self.bounds(block, span);
        let begin = (span.entering == Phase::Before && leaving != Phase::Before).then_some(begin);
        let end = (span.entering != Phase::After && leaving == Phase::After).then_some(end);

        let mut is_inside = span.entering == Phase::Inside;
        for found in module.block_instructions(block.label) {
            is_inside = (is_inside || Some(found.slot()) == begin) && Some(found.slot()) != end;
            let interlocks = self.effects.interlocks;
            if is_inside
                && interlocks.callee(found).is_some_and(|callee| interlocks.discards[callee])
            {
                self.placed.discarding_calls.push(found.slot());
            }
        }
        self.insert(begin, end)
    }

    /// The instructions before which the section would begin and end, if it does so in this block.
    fn bounds(&self, block: &Block, span: Span) -> (Slot, Slot) {
        let module = &*self.editor.module;
        let last = ending(module, block);
        let body = || module.block_instructions(block.label);
        let first = match span.entering {
            Phase::Before => {
                body().find(|&found| self.effects.of(found).begins).map_or(last, Instruction::slot)
            }
            _ => body_start(module, block),
        };
        let is_marked = |&found: &Instruction<'_>| {
            let effect = self.effects.of(found);
            effect.begins || effect.ends
        };
        let marked = body().skip_while(|found| found.slot() != first).filter(is_marked).last();
        let after_marked = marked.and_then(Instruction::next).map_or(first, Instruction::slot);
        (first, if span.is_needed_at_end { last } else { after_marked })
    }

    fn fill_edges(
        &mut self,
        rules: &EdgeRules<'_>,
        edges: &[(Node, Node)],
        changes: &[(Phase, Phase)],
    ) -> Result<(), Diagnostic> {
        self.placed.split_edges = edges.len();
        for (label, &(from, to)) in split_edges(self.editor, rules, edges)?.into_iter().zip(changes)
        {
            let branch = self.editor.module.get(label).next().map(Instruction::slot);
            self.insert(
                branch.filter(|_| from == Phase::Before),
                branch.filter(|_| to == Phase::After),
            )?;
        }
        Ok(())
    }

    /// Puts a begin and an end before the given instructions.
    fn insert(&mut self, begin: Option<Slot>, end: Option<Slot>) -> Result<(), LimitError> {
        if let Some(anchor) = begin {
            self.editor.module.insert_before(anchor, Op::BeginInvocationInterlockEXT, &[])?;
            self.placed.begins += 1;
        }
        if let Some(anchor) = end {
            self.editor.module.insert_before(anchor, Op::EndInvocationInterlockEXT, &[])?;
            self.placed.ends += 1;
        }
        Ok(())
    }
}

/// A begin needs a place that runs once, ahead of every loop.
fn require_one_start(cfg: &Cfg) -> Result<(), Diagnostic> {
    let sources = (!cfg.blocks().is_empty()).then(|| cfg.graph().predecessors(ENTRY));
    let Some(&source) = sources.and_then(<[Node]>::first) else { return Ok(()) };
    let block = cfg.block(source);
    let message = format!("block {} branches to the entry block", block.id);
    Err(Diagnostic::new("entry-block", block.last, message)
        .with_hint("run the structurize pass first"))
}
