//! Compare-exchange. WGSL's may fail for no reason, and wgpu cannot use its result from SPIR-V.

use spvkit_core::Diagnostic;
use spvkit_core::grammar::Op;
use spvkit_core::ir::Module;

use crate::blame::refusal;

const CALL: &str = " = atomicCompareExchangeWeak(";

/// naga's front end never emits the expression for the result, so wgpu aborts on any use of it.
pub fn refuse_used_results(module: &Module) -> Result<(), Diagnostic> {
    if !module.summary().has_opcode(Op::AtomicCompareExchange) {
        return Ok(());
    }
    let mut used = None;
    for user in module.instructions().filter(|user| user.parent().is_some()) {
        user.each_use_word(|word| {
            let operand = user.operand_definition(word);
            used = used.or(operand.filter(|operand| operand.op() == Op::AtomicCompareExchange));
        });
    }
    let message = "wgpu can use the result of a compare-exchange from WGSL, but not from SPIR-V";
    used.map_or(Ok(()), |exchange| {
        Err(refusal("webgpu-wgsl-only", Some(exchange.slot()), message.to_owned())
            .with_hint("use --emit wgsl, or set the option wgsl_only"))
    })
}

/// Repeats each one until it succeeds or sees another value. naga writes a call as a `let` on a
/// line of its own, with arguments that read no memory.
pub fn retry_spurious_failures(text: String) -> String {
    if !text.contains(CALL) {
        return text;
    }
    text.lines().map(|line| with_retry(line).unwrap_or_else(|| format!("{line}\n"))).collect()
}

fn with_retry(line: &str) -> Option<String> {
    let (start, arguments) = line.split_once(CALL)?;
    let (indent, name) = start.split_once("let ")?;
    let expected = second_argument(arguments)?;
    let assignment = format!("{name}{CALL}{arguments}");
    Some(format!(
        "{indent}var {assignment}\n\
         {indent}while !{name}.exchanged && {name}.old_value == {expected} {{\n\
         {indent}    {assignment}\n\
         {indent}}}\n"
    ))
}

/// Every operator is in parentheses, so outside them `<` and `>` enclose a type's parameters.
fn second_argument(arguments: &str) -> Option<&str> {
    let (mut brackets, mut angles) = (0, 0);
    let mut parts = arguments.split(|character| {
        match character {
            '(' | '[' => brackets += 1,
            ')' | ']' => brackets -= 1,
            '<' if brackets == 0 => angles += 1,
            '>' if brackets == 0 => angles -= 1,
            _ => {}
        }
        character == ',' && brackets == 0 && angles == 0
    });
    parts.nth(1).map(str::trim)
}
