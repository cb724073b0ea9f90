//! Turns rspirv's grammar into dense static tables, so that nothing is built or searched at run
//! time. `khronos.tsv` adds the spellings, enumerants and newest opcodes that rspirv lacks.

mod khronos;
mod requirements;

use std::fmt::{Result, Write};

use khronos::{Khronos, Kind, Spelling};
use rspirv::grammar::{self, LogicalOperand, OperandQuantifier};

const EXTENDED_SETS: &[&str] = &[
    "GLSL.std.450",
    "OpenCL.std",
    "Arm.MotionEngine.100",
    "DebugInfo",
    "NonSemantic.ClspvReflection",
    "NonSemantic.DebugBreak",
    "NonSemantic.DebugPrintf",
    "NonSemantic.Shader.DebugInfo.100",
    "NonSemantic.VkspReflection",
    "OpenCL.DebugInfo.100",
    "SPV_AMD_gcn_shader",
    "SPV_AMD_shader_ballot",
    "SPV_AMD_shader_explicit_vertex_parameter",
    "SPV_AMD_shader_trinary_minmax",
    "TOSA.001000.1",
];

/// Instructions newer than rspirv, by set and in order. All their operands are ids.
const NEWER_NON_SEMANTIC: &[(&str, u32, &str)] = &[
    ("NonSemantic.Shader.DebugInfo.100", 109, "DebugTypeVectorIdEXT"),
    ("NonSemantic.Shader.DebugInfo.100", 110, "DebugTypeCooperativeMatrixKHR"),
];

/// An operand, under the grammar's name for its kind.
#[derive(Clone)]
struct Operand {
    kind: String,
    repeat: &'static str,
}

impl From<&LogicalOperand> for Operand {
    fn from(operand: &LogicalOperand) -> Self {
        Operand {
            // An extended set's own kinds print as `Set(Kind)`.
            kind: format!("{:?}", operand.kind).replace(['(', ')'], ""),
            repeat: match operand.quantifier {
                OperandQuantifier::One => "Once",
                OperandQuantifier::ZeroOrOne => "Optional",
                OperandQuantifier::ZeroOrMore => "Many",
            },
        }
    }
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build");
    let khronos = khronos::read();
    let mut out = String::new();
    write_opcodes(&mut out, &khronos)?;
    write_kinds(&mut out, &khronos.kinds)?;
    write_extended_sets(&mut out)?;
    requirements::write(&mut out, &khronos.kinds)?;
    writeln!(out, "static GENERATORS: &[(u16, &str)] = &{:?};", khronos.generators)?;
    let path = std::path::Path::new(&std::env::var("OUT_DIR")?).join("tables.rs");
    Ok(std::fs::write(path, out)?)
}

fn all_opcodes(khronos: &Khronos) -> Vec<(String, u32, Vec<Operand>)> {
    let from_rspirv = grammar::INSTRUCTION_TABLE.iter().map(|entry| {
        let operands = entry.operands.iter().map(Operand::from).collect();
        (format!("Op{}", entry.opname), entry.opcode as u32, operands)
    });
    let newer = khronos.opcodes.iter().cloned();
    let newer = newer.map(|(name, number, operands)| (name.to_owned(), number, operands));
    let mut opcodes: Vec<_> = newer.chain(from_rspirv).collect();
    opcodes.sort_by_key(|&(_, number, _)| number);
    opcodes.dedup_by_key(|&mut (_, number, _)| number);
    opcodes
}

fn write_opcodes(out: &mut String, khronos: &Khronos) -> Result {
    let opcodes = all_opcodes(khronos);
    writeln!(out, "#[allow(non_upper_case_globals)] impl Op {{")?;
    for (name, number, _) in &opcodes {
        writeln!(out, "pub const {}: Op = Op({number});", &name[2..])?;
    }
    writeln!(out, "}}\npub const OPCODE_COUNT: usize = {};", opcodes.len())?;

    writeln!(out, "static OPCODES: [OpcodeInfo; OPCODE_COUNT] = [")?;
    for (name, number, operands) in &opcodes {
        let known = khronos.spellings.iter().find(|spelling| spelling.name == name);
        writeln!(
            out,
            "OpcodeInfo {{ op: Op({number}), name: {name:?}, {}, operands: {} }},",
            spelling_fields(&known.cloned().unwrap_or_default()),
            operand_list(operands),
        )?;
    }

    let size = opcodes.last().map_or(0, |&(_, number, _)| number + 1);
    writeln!(out, "];\nstatic SHAPES: [Shape; {size}] = [")?;
    for number in 0..size {
        match opcodes.binary_search_by_key(&number, |&(_, number, _)| number) {
            Ok(index) => writeln!(out, "{},", shape(index, &opcodes[index], &khronos.kinds))?,
            Err(_) => writeln!(out, "Shape::UNKNOWN,")?,
        }
    }
    writeln!(out, "];")
}

/// Describes the word counts at which every operand is one word whose meaning is fixed.
fn shape(
    index: usize,
    (name, _, operands): &(String, u32, Vec<Operand>),
    kinds: &[Kind],
) -> String {
    let is_id = |operand: &Operand| operand.kind.starts_with("Id");
    let is_plain = |operand: &Operand| {
        let no_parameters = |kind: &Kind| kind.enumerants.iter().all(|e| e.parameters.is_empty());
        is_id(operand)
            || operand.kind == "LiteralInteger"
            || kinds.iter().any(|kind| kind.name == operand.kind && no_parameters(kind))
    };
    let min_words = 1 + operands.iter().filter(|operand| operand.repeat == "Once").count();
    let mut plain_words = 1;
    let mut id_words = 0u32;
    for operand in operands.iter().take_while(|operand| is_plain(operand)) {
        if operand.repeat == "Many" {
            id_words |= if is_id(operand) { u32::MAX << plain_words } else { 0 };
            plain_words = u32::BITS;
            break;
        }
        id_words |= u32::from(is_id(operand)) << plain_words;
        plain_words += 1;
    }
    let position = |kind| operands.iter().position(|o| o.kind == kind).map_or(0, |at| at + 1);
    format!(
        "Shape {{ index: {index}, min_words: {min_words}, plain_words: {plain_words}, \
         result_word: {}, has_type: {}, is_type: {}, id_words: {id_words} }}",
        position("IdResult"),
        position("IdResultType") == 1,
        position("IdResult") == 1 && name.starts_with("OpType"),
    )
}

fn write_kinds(out: &mut String, kinds: &[Kind]) -> Result {
    writeln!(out, "#[allow(non_upper_case_globals)] impl EnumKind {{")?;
    for (index, kind) in kinds.iter().enumerate() {
        writeln!(out, "pub const {}: EnumKind = EnumKind({index});", kind.name)?;
    }
    writeln!(out, "}}\nstatic ENUMS: [EnumInfo; {}] = [", kinds.len())?;
    for kind in kinds {
        let Kind { name, is_mask, enumerants } = kind;
        writeln!(out, "EnumInfo {{ name: {name:?}, is_mask: {is_mask}, enumerants: &[")?;
        for enumerant in enumerants {
            let implied = |other: &&khronos::Enumerant| {
                let Spelling { name, aliases, .. } = &other.spelling;
                enumerant
                    .capabilities
                    .iter()
                    .any(|wanted| wanted == name || aliases.contains(wanted))
            };
            let implies: Vec<u32> = enumerants.iter().filter(implied).map(|e| e.value).collect();
            writeln!(
                out,
                "Enumerant {{ value: {}, name: {:?}, {}, parameters: {}, implies: &{implies:?} }},",
                enumerant.value,
                enumerant.spelling.name,
                spelling_fields(&enumerant.spelling),
                operand_list(&enumerant.parameters),
            )?;
        }
        writeln!(out, "] }},")?;
    }
    writeln!(out, "];")
}

fn write_extended_sets(out: &mut String) -> Result {
    writeln!(out, "static EXTENDED_SETS: &[ExtendedSet] = &[")?;
    for name in EXTENDED_SETS {
        let table = grammar::ext_inst_table(name).expect("rspirv has this extended set");
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|entry| u32::from(entry.opcode));
        writeln!(out, "ExtendedSet {{ name: {name:?}, instructions: &[")?;
        for entry in entries {
            let operands: Vec<_> = entry.operands.iter().map(Operand::from).collect();
            writeln!(
                out,
                "ExtendedInfo {{ number: {}, name: {:?}, operands: {} }},",
                u32::from(entry.opcode),
                entry.opname,
                operand_list(&operands),
            )?;
        }
        for (_, number, name) in NEWER_NON_SEMANTIC.iter().filter(|(set, ..)| set == name) {
            let ids = operand_list(&[Operand { kind: "IdRef".to_owned(), repeat: "Many" }]);
            writeln!(out, "ExtendedInfo {{ number: {number}, name: {name:?}, operands: {ids} }},")?;
        }
        writeln!(out, "] }},")?;
    }
    writeln!(out, "];")
}

fn spelling_fields(spelling: &Spelling) -> String {
    let Spelling { aliases, minor_version, extensions, .. } = spelling;
    format!("aliases: &{aliases:?}, minor_version: {minor_version}, extensions: &{extensions:?}")
}

fn operand_list(operands: &[Operand]) -> String {
    let entry = |Operand { kind, repeat }: &Operand| {
        format!("OperandSpec {{ kind: Kind::{}, repeat: Repeat::{repeat} }}", kind_variant(kind))
    };
    format!("&[{}]", operands.iter().map(entry).collect::<Vec<_>>().join(", "))
}

fn kind_variant(kind: &str) -> String {
    match kind {
        "IdResultType" => "ResultType",
        "IdResult" => "Result",
        "IdRef" | "IdScope" | "IdMemorySemantics" => "Id",
        "LiteralInteger" => "Integer",
        "LiteralString" => "String",
        "LiteralFloat" => "Float",
        "LiteralContextDependentNumber" => "TypedNumber",
        "LiteralExtInstInteger" => "ExtendedOpcode",
        "LiteralSpecConstantOpInteger" => "SpecOpcode",
        "PairLiteralIntegerIdRef" => "NumberIdPair",
        "PairIdRefLiteralInteger" => "IdIntegerPair",
        "PairIdRefIdRef" => "IdPair",
        enumeration => return format!("Enum(EnumKind::{enumeration})"),
    }
    .to_owned()
}
