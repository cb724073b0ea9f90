//! Connects reads to the definitions that reach them. Phis can only be needed on the iterated
//! dominance frontier of the definitions, and are made there when a read asks for one.

use rustc_hash::FxHashSet;

use super::Read;
use super::spill::spill;
use crate::Diagnostic;
use crate::analysis::{Dominators, FunctionAnalyses, Lists, Node};
use crate::grammar::Op;
use crate::ir::{Id, Instruction};
use crate::rewrite::Editor;

/// A variable that needs no more phi entries than this always gets them.
const FREE_ENTRIES: usize = 64;

/// A block in which a variable may take a new value.
struct Site {
    node: Node,
    /// The nearest site that dominates it.
    above: Option<usize>,
    /// The definition in the block. Where there is none, the block is a join, and this is its
    /// phi once something has asked for it.
    value: Option<Id>,
}

pub(super) struct PhiPlacer<'a> {
    analyses: &'a FunctionAnalyses,
    frontiers: Lists,
    fresh_headers: &'a FxHashSet<Id>,
    /// The current variable's sites, in the dominator tree's preorder.
    sites: Vec<Site>,
    /// The sites whose phi has an id and no operands yet.
    unfinished: Vec<usize>,
    /// How many more phi entries costly variables may have between them.
    budget: usize,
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
            unfinished: Vec::new(),
            budget,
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
        let (type_id, model_id) = (phi_type(model)?, model.id(2));
        self.find_sites(&found);
        if model.type_definition().is_some_and(Instruction::is_arithmetic) && !self.afford_phis() {
            return spill(editor, self.analyses, type_id, definitions, reads);
        }
        for read in reads {
            let value = self.value_at_end(editor, read.block)?;
            let value = value.map_or_else(|| editor.globals.filler(editor.module, type_id), Ok)?;
            read.redirect(editor.module, value);
        }
        while let Some(site) = self.unfinished.pop() {
            let Site { node, value: Some(phi), .. } = self.sites[site] else { continue };
            let cfg = &self.analyses.cfg;
            let mut incoming = Vec::new();
            for &source in cfg.graph().predecessors(node) {
                incoming.push((self.value_at_end(editor, source)?, cfg.block(source).id));
            }
            let operands = editor.phi_operands(type_id, phi, incoming)?;
            editor.module.insert_after(cfg.block(node).label, Op::Phi, &operands)?;
            editor.annotations.forward(editor.module, model_id, phi)?;
        }
        Ok(())
    }

    /// Many values that each cross a wide join would make the function quadratic in size.
    fn afford_phis(&mut self) -> bool {
        let joins = self.sites.iter().filter(|site| site.value.is_none());
        let entries: usize =
            joins.map(|site| self.analyses.cfg.graph().predecessors(site.node).len()).sum();
        let rest = if entries <= FREE_ENTRIES {
            Some(self.budget)
        } else {
            self.budget.checked_sub(entries)
        };
        rest.inspect(|&rest| self.budget = rest).is_some()
    }

    fn dominators(&self) -> &'a Dominators {
        self.analyses.dominators()
    }

    fn find_sites(&mut self, definitions: &[Instruction<'_>]) {
        let (cfg, dominators) = (&self.analyses.cfg, self.dominators());
        let site = |node, value| Site { node, above: None, value };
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
            self.sites[index].above = self.nearest_site(Some(index - 1), self.sites[index].node);
        }
    }

    /// The first site from `start` upwards that dominates `node`.
    fn nearest_site(&self, start: Option<usize>, node: Node) -> Option<usize> {
        std::iter::successors(start, |&site| self.sites[site].above)
            .find(|&site| self.dominators().dominates(self.sites[site].node, node))
    }

    fn value_at_end(
        &mut self,
        editor: &mut Editor<'_>,
        node: Node,
    ) -> Result<Option<Id>, Diagnostic> {
        let position = |node| self.dominators().preorder_index(node);
        let after = self.sites.partition_point(|site| position(site.node) <= position(node));
        let Some(index) = self.nearest_site(after.checked_sub(1), node) else { return Ok(None) };
        let site = &mut self.sites[index];
        if site.value.is_none() {
            site.value = Some(editor.module.fresh_id()?);
            self.unfinished.push(index);
        }
        Ok(site.value)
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
    let Some(value_type) = definition.type_definition() else {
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
    Ok(value_type.id(1))
}
