//! Each id is in range, is defined once, and is defined wherever it is used.

use std::num::NonZeroU32;
use std::ops::Deref;

use super::STRUCTURIZE_HINT;
use crate::Diagnostic;
use crate::analysis::{Cfg, FunctionAnalyses, Node};
use crate::grammar::Op;
use crate::ir::{Field, Id, IdMap, Instruction, MAX_BOUND, Module, Slot};
use crate::model::Type;

/// Where an id may be used with no look at its definition. For most values it is the number of
/// their block. Blocks are counted through the whole module, so one comparison clears a use.
type Scope = NonZeroU32;

const NOWHERE: Scope = Scope::MIN;
/// The scope of globals, functions and labels.
const EVERYWHERE: Scope = Scope::MAX;

/// An instruction may use tens of thousands of ids, and is printed anew for each of its faults.
const MOST_REPEATS: usize = 4;

pub(super) struct IdChecker<'m> {
    module: &'m Module,
    /// The ids whose definitions have been checked, and so come before the current instruction.
    passed: IdMap<Scope>,
    /// The current function's first block, in which its parameters count as being too.
    entry: Scope,
    block: Scope,
}

impl<'m> IdChecker<'m> {
    pub fn new(module: &'m Module, problems: &mut Vec<Diagnostic>) -> Self {
        let bound = module.header().bound;
        if bound > MAX_BOUND {
            let message = format!("the id bound is {bound}, and SPIR-V's limit is {MAX_BOUND}");
            let hint = "the compact-ids pass renumbers the ids";
            problems.push(Diagnostic::of_module("id-range", message).with_hint(hint));
        }
        IdChecker { module, passed: module.id_map(), entry: NOWHERE, block: NOWHERE }
    }

    #[inline(always)]
    pub fn check_outside_functions(
        &mut self,
        found: Instruction<'_>,
        problems: &mut Vec<Diagnostic>,
    ) {
        let op = found.op();
        let is_misplaced = op == Op::Label || op == Op::Phi || op.is_terminator() || op.is_merge();
        let has_only_a_target =
            matches!(op, Op::Name | Op::MemberName) || found.is_simple_decoration();
        let is_sound = match op {
            Op::Constant => self.passed.get(found.id(Field::ResultType)).is_some(),
            _ if has_only_a_target => self.module.defining_slot(found.id(Field::Target)).is_some(),
            _ => !is_misplaced && self.uses_only(found, EVERYWHERE),
        };
        if !is_sound {
            self.check_global_uses(found.slot(), is_misplaced, problems);
        }
        self.check_result(found, EVERYWHERE, problems);
    }

    /// Lets functions call those that come later.
    pub fn pass_functions(&mut self) {
        for &function in self.module.functions() {
            let id = self.module.get(function).result_id();
            if self.module.defining_slot(id) == Some(function) {
                self.passed.insert(id, EVERYWHERE);
            }
        }
    }

    pub fn begin_function(&mut self) {
        self.entry = self.block.saturating_add(1);
        self.block = self.entry;
    }

    pub fn begin_block(&mut self, node: Node) {
        self.block = self.entry.saturating_add(node as u32);
    }

    #[inline(always)]
    pub fn check_in_function(
        &mut self,
        found: Instruction<'_>,
        node: Option<Node>,
        analyses: &impl Deref<Target = FunctionAnalyses>,
        problems: &mut Vec<Diagnostic>,
    ) {
        let op = found.op();
        // Merge instructions have their own rules for their labels.
        if op == Op::Phi || !(self.uses_only(found, self.block) || op.is_merge()) {
            self.check_local_uses(found.slot(), node, analyses, problems);
        }
        let scope = match op {
            Op::Function | Op::Label => EVERYWHERE,
            Op::SampledImage => NOWHERE,
            _ => self.block,
        };
        self.check_result(found, scope, problems);
    }

    /// Whether it is plain, and uses no id with a scope below `least`.
    #[inline(always)]
    fn uses_only(&self, user: Instruction<'_>, least: Scope) -> bool {
        let (shape, count) = (user.op().shape(), user.words().len());
        if !shape.is_plain(count) {
            return false;
        }
        let mut uses = shape.id_words(count) & !(1 << shape.result_word);
        while uses != 0 {
            let id = user.id(uses.trailing_zeros() as usize);
            if self.passed.get(id).map_or(0, Scope::get) < least.get() {
                return false;
            }
            uses &= uses - 1;
        }
        true
    }

    #[inline(always)]
    fn check_result(
        &mut self,
        found: Instruction<'_>,
        scope: Scope,
        problems: &mut Vec<Diagnostic>,
    ) {
        let slot = found.slot();
        crate::interrupt::step(slot.index());
        let Some(id) = found.result() else { return };
        let is_first = self.module.defining_slot(id) == Some(slot);
        if is_first {
            self.passed.insert(id, scope);
        }
        if !is_first || id.0 == 0 || id.0 >= self.module.header().bound {
            problems.extend(self.result_fault(slot, id));
        }
    }

    #[cold]
    fn result_fault(&self, slot: Slot, id: Id) -> Option<Diagnostic> {
        let bound = self.module.header().bound;
        if id.0 == 0 || id.0 >= bound {
            let message = format!("id {} is not between 1 and the header's bound of {bound}", id.0);
            return Some(Diagnostic::new("id-range", slot, message));
        }
        self.module.defining_slot(id)?;
        Some(Diagnostic::new("duplicate-id", slot, format!("{id} is defined twice")))
    }

    #[inline(never)]
    fn check_global_uses(&self, slot: Slot, is_misplaced: bool, problems: &mut Vec<Diagnostic>) {
        let user = self.module.get(slot);
        if is_misplaced {
            let message = format!("{} is outside any function", user.op());
            problems.push(Diagnostic::new("block-shape", slot, message));
        }
        let known = problems.len();
        user.each_use_word(|word| {
            let id = user.id(word);
            if self.passed.get(id).is_none()
                && let Some(definition) = resolve(user, id, problems)
                && !may_look_ahead(user, definition)
            {
                problems.push(too_early(user, id));
            }
        });
        drop_repeats(problems, known);
    }

    #[inline(never)]
    fn check_local_uses(
        &self,
        slot: Slot,
        node: Option<Node>,
        analyses: &impl Deref<Target = FunctionAnalyses>,
        problems: &mut Vec<Diagnostic>,
    ) {
        let user = self.module.get(slot);
        let least = if user.op() == Op::Phi { EVERYWHERE } else { self.block };
        let known = problems.len();
        user.each_use_word(|word| {
            let (id, scope) = (user.id(word), self.passed.get(user.id(word)));
            if scope >= Some(least) {
                return;
            }
            let reader = || reader(&analyses.cfg, user, node, word);
            if let Some(home) = scope.and_then(|scope| scope.get().checked_sub(self.entry.get()))
                && reader().is_some_and(|at| analyses.dominators().dominates(home as Node, at))
            {
                return;
            }
            let Some(definition) = resolve(user, id, problems) else { return };
            let is_in_order =
                scope.is_some() && user.op() != Op::Phi && definition.parent() == user.parent();
            if !is_in_order && definition.parent().is_some() && definition.op() != Op::Label {
                problems.extend(dominance_fault(
                    analyses,
                    user,
                    reader(),
                    definition,
                    scope.is_some(),
                ));
            }
        });
        drop_repeats(problems, known);
    }
}

fn resolve<'m>(
    user: Instruction<'m>,
    id: Id,
    problems: &mut Vec<Diagnostic>,
) -> Option<Instruction<'m>> {
    let definition = user.module().definition(id);
    // An unknown instruction may define any id below the bound. Fresh ids start there.
    let may_be_hidden =
        || user.module().summary().has_unknown_opcode() && id.0 < user.module().header().bound;
    if definition.is_none() && !may_be_hidden() {
        let message = format!("{id} is never defined");
        problems.push(Diagnostic::new("undefined-id", user.slot(), message));
    }
    definition
}

/// Whether an instruction outside the functions may use a definition that comes after it.
fn may_look_ahead(user: Instruction<'_>, definition: Instruction<'_>) -> bool {
    (user.result().is_none() && (definition.parent().is_none() || user.op().is_annotation()))
        || user.is_debug_info()
        || definition.op() == Op::Function
        || (definition.as_type().is_some_and(Type::is_pointer)
            && user.module().summary().has_opcode(Op::TypeForwardPointer))
}

fn too_early(user: Instruction<'_>, id: Id) -> Diagnostic {
    Diagnostic::new("dominance", user.slot(), format!("{id} is used before it is defined"))
}

/// The block in which an operand is read. A phi reads at the end of the block that it names.
fn reader(cfg: &Cfg, user: Instruction<'_>, node: Option<Node>, word: usize) -> Option<Node> {
    if user.op() == Op::Phi { node.and(cfg.node(user.id(word + 1))) } else { node }
}

/// What is wrong with a use of a value that some function defines.
fn dominance_fault(
    analyses: &FunctionAnalyses,
    user: Instruction<'_>,
    reader: Option<Node>,
    definition: Instruction<'_>,
    is_earlier: bool,
) -> Option<Diagnostic> {
    let (cfg, id, slot) = (&analyses.cfg, definition.result()?, user.slot());
    if definition.function() != Some(cfg.function) {
        return Some(Diagnostic::new(
            "dominance",
            slot,
            format!("{id} belongs to another function"),
        ));
    }
    if !is_earlier && user.block().is_none() {
        return Some(too_early(user, id));
    }
    let (home, reader, dominators) = (cfg.node_of(definition)?, reader?, analyses.dominators());
    let is_live = dominators.is_reachable(reader);
    if is_live && !dominators.dominates(home, reader) {
        let (home, reader) = (cfg.block(home).id, cfg.block(reader).id);
        let message =
            format!("{id} is defined in block {home}, which does not dominate its use in {reader}");
        Some(Diagnostic::new("dominance", slot, message))
    } else if user.op() == Op::Phi {
        None
    } else if !is_earlier && (home == reader || !is_live) {
        Some(too_early(user, id))
    } else if definition.op() == Op::SampledImage {
        let message = format!("{id} is an OpSampledImage, and may be used only in its own block");
        Some(Diagnostic::new("sampled-image", slot, message).with_hint(STRUCTURIZE_HINT))
    } else {
        None
    }
}

/// Keeps the first few of each code, of the problems that follow the `known` ones.
#[inline]
fn drop_repeats(problems: &mut Vec<Diagnostic>, known: usize) {
    if problems.len() > known + MOST_REPEATS {
        for problem in problems.split_off(known) {
            let alike = problems[known..].iter().filter(|kept| kept.code == problem.code);
            if alike.count() < MOST_REPEATS {
                problems.push(problem);
            }
        }
    }
}
