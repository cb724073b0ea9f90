//! Finds what must be rewritten for some pointers and handles to name their variables directly.
//!
//! Those that flow into one another form a web, which is rewritten as a whole or not at all. An
//! ordinary variable belongs to no web, so its other uses are left alone.

use rustc_hash::FxHashSet;
use spirv::{Capability, StorageClass};

use super::require_understood;
use super::wiring::is_function_definition;
use crate::Diagnostic;
use crate::analysis::{
    CallGraph, Convergence, FunctionAnalyses, base_of, flow_edges, is_comparison, slot_graph,
    stored_handles, types_holding,
};
use crate::check::{argument_obstacle, hides_the_graph, is_pointer_fault};
use crate::grammar::Op;
use crate::ir::{Field, Instruction, Module, Slot};
use crate::model::Type;

#[derive(Default)]
pub struct PointerSites {
    /// The instructions that make or use a member of a web: globals first, then each function's,
    /// with definitions before the uses that they dominate.
    pub instructions: Vec<Slot>,
    /// Those that are members themselves.
    pub traced: Vec<Slot>,
    /// Those that are convergent.
    pub convergent: Vec<Slot>,
}

/// The arrays and structs that hold handles or logical pointers, if any is used as Vulkan forbids.
/// With `handle_arrays`, so is any array of handles that is not just loaded from its descriptors.
pub fn illegal_aggregates(
    module: &Module,
    problems: &[Diagnostic],
    handle_arrays: bool,
) -> Vec<Slot> {
    let at_fault = problems.iter().filter(|problem| is_pointer_fault(problem));
    let mut faults = stored_handles(module);
    faults.extend(at_fault.filter_map(|problem| Some(module.get(problem.instruction?))));
    if handle_arrays {
        faults.extend(handle_array_values(module));
    }
    if faults.is_empty() {
        return Vec::new();
    }
    let is_bindless = module.summary().has_capability(Capability::BindlessTextureNV);
    let holders =
        types_holding(module, |ty| ty.is_logical_pointer() || (ty.is_handle() && !is_bindless));
    let is_holder = |ty: Type<'_>| ty.is_aggregate() && holders.contains(&ty.id());
    let involves_holder = |found: &Instruction<'_>| {
        let mut types = vec![found.as_type(), found.ty(), found.pointee()];
        found.each_use_word(|word| {
            let operand = found.operand_definition(word);
            types.push(operand.and_then(Instruction::ty));
            let local = operand.filter(|one| one.storage_class().is_some_and(is_local));
            types.push(local.and_then(Instruction::pointee));
        });
        types.into_iter().flatten().any(is_holder)
    };
    // A handle that is stored in an element names no array, so its variable is asked too.
    let is_stored_in_holder = |found: &Instruction<'_>| {
        let pointer = found.operand_definition(Field::Pointer).filter(|_| found.op() == Op::Store);
        pointer.and_then(|pointer| base_of(pointer).pointee()).is_some_and(is_holder)
    };
    if !faults.iter().any(|found| involves_holder(found) || is_stored_in_holder(found)) {
        return Vec::new();
    }
    let aggregates = module.globals().filter(|found| found.as_type().is_some_and(is_holder));
    aggregates.map(Instruction::slot).collect()
}

fn handle_array_values(module: &Module) -> Vec<Instruction<'_>> {
    let holders = types_holding(module, |ty| ty.is_handle());
    let is_array = |ty: Type<'_>| ty.is_array() && holders.contains(&ty.id());
    if !module.globals().filter_map(Instruction::as_type).any(is_array) {
        return Vec::new();
    }
    let is_value = |found: &Instruction<'_>| match found.op() {
        Op::Load | Op::CompositeExtract => false,
        _ if found.storage_class().is_some_and(is_local) => found.pointee().is_some_and(is_array),
        _ => found.ty().is_some_and(is_array),
    };
    module.instructions().filter(is_value).collect()
}

fn is_local(class: StorageClass) -> bool {
    matches!(class, StorageClass::Function | StorageClass::Private)
}

/// The webs with a fault in `problems`, with a store of a handle, or with an indirect use of a
/// pointer in one of `classes`.
/// UniformConstant stands for images and samplers too. The webs of `seeds` are added.
pub fn pointer_sites<'m>(
    module: &'m Module,
    problems: &[Diagnostic],
    classes: &[u32],
    mut seeds: Vec<Instruction<'m>>,
) -> Result<PointerSites, Diagnostic> {
    seeds.retain(|&seed| seed.gives_reference() && !is_ordinary_variable(seed));
    for problem in problems.iter().filter(|problem| is_pointer_fault(problem)) {
        let Some(found) = problem.instruction.map(|slot| module.get(slot)) else { continue };
        seed_fault(found, &mut seeds);
        // A call's result can be at fault though its arguments are not.
        if found.op() == Op::FunctionCall && problem.code == "variable-pointer" {
            seeds.extend(found.gives_reference().then_some(found));
        }
    }
    let stores = stored_handles(module).into_iter().filter(|found| found.op() == Op::Store);
    let stored = stores.filter_map(|store| store.operand_definition(Field::Object));
    seeds.extend(stored.filter(|value| value.gives_reference()));
    if !classes.is_empty() && !module.summary().has_physical_addressing() {
        module.instructions().for_each(|found| seed_indirect(found, classes, &mut seeds));
    }
    if seeds.is_empty() {
        return Ok(PointerSites::default());
    }
    if let Some(problem) = problems.iter().find(|problem| hides_the_flow(problem)) {
        return Err(problem.clone());
    }
    let graph = slot_graph(module, &web_edges(module));
    let is_member = graph.reached_from(seeds.iter().map(|found| found.slot().index()));
    let sites = collect(module, &is_member)?;
    let is_site: FxHashSet<Slot> = sites.instructions.iter().copied().collect();
    let is_fatal = |problem: &&Diagnostic| {
        matches!(problem.code, "dominance" | "undefined-id" | "phi-type")
            && !is_pointer_fault(problem)
            && problem.instruction.is_some_and(|slot| is_site.contains(&slot))
    };
    problems.iter().find(is_fatal).map_or(Ok(sites), |problem| Err(problem.clone()))
}

fn hides_the_flow(problem: &Diagnostic) -> bool {
    hides_the_graph(problem) || problem.code == "phi-placement"
}

fn is_ordinary_variable(found: Instruction<'_>) -> bool {
    found.op().is_variable() && found.parked_type().is_none()
}

fn seed_fault<'m>(found: Instruction<'m>, seeds: &mut Vec<Instruction<'m>>) {
    if found.op() == Op::FunctionCall {
        let illegal = found.bindings().filter(|&(given, _)| argument_obstacle(given).is_some());
        for (argument, parameter) in illegal {
            let seed = if found.defined_callee().is_some() { parameter } else { argument };
            seeds.extend(Some(seed).filter(|&seed| !is_ordinary_variable(seed)));
        }
    } else if found.op() != Op::Function || found.has_body() {
        let is_member = found.gives_reference() || is_comparison(found.op());
        seeds.extend(is_member.then_some(found));
        found.each_use_word(|word| {
            let operand = found.operand_definition(word).filter(|one| one.gives_reference());
            seeds.extend(operand.filter(|&one| !is_ordinary_variable(one)));
        });
    }
}

/// The storage class of a reference type. Images and samplers count as UniformConstant. An
/// acceleration structure has none, since it may be made from an address.
fn class_of(ty: Type<'_>) -> Option<u32> {
    let has_class = ty.is_reference() && ty.op() != Op::TypeAccelerationStructureKHR;
    has_class.then(|| ty.storage_class().unwrap_or(StorageClass::UniformConstant) as u32)
}

fn seed_indirect<'m>(found: Instruction<'m>, classes: &[u32], seeds: &mut Vec<Instruction<'m>>) {
    let is_chosen =
        |ty: Option<Type<'_>>| ty.and_then(class_of).is_some_and(|class| classes.contains(&class));
    let gives_chosen = |value: Instruction<'_>| is_chosen(value.ty());
    let is_indirect = match found.op() {
        Op::FunctionCall if found.defined_callee().is_some() => {
            seeds.extend(found.bindings().map(|pair| pair.1).filter(|&one| gives_chosen(one)));
            false
        }
        // A function that nothing calls can keep a pointer to a local.
        Op::FunctionParameter => {
            gives_chosen(found)
                && found.ty().and_then(class_of) != Some(StorageClass::Function as u32)
                && found.function().is_some_and(|owner| found.module().get(owner).has_body())
        }
        Op::Function => gives_chosen(found) && found.has_body(),
        Op::Phi | Op::Select | Op::ConstantNull => gives_chosen(found),
        Op::Variable => is_chosen(found.parked_type()),
        op if is_comparison(op) => found.operand_definition(Field::First).is_some_and(gives_chosen),
        op => op.is_offset_chain() && gives_chosen(found),
    };
    seeds.extend(is_indirect.then_some(found));
}

fn web_edges(module: &Module) -> Vec<(Slot, Slot)> {
    let mut edges = flow_edges(module);
    edges.retain(|&(from, _)| !is_ordinary_variable(module.get(from)));
    // Parameters that could point to one place are rewritten together.
    for &function in module.functions() {
        let mut firsts: Vec<(u32, Slot)> = Vec::new();
        for parameter in module.parameters(function) {
            let Some(class) = parameter.ty().and_then(class_of) else { continue };
            match firsts.iter().find(|first| first.0 == class) {
                Some(first) => edges.push((first.1, parameter.slot())),
                None => firsts.push((class, parameter.slot())),
            }
        }
    }
    edges.iter().flat_map(|&(from, to)| [(from, to), (to, from)]).collect()
}

fn collect(module: &Module, is_member: &[bool]) -> Result<PointerSites, Diagnostic> {
    let is_traced = |found: Instruction<'_>| is_member[found.slot().index()];
    let is_traced_reference = |found: Instruction<'_>| is_traced(found) && found.gives_reference();
    let is_site = |found: &Instruction<'_>| {
        let mut is_site = is_traced(*found);
        found.each_use_word(|word| {
            is_site |= found.operand_definition(word).is_some_and(is_traced_reference)
        });
        let is_call = found.op() == Op::FunctionCall;
        (is_site || (is_call && found.bindings().any(|(_, parameter)| is_traced(parameter))))
            && !matches!(found.extended_name(), Some("DebugDeclare" | "DebugValue"))
            && !is_function_definition(*found)
    };
    let mut sites: Vec<Instruction<'_>> = module.globals().filter(|&g| is_traced(g)).collect();
    for &function in module.functions() {
        if !module.function_instructions(function).any(|found| is_site(&found)) {
            continue;
        }
        module.function_instructions(function).try_for_each(require_understood)?;
        let frame = [module.get(function)].into_iter().chain(module.parameters(function));
        let labels = ordered_blocks(module, function).into_iter();
        let body = labels.flat_map(|label| module.block_instructions(label));
        sites.extend(frame.chain(body).filter(is_site));
    }
    let convergence = Convergence::new(module, CallGraph::new(module));
    let slots = |test: &dyn Fn(Instruction<'_>) -> bool| {
        sites.iter().copied().filter(|&found| test(found)).map(Instruction::slot).collect()
    };
    Ok(PointerSites {
        instructions: slots(&|_| true),
        traced: slots(&is_traced),
        convergent: slots(&|found| convergence.is_convergent(found)),
    })
}

/// File order will not do: it may be what `structurize` has yet to repair.
fn ordered_blocks(module: &Module, function: Slot) -> Vec<Slot> {
    let analyses = FunctionAnalyses::new(module, function);
    let dominators = analyses.dominators();
    let dead = (0..analyses.cfg.blocks().len()).filter(|&node| !dominators.is_reachable(node));
    let nodes = dominators.reverse_postorder().iter().copied().chain(dead);
    nodes.map(|node| analyses.cfg.block(node).label).collect()
}
