//! Adds blocks and edges at the cursor. A block is made only where an edge alone will not do.

use super::{BlockIndex, Content, Cursor, Edge, Merge, PlannedBlock, Planner};

impl Planner<'_> {
    /// Writes a conditional branch with one known edge, and leaves the cursor on the other.
    pub(super) fn write_test(
        &mut self,
        test: Content,
        known_edge: usize,
        target: BlockIndex,
    ) -> BlockIndex {
        let block = self.current_block();
        self.plan.blocks[block].content = test;
        self.plan.blocks[block].edges.resize(2, Edge::default());
        self.cursor = Cursor::Edge(block, known_edge);
        self.branch_to(target);
        self.cursor = Cursor::Edge(block, 1 - known_edge);
        block
    }

    pub(super) fn branch_to(&mut self, target: BlockIndex) {
        let cursor = self.cursor;
        match cursor {
            Cursor::Nowhere => {}
            Cursor::Edge(block, edge) if self.claim_direct_edge(block, target) => {
                self.plan.blocks[block].edges[edge].target = target;
            }
            _ => {
                let block = self.current_block();
                self.plan.blocks[block].edges.push(Edge { target, ..Edge::default() });
            }
        }
        self.cursor = Cursor::Nowhere;
    }

    /// A phi cannot tell two edges from one block apart, and a switch must dominate its cases.
    fn claim_direct_edge(&mut self, block: BlockIndex, target: BlockIndex) -> bool {
        let PlannedBlock { content, merge, .. } = &self.plan.blocks[block];
        let is_switch = matches!(*content, Content::Node(node) if self.flow.is_switch(node));
        (!is_switch || *merge == Merge::Selection(target))
            && self.direct_targets[block].replace(target) != Some(target)
    }

    /// The empty block that the cursor is in, made if it is on an edge.
    pub(super) fn current_block(&mut self) -> BlockIndex {
        if let Cursor::Block(block) = self.cursor {
            return block;
        }
        let block = self.new_block();
        self.plan.layout.push(block);
        if let Cursor::Edge(source, edge) =
            std::mem::replace(&mut self.cursor, Cursor::Block(block))
        {
            self.plan.blocks[source].edges[edge].target = block;
        }
        block
    }

    /// Goes on in a merge block, unless no jump reaches it.
    pub(super) fn resume_at(&mut self, merge: BlockIndex, pending: usize) {
        self.plan.layout.push(merge);
        self.cursor = if pending > 0 { Cursor::Block(merge) } else { Cursor::Nowhere };
        self.pending = pending;
    }

    pub(super) fn new_block(&mut self) -> BlockIndex {
        self.plan.blocks.push(PlannedBlock::default());
        self.direct_targets.push(None);
        self.plan.blocks.len() - 1
    }
}
