//! What may be done with a logical pointer or a handle, given the module's capabilities.

use spirv::{Capability, StorageClass};

use super::variable_pointers;
use crate::Diagnostic;
use crate::analysis::{is_comparison, is_offset_chain};
use crate::grammar::Op;
use crate::ir::{Id, IdMap, Instruction, Module};

pub(super) const REPAIR_HINT: &str = "the direct-variable-access pass repairs this where it can";

/// Whether a fault is one that tracing a pointer or a handle to its variable may repair.
pub fn is_pointer_fault(problem: &Diagnostic) -> bool {
    problem.hint == Some(REPAIR_HINT)
}

pub(super) fn fault(code: &'static str, at: Instruction<'_>, message: String) -> Diagnostic {
    Diagnostic::new(code, at.slot(), message).with_hint(REPAIR_HINT)
}

/// The kinds of logical pointer, from the less to the more restricted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pointer {
    Variable,
    Fixed,
}

pub(super) struct PointerChecker<'m> {
    module: &'m Module,
    /// For each type that is or holds a logical pointer, the most restricted one.
    held: IdMap<Pointer>,
    /// The globals that some rule concerns. They wait until all types are known.
    globals: Vec<Instruction<'m>>,
    problems: Vec<Diagnostic>,
}

impl<'m> PointerChecker<'m> {
    pub fn new(module: &'m Module) -> Self {
        PointerChecker { module, held: module.id_map(), globals: Vec::new(), problems: Vec::new() }
    }

    /// Must see each global in order, before anything is checked.
    #[inline]
    pub fn declare(&mut self, global: Instruction<'m>) {
        if has_rule(global.op()) {
            self.globals.push(global);
        }
        mark_type(&mut self.held, global, |found| {
            let kind = || if is_fixed_pointer(found) { Pointer::Fixed } else { Pointer::Variable };
            found.is_logical_pointer().then(kind)
        });
    }

    pub fn check_globals(&mut self) {
        std::mem::take(&mut self.globals).into_iter().for_each(|global| self.apply_rules(global));
    }

    #[inline]
    pub fn check(&mut self, found: Instruction<'_>) {
        if has_rule(found.op()) {
            self.apply_rules(found);
        }
    }

    fn apply_rules(&mut self, found: Instruction<'_>) {
        let summary = self.module.summary();
        let problem = match found.op() {
            _ if summary.has_physical_addressing() => return,
            Op::Store if !summary.has_opcode(Op::Undef) => return,
            Op::FunctionCall => {
                let words = 4..found.words().len();
                return self.problems.extend(words.filter_map(|word| argument_fault(found, word)));
            }
            Op::Variable => variable_fault(found, &self.held),
            _ => result_fault(found).or_else(|| operand_fault(found)),
        };
        if let Some(problem) = problem {
            self.problems.push(problem);
        }
    }

    /// The faults of the instructions that were checked, and those of the module as a whole.
    pub fn finish(mut self) -> Vec<Diagnostic> {
        let summary = self.module.summary();
        if summary.has_capability(Capability::VariablePointersStorageBuffer)
            && !summary.has_physical_addressing()
        {
            variable_pointers::check(self.module, &mut self.problems);
        }
        self.problems
    }
}

#[inline]
fn has_rule(op: Op) -> bool {
    never_gives_pointer(op)
        || gives_only_variable_pointer(op)
        || is_comparison(op)
        || matches!(op, Op::FunctionCall | Op::Variable | Op::Store)
        || matches!(op, Op::CompositeConstruct | Op::CompositeInsert | Op::ConvertPtrToU)
}

/// Gives an array or a struct the greatest mark among its parts, and any other type its `own`.
#[inline]
pub(super) fn mark_type<T: Copy + Ord>(
    marks: &mut IdMap<T>,
    declared: Instruction<'_>,
    own: impl Fn(Instruction<'_>) -> Option<T>,
) {
    let parts = match declared.op() {
        Op::TypeStruct => declared.words().get(2..),
        Op::TypeArray | Op::TypeRuntimeArray => declared.words().get(2..3),
        _ => None,
    };
    let greatest = |ids: &[u32]| ids.iter().filter_map(|&id| marks.get(Id(id))).max();
    if let Some(new) = parts.map_or_else(|| own(declared), greatest) {
        let id = declared.id(1);
        marks.insert(id, marks.get(id).map_or(new, |old| new.max(old)));
    }
}

/// For a type, whether it is a logical pointer that may not be chosen at run time.
fn is_fixed_pointer(declared: Instruction<'_>) -> bool {
    declared.is_logical_pointer() && declared.phi_obstacle().is_some()
}

fn class_name(pointer_type: Instruction<'_>) -> String {
    let class = pointer_type.word(2);
    StorageClass::from_u32(class).map_or_else(|| class.to_string(), |known| format!("{known:?}"))
}

/// Why a value may not be passed to a function, if it may not.
pub fn argument_obstacle(argument: Instruction<'_>) -> Option<String> {
    if argument.op() == Op::SampledImage {
        argument.type_definition()?.phi_obstacle()?;
        return Some("is the result of an OpSampledImage".to_owned());
    }
    let declared = argument.type_definition().filter(|found| found.is_logical_pointer())?;
    let is_whole = argument.op().is_variable() || argument.op() == Op::FunctionParameter;
    match StorageClass::from_u32(declared.word(2))? {
        _ if !is_fixed_pointer(declared) => None,
        StorageClass::UniformConstant => None,
        StorageClass::Function
        | StorageClass::Private
        | StorageClass::Workgroup
        | StorageClass::AtomicCounter
        | StorageClass::TileImageEXT
        | StorageClass::ShaderRecordBufferKHR => {
            (!is_whole).then(|| "is not a whole variable or parameter".to_owned())
        }
        _ => Some(format!("points into {} storage", class_name(declared))),
    }
}

fn argument_fault(call: Instruction<'_>, word: usize) -> Option<Diagnostic> {
    let argument = call.operand_definition(word)?;
    let obstacle = argument_obstacle(argument)?;
    let kind = if call.defined_callee().is_some() { "" } else { "the imported function " };
    let (argument, callee) = (argument.id(2), call.id(3));
    let message = format!("{argument} {obstacle}, so it cannot be passed to {kind}{callee}");
    Some(fault("pointer-argument", call, message))
}

fn variable_fault(variable: Instruction<'_>, held: &IdMap<Pointer>) -> Option<Diagnostic> {
    let pointer = held.get(variable.pointee()?.id(1))?;
    let reason = match (pointer, StorageClass::from_u32(variable.word(3))) {
        (Pointer::Fixed, _) => "of this storage class, with the module's capabilities",
        (_, Some(StorageClass::Function | StorageClass::Private)) => return None,
        _ => "outside Function and Private storage",
    };
    Some(fault("pointer-variable", variable, format!("a variable cannot hold a pointer {reason}")))
}

fn never_gives_pointer(op: Op) -> bool {
    matches!(
        op,
        Op::InBoundsPtrAccessChain | Op::CompositeExtract | Op::Bitcast | Op::ConvertUToPtr
    )
}

/// Phis have a rule of their own.
fn gives_only_variable_pointer(op: Op) -> bool {
    matches!(op, Op::Select | Op::Function | Op::PtrAccessChain | Op::Load | Op::ConstantNull)
}

fn result_fault(found: Instruction<'_>) -> Option<Diagnostic> {
    let op = found.op();
    let has_rule = never_gives_pointer(op) || gives_only_variable_pointer(op);
    let declared = has_rule.then(|| found.type_definition())??;
    let what = if never_gives_pointer(op) && declared.is_logical_pointer() {
        "a logical pointer"
    } else if is_fixed_pointer(declared) || (op == Op::Select && declared.is_handle()) {
        declared.phi_obstacle()?
    } else {
        return None;
    };
    let code = if is_offset_chain(op) { "pointer-offset" } else { "pointer-result" };
    Some(fault(code, found, format!("an {op} cannot give {what}")))
}

fn operand_fault(found: Instruction<'_>) -> Option<Diagnostic> {
    let op = found.op();
    let type_at = |word| found.operand_definition(word)?.type_definition();
    let is_undefined = |word| {
        found.operand_definition(word).is_some_and(|pointer| pointer.op() == Op::Undef)
            && type_at(word).is_some_and(Instruction::is_logical_pointer)
    };
    let what = match op {
        Op::Load if is_undefined(3) => "an undefined pointer",
        Op::Store if is_undefined(1) => "an undefined pointer",
        _ if is_comparison(op) => {
            type_at(3).filter(|&one| is_fixed_pointer(one))?.phi_obstacle()?
        }
        Op::CompositeConstruct | Op::CompositeInsert | Op::Bitcast | Op::ConvertPtrToU => {
            let end = if op == Op::CompositeInsert { 4 } else { found.words().len() };
            (3..end).filter_map(type_at).find(|one| one.is_logical_pointer())?;
            "a logical pointer"
        }
        _ => return None,
    };
    Some(fault("pointer-operand", found, format!("an {op} cannot take {what}")))
}
