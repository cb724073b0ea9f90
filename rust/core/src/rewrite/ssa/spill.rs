//! Passes a value through a local variable, where phis would cost too much.

use spirv::StorageClass;

use super::Read;
use crate::Diagnostic;
use crate::analysis::{ENTRY, FunctionAnalyses};
use crate::grammar::Op;
use crate::ir::{Id, Instruction};
use crate::rewrite::Editor;

pub(super) fn spill(
    editor: &mut Editor<'_>,
    analyses: &FunctionAnalyses,
    type_id: Id,
    definitions: &[Id],
    reads: &[Read],
) -> Result<(), Diagnostic> {
    let Editor { module, globals, annotations, .. } = editor;
    let (cfg, class) = (&analyses.cfg, StorageClass::Function as u32);
    let pointer_type = globals.declare(module, Op::TypePointer, &[class, type_id.0])?;
    let variable = module.fresh_id()?;
    module.insert_after(
        cfg.block(ENTRY).label,
        Op::Variable,
        &[pointer_type.0, variable.0, class],
    )?;
    for &value in definitions {
        let Some(definition) = module.definition(value) else { continue };
        // Nothing may come between a block's phis.
        let rest = std::iter::successors(definition.next(), |found| found.next());
        let is_phi = |found: &Instruction<'_>| found.op() == Op::Phi;
        let prefix = rest.take_while(|it| is_phi(it) || it.op().is_line() || it.is_debug_info());
        let anchor = prefix.filter(is_phi).last().unwrap_or(definition).slot();
        module.insert_after(anchor, Op::Store, &[variable.0, value.0])?;
    }
    for read in reads {
        let loaded = module.fresh_id()?;
        module.insert_before(
            read.anchor(module, cfg),
            Op::Load,
            &[type_id.0, loaded.0, variable.0],
        )?;
        annotations.forward(module, read.value, loaded)?;
        read.redirect(module, loaded);
    }
    Ok(())
}
