//! Where logical pointers and handles flow: through chains, phis, variables, calls and returns.

use spirv::StorageClass;

use super::{Graph, Lists, Node};
use crate::grammar::Op;
use crate::ir::{Field, Instruction, Module, Position, Slot};
use crate::model::Type;

/// No chain of chains is followed further, so a cycle in a broken module cannot hold a walk.
const LONGEST_CHAIN: usize = 256;

impl Type<'_> {
    /// Whether its values stand for a place: logical pointers and handles.
    pub(crate) fn is_reference(self) -> bool {
        self.is_handle() || self.is_logical_pointer()
    }
}

impl<'m> Instruction<'m> {
    /// Whether its result is a logical pointer or a handle.
    pub(crate) fn gives_reference(self) -> bool {
        self.ty().is_some_and(Type::is_reference)
    }

    /// For a typed pointer, the type that it points to.
    pub(crate) fn pointee(self) -> Option<Type<'m>> {
        self.ty()?.pointee()
    }

    /// For a variable, the type of the reference that is parked in it, if one is.
    pub(crate) fn parked_type(self) -> Option<Type<'m>> {
        let is_resource = self.word(Field::StorageClass) == StorageClass::UniformConstant as u32;
        self.pointee().filter(|held| self.op().is_variable() && !is_resource && held.is_reference())
    }

    /// For a call, the function that it calls, unless that is imported.
    pub(crate) fn defined_callee(self) -> Option<Instruction<'m>> {
        self.operand_definition(Field::Callee).filter(|found| found.has_body())
    }

    pub(crate) fn has_body(self) -> bool {
        let mut parts = self.module().function_instructions(self.slot());
        self.op() == Op::Function && parts.any(|found| found.op() == Op::Label)
    }

    /// For a call, each argument with its parameter.
    pub fn bindings(self) -> impl Iterator<Item = (Instruction<'m>, Instruction<'m>)> {
        let callee =
            self.operand_definition(Field::Callee).filter(|found| found.op() == Op::Function);
        let parameters = callee.into_iter().flat_map(move |f| self.module().parameters(f.slot()));
        self.positions(Field::Arguments)
            .zip(parameters)
            .filter_map(move |(word, parameter)| Some((self.operand_definition(word)?, parameter)))
    }
}

pub fn is_comparison(op: Op) -> bool {
    matches!(op, Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff)
}

/// Each step that a reference takes. A function stands for what it returns, a variable for what
/// is parked in it, and a store, a return or a comparison for its operands.
pub fn flow_edges(module: &Module) -> Vec<(Slot, Slot)> {
    let mut edges = Vec::new();
    for found in module.instructions() {
        each_edge(found, |from, to| edges.push((from.slot(), to)));
    }
    edges
}

/// A graph whose nodes are the indices of slots.
pub fn slot_graph(module: &Module, edges: &[(Slot, Slot)]) -> Graph {
    let pairs = edges.iter().map(|(from, to)| (from.index(), to.index()));
    let lists = Lists::group(module.slot_count(), pairs);
    Graph::new(module.slot_count(), |node, targets: &mut Vec<Node>| targets.extend(lists.of(node)))
}

fn each_edge<'m>(found: Instruction<'m>, mut visit: impl FnMut(Instruction<'m>, Slot)) {
    let (op, slot) = (found.op(), found.slot());
    let reference =
        |word: usize| found.operand_definition(word).filter(|one| one.gives_reference());
    let named = |field: Field| reference(field.index(op));
    match op {
        Op::FunctionCall => {
            let Some(callee) = found.defined_callee() else { return };
            let passed = found.bindings().filter(|(argument, _)| argument.gives_reference());
            passed.for_each(|(argument, parameter)| visit(argument, parameter.slot()));
            if callee.gives_reference() {
                visit(callee, slot);
            }
        }
        Op::ReturnValue => {
            if let (Some(value), Some(function)) = (named(Field::First), found.function()) {
                visit(value, slot);
                visit(found, function);
            }
        }
        Op::Store => {
            if let (Some(pointer), Some(value)) = (named(Field::Pointer), named(Field::Object)) {
                visit(value, slot);
                visit(found, base_of(pointer).slot());
            }
        }
        _ if is_comparison(op) || (passes_on(op) && found.gives_reference()) => {
            found.each_use_word(|word| reference(word).into_iter().for_each(|v| visit(v, slot)));
        }
        _ => {}
    }
}

fn passes_on(op: Op) -> bool {
    op.is_access_chain()
        || op.is_variable()
        || matches!(
            op,
            Op::CopyObject | Op::Phi | Op::Select | Op::Load | Op::SampledImage | Op::Image
        )
}

/// What a chain of access chains starts from.
pub fn base_of(pointer: Instruction<'_>) -> Instruction<'_> {
    let bases = std::iter::successors(Some(pointer), |found| {
        found.operand_definition(Field::Base).filter(|_| found.op().is_access_chain())
    });
    bases.take(LONGEST_CHAIN).last().unwrap_or(pointer)
}
