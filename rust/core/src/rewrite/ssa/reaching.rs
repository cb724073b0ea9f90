//! Connects reads to the definitions that reach them. Phis can only be needed on the iterated
//! dominance frontier of the definitions, and are made there when a read asks for one.

use rustc_hash::FxHashSet;

use super::Read;
use super::spill::spill;
use crate::Diagnostic;
use crate::analysis::{Dominators, FunctionAnalyses, Lists, Node};
use crate::grammar::Op;
use crate::ir::{Id, Instruction};
use crate::model::Type;
use crate::rewrite::Editor;

/// A variable that needs no more phi entries than this always gets them.
const FREE_ENTRIES: usize = 64;

/// A block in which a variable may take a new value.
struct Site {
    node: Node,
    /// The nearest site that dominates it.
    above: Option<usize>,
    /// A site further up, and how many steps of `above` it is away. These skew-binary jumps make a
    /// search of a long chain logarithmic.
    jump: Option<(usize, usize)>,
    /// The definition in the block. Where there is none, the block is a join, and this is its
    /// phi if it needs one.
    value: Option<Id>,
}

pub(super) struct PhiPlacer<'a> {
    analyses: &'a FunctionAnalyses,
    frontiers: Lists,
    fresh_headers: &'a FxHashSet<Id>,
    /// The current variable's sites, in the dominator tree's preorder.
    sites: Vec<Site>,
    /// How many more phi entries costly variables may have between them.
    budget: usize,
    /// Whether to make phis of any type, for a caller that goes on to replace the illegal ones.
    pub takes_any_type: bool,
}

impl<'a> PhiPlacer<'a> {
    pub fn new(analyses: &'a FunctionAnalyses, fresh_headers: &'a FxHashSet<Id>) -> Self {
        let frontiers = analyses.dominators().frontiers(analyses.cfg.graph());
        let budget = 16 * analyses.cfg.blocks().len() + 100_000;
        PhiPlacer {
            analyses,
            frontiers,
            fresh_headers,
            sites: Vec::new(),
            budget,
            takes_any_type: false,
        }
    }

    /// Treats `definitions`, each in a different block, as assignments to one variable, and gives
    /// each read the value that the variable has at the end of the read's block.
    pub fn connect(
        &mut self,
        editor: &mut Editor<'_>,
        definitions: &[Id],
        reads: &[Read],
    ) -> Result<(), Diagnostic> {
        let found: Vec<_> =
            definitions.iter().filter_map(|&id| editor.module.definition(id)).collect();
        let Some(&model) = found.first() else { return Ok(()) };
        // A value that no phi can carry is fine if one definition alone reaches each read.
        let any_type = model.result_type().filter(|_| self.takes_any_type);
        let (type_id, model_id) = (any_type.map_or_else(|| phi_type(model), Ok), model.result_id());
        self.find_sites(&found);
        let can_spill = model.ty().is_some_and(Type::is_arithmetic);
        let Some(joins) = self.needed_joins(reads, can_spill) else {
            return spill(editor, self.analyses, type_id?, definitions, reads);
        };
        let mut phis = Vec::with_capacity(joins.len());
        for site in joins {
            let phi = editor.module.fresh_id()?;
            self.sites[site].value = Some(phi);
            phis.push((self.sites[site].node, phi));
        }
        let cfg = &self.analyses.cfg;
        let value_at_end = |node| self.sites[self.site_for(node)?].value;
        for (node, phi) in phis {
            let sources = cfg.graph().predecessors(node).iter();
            let incoming = sources.map(|&source| (value_at_end(source), cfg.block(source).id));
            let operands = editor.phi_operands(type_id.clone()?, phi, incoming)?;
            editor.module.insert_after(cfg.block(node).label, Op::Phi, &operands)?;
            editor.annotations.forward(editor.module, model_id, phi)?;
        }
        for read in reads {
            let value = match value_at_end(read.block) {
                Some(value) => value,
                None => editor.globals.filler(editor.module, type_id.clone()?)?,
            };
            read.redirect(editor.module, value);
        }
        Ok(())
    }

    /// The joins whose phis the reads depend on; or nothing, if they are over a budget that
    /// applies. Many values that each cross a wide join would make the function quadratic.
    fn needed_joins(&mut self, reads: &[Read], has_budget: bool) -> Option<Vec<usize>> {
        let mut is_needed = vec![false; self.sites.len()];
        let mut waiting: Vec<Node> = reads.iter().map(|read| read.block).collect();
        let mut entries = 0;
        while let Some(node) = waiting.pop() {
            if let Some(site) = self.site_for(node).filter(|&site| self.sites[site].value.is_none())
                && !std::mem::replace(&mut is_needed[site], true)
            {
                let sources = self.analyses.cfg.graph().predecessors(self.sites[site].node);
                entries += sources.len();
                if has_budget && entries > FREE_ENTRIES + self.budget {
                    return None;
                }
                waiting.extend(sources);
            }
        }
        self.budget = self.budget.saturating_sub(entries.saturating_sub(FREE_ENTRIES));
        Some((0..is_needed.len()).filter(|&site| is_needed[site]).collect())
    }

    fn dominators(&self) -> &'a Dominators {
        self.analyses.dominators()
    }

    fn find_sites(&mut self, definitions: &[Instruction<'_>]) {
        let (cfg, dominators) = (&self.analyses.cfg, self.dominators());
        let site = |node, value| Site { node, above: None, jump: None, value };
        let homes =
            definitions.iter().filter_map(|&found| Some(site(cfg.node_of(found)?, found.result())));
        let mut sites: Vec<Site> =
            homes.filter(|site| dominators.is_reachable(site.node)).collect();
        let mut joins = FxHashSet::default();
        let mut index = 0;
        while let Some(node) = sites.get(index).map(|site| site.node) {
            let is_new = |&&join: &&Node| {
                !self.fresh_headers.contains(&cfg.block(join).id) && joins.insert(join)
            };
            sites.extend(
                self.frontiers.of(node).iter().filter(is_new).map(|&join| site(join, None)),
            );
            index += 1;
        }
        // A block's definition hides its phi, and the stable sort has put it first.
        sites.sort_by_key(|site| dominators.preorder_index(site.node));
        sites.dedup_by_key(|site| site.node);
        self.sites = sites;
        for index in 1..self.sites.len() {
            let above = self.nearest_site(Some(index - 1), self.sites[index].node);
            self.sites[index].above = above;
            self.sites[index].jump = above.map(|above| self.jump_from_below(above));
        }
    }

    /// The first site from `start` upwards that dominates `node`.
    fn nearest_site(&self, start: Option<usize>, node: Node) -> Option<usize> {
        let dominates = |site: usize| self.dominators().dominates(self.sites[site].node, node);
        let next = |&site: &usize| match self.sites[site].jump {
            Some((far, _)) if !dominates(far) => Some(far),
            _ => self.sites[site].above,
        };
        std::iter::successors(start, next).find(|&site| dominates(site))
    }

    /// Two jumps of one length from `site` join into one, and otherwise the jump is a single step.
    fn jump_from_below(&self, site: usize) -> (usize, usize) {
        let first = self.sites[site].jump;
        match (first, first.and_then(|(middle, _)| self.sites[middle].jump)) {
            (Some((_, steps)), Some((far, more))) if steps == more => (far, 2 * steps + 1),
            _ => (site, 1),
        }
    }

    /// The site whose value the variable has at the end of a block.
    fn site_for(&self, node: Node) -> Option<usize> {
        let position = |node| self.dominators().preorder_index(node);
        let after = self.sites.partition_point(|site| position(site.node) <= position(node));
        self.nearest_site(after.checked_sub(1), node)
    }
}

/// The type of a value, if a phi can carry it.
fn phi_type(definition: Instruction<'_>) -> Result<Id, Diagnostic> {
    let refuse = |what: &str| {
        let id = definition.result().unwrap_or(Id(0));
        let message = format!(
            "{id} has to cross a new join, but it cannot be computed again and an OpPhi cannot carry {what}"
        );
        Diagnostic::new("cannot-carry", definition.slot(), message)
    };
    let Some(value_type) = definition.ty() else {
        return Err(refuse("a result with no type"));
    };
    if let Some(obstacle) = value_type.phi_obstacle() {
        return Err(refuse(obstacle));
    }
    if value_type.is_storage_only() {
        let hint =
            "declare the Int8, Int16 or Float16 capability, or widen the value where it is loaded";
        return Err(refuse("an 8- or 16-bit value that the module may only store").with_hint(hint));
    }
    Ok(value_type.id())
}
