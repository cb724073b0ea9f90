//! The limits that stay on pointers which a variable pointers capability lets a module choose.

use spirv::{Capability, Decoration, StorageClass};

use super::pointers::{fault, mark_type};
use crate::Diagnostic;
use crate::analysis::{Graph, Node, flow_edges, slot_graph};
use crate::grammar::Op;
use crate::ir::{Annotations, Field, Instruction, Module};
use crate::model::{Constants, Type};

pub(super) fn check(module: &Module, problems: &mut Vec<Diagnostic>) {
    let graph = slot_graph(module, &flow_edges(module));
    let reached_from = |test: fn(Instruction<'_>) -> bool| {
        graph.reached_from(module.instructions().filter(|&found| test(found)).map(node))
    };
    let (is_chosen, is_in_matrix) = (reached_from(chooses), reached_from(enters_matrix));
    let is_mixed = mixes_buffers(module, &graph);
    let mut with_matrix = module.id_map();
    for global in module.globals() {
        mark_type(&mut with_matrix, global, |found| (found.op() == Op::TypeMatrix).then_some(()));
    }
    let annotations = Annotations::new(module);
    let has = |id, decoration| annotations.decoration(module, id, decoration).is_some();
    let is_block =
        |ty: Type<'_>| has(ty.id(), Decoration::Block) || has(ty.id(), Decoration::BufferBlock);
    for found in module.instructions() {
        let (op, base) = (found.op(), found.operand_definition(Field::Base));
        if op == Op::ArrayLength && base.is_some_and(|base| is_chosen[node(base)]) {
            let message = "an OpArrayLength cannot take a variable pointer".to_owned();
            problems.push(fault("variable-pointer", found, message));
        }
        let is_subject = is_chosen[node(found)] && op != Op::Function && may_vary(found);
        let Some(pointee) = found.pointee().filter(|_| is_subject) else { continue };
        let lacks_stride = |base: Instruction<'_>| {
            is_in_buffer(base) && !has(base.id(Field::ResultType), Decoration::ArrayStride)
        };
        let limit = if matches!(op, Op::Phi | Op::Select) && is_mixed[node(found)] {
            "choose between buffers without the capability VariablePointers"
        } else if pointee.is_array() && pointee.element().is_some_and(is_block) {
            "point to an array of blocks"
        } else if with_matrix.get(pointee.id()).is_some() {
            "point to a matrix, or to something with one in it"
        } else if is_in_matrix[node(found)] && pointee.scalar().op() == Op::TypeFloat {
            "point into a matrix"
        } else if op == Op::PtrAccessChain && base.is_some_and(lacks_stride) {
            "be stepped unless its type has an ArrayStride"
        } else {
            continue;
        };
        let message = format!("a variable pointer cannot {limit}");
        problems.push(fault("variable-pointer", found, message));
    }
}

fn node(found: Instruction<'_>) -> Node {
    found.slot().index()
}

fn is_in_buffer(pointer: Instruction<'_>) -> bool {
    pointer.storage_class() == Some(StorageClass::StorageBuffer)
}

fn may_vary(found: Instruction<'_>) -> bool {
    found.ty().is_some_and(|ty| ty.is_logical_pointer() && ty.phi_obstacle().is_none())
}

fn chooses(found: Instruction<'_>) -> bool {
    let op = found.op();
    matches!(
        op,
        Op::PtrAccessChain | Op::Load | Op::Select | Op::Phi | Op::FunctionCall | Op::ConstantNull
    ) && may_vary(found)
}

/// Whether it is an access chain that starts at, passes or ends at a matrix.
fn enters_matrix(chain: Instruction<'_>) -> bool {
    if !chain.op().is_access_chain() {
        return false;
    }
    let (mut words, constants) =
        (chain.positions(Field::Indexes), Constants::fixed(chain.module()));
    let start = chain.operand_definition(Field::Base).and_then(Instruction::pointee);
    let mut types = std::iter::successors(start, |whole| {
        whole.part(constants.integer(chain.id(words.next()?)).unwrap_or(0) as usize)
    });
    types.any(|found| found.op() == Op::TypeMatrix)
}

/// By node, whether two buffers reach it where the module may choose only within one.
fn mixes_buffers(module: &Module, graph: &Graph) -> Vec<bool> {
    if module.summary().has_capability(Capability::VariablePointers) {
        return vec![false; graph.node_count()];
    }
    let is_buffer = |found: &Instruction<'_>| found.op().is_variable() && is_in_buffer(*found);
    let mut first_buffer = vec![None; graph.node_count()];
    let mut meetings = Vec::new();
    for buffer in module.globals().filter(is_buffer).map(node) {
        let mut waiting = vec![buffer];
        while let Some(current) = waiting.pop() {
            match first_buffer[current] {
                None => waiting.extend(graph.successors(current)),
                Some(other) if other != buffer => meetings.push(current),
                Some(_) => {}
            }
            first_buffer[current].get_or_insert(buffer);
        }
    }
    graph.reached_from(meetings)
}
