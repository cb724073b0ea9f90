//! wgpu cannot use the result of a compare-exchange from SPIR-V.

use spvkit_core::Diagnostic;
use spvkit_core::grammar::Op;
use spvkit_core::ir::Module;

use crate::blame::refusal;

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
