//! Lists the capabilities and extensions that offer each opcode and enumerant.

use std::fmt::{Result, Write};

use rspirv::dr::Operand;
use rspirv::grammar::INSTRUCTION_TABLE;
use rspirv::spirv::{self, Capability};

use crate::khronos::Kind;

pub fn write(out: &mut String, kinds: &[Kind]) -> Result {
    writeln!(out, "pub static REQUIREMENTS: &[Requirement] = &[")?;
    for entry in INSTRUCTION_TABLE.iter() {
        write_row(out, "None", entry.opcode as u32, entry.capabilities, entry.extensions)?;
    }
    for kind in kinds {
        let name = format!("Some(EnumKind::{})", kind.name);
        for value in kind.enumerants.iter().map(|enumerant| enumerant.value) {
            let Some(operand) = operand(kind.name, value) else { continue };
            // What is listed for a capability is what it implies, not what it needs.
            let capabilities = if kind.name == "Capability" {
                Vec::new()
            } else {
                operand.required_capabilities()
            };
            write_row(out, &name, value, &capabilities, &operand.required_extensions())?;
        }
    }
    writeln!(out, "];")
}

fn write_row(
    out: &mut String,
    kind: &str,
    value: u32,
    capabilities: &[Capability],
    extensions: &[&str],
) -> Result {
    if capabilities.is_empty() && extensions.is_empty() {
        return Ok(());
    }
    let capabilities: Vec<u32> = capabilities.iter().map(|&one| one as u32).collect();
    writeln!(
        out,
        "Requirement {{ kind: {kind}, value: {value}, capabilities: &{capabilities:?}, \
         extensions: &{extensions:?} }},"
    )
}

fn operand(kind: &str, value: u32) -> Option<Operand> {
    macro_rules! by_kind {
        ($($plain:ident)*; $($mask:ident)*) => {
            match kind {
                $(stringify!($plain) => spirv::$plain::from_u32(value).map(Operand::$plain),)*
                $(stringify!($mask) => spirv::$mask::from_bits(value).map(Operand::$mask),)*
                _ => None,
            }
        };
    }
    by_kind!(
        AddressingModel BuiltIn Capability Decoration Dim ExecutionMode ExecutionModel FPEncoding
        GroupOperation ImageFormat LinkageType MemoryModel PackedVectorFormat StorageClass;
        FPFastMathMode FunctionControl ImageOperands LoopControl MemoryAccess
    )
}
