//! Groups instructions by what they do and to which types, so that Python judges each group once.

use pyo3::prelude::*;
use rustc_hash::FxHashMap;
use spvkit_core::grammar::{Kind, Op};
use spvkit_core::ir::{Instruction, NumberType};
use spvkit_core::text::opcode_named;

use crate::errors::Failure;
use crate::module::Module;
use crate::state::number;

/// A name, the result's shape, each operand's, and the instructions that are like that.
type Group = (&'static str, String, Vec<String>, Vec<u32>);

/// What decides an operand's shape: a type that is arithmetic, or else only its opcode.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shape {
    Literal,
    Untyped,
    Arithmetic(spvkit_core::ir::Slot),
    Other(Op),
}

#[pyfunction]
pub fn forms(py: Python<'_>, module: &Module, names: Vec<String>) -> PyResult<Vec<Group>> {
    let (opcodes, extended): (Vec<_>, Vec<_>) =
        names.iter().map(String::as_str).partition(|name| name.starts_with("Op"));
    let opcodes = opcodes.into_iter().map(|name| opcode_named(name).map_err(Failure::usage));
    let mut wanted = opcodes.collect::<Result<Vec<_>, _>>()?;
    wanted.extend((!extended.is_empty()).then_some(Op::ExtInst));
    module.query(py, |state| {
        let module = &state.module;
        wanted.retain(|&op| module.summary().has_opcode(op));
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let (mut groups, mut places) = (Vec::<Group>::new(), FxHashMap::default());
        for found in module.instructions().filter(|found| wanted.contains(&found.op())) {
            let Some(name) = name_of(found, &extended) else { continue };
            let place = *places.entry((name, shapes(found))).or_insert_with_key(|(_, shapes)| {
                let mut spelled = shapes.iter().map(|&shape| spell(module, shape));
                groups.push((name, spelled.next().unwrap_or_default(), spelled.collect(), vec![]));
                groups.len() - 1
            });
            groups[place].3.push(number(found.slot()));
        }
        Ok(groups)
    })
}

fn name_of(found: Instruction<'_>, extended: &[&str]) -> Option<&'static str> {
    if found.op() != Op::ExtInst {
        return found.op().info().map(|info| info.name);
    }
    let is_glsl = found.module().extended_set(found.id(3))?.name == "GLSL.std.450";
    found.extended_name().filter(|name| is_glsl && extended.contains(name))
}

/// The result's first. An extended instruction's set and number are left out.
fn shapes(found: Instruction<'_>) -> Vec<Shape> {
    let first = if found.op() == Op::ExtInst { 5 } else { 0 };
    let mut shapes = vec![shape_of(Some(found))];
    found.each_operand(|operand| match operand.kind {
        Kind::Result | Kind::ResultType => {}
        _ if operand.index < first => {}
        Kind::Id => shapes.push(shape_of(found.operand_definition(operand.index))),
        _ => shapes.push(Shape::Literal),
    });
    shapes
}

fn shape_of(value: Option<Instruction<'_>>) -> Shape {
    match value.and_then(Instruction::type_definition) {
        Some(ty) if ty.is_arithmetic() => Shape::Arithmetic(ty.slot()),
        Some(ty) => Shape::Other(ty.op()),
        None => Shape::Untyped,
    }
}

fn spell(module: &spvkit_core::ir::Module, shape: Shape) -> String {
    let mut ty = match shape {
        Shape::Literal => return "literal".to_owned(),
        Shape::Untyped => return "none".to_owned(),
        Shape::Other(op) => return op.info().map_or("", |info| info.name).replace("OpType", ""),
        Shape::Arithmetic(slot) => module.get(slot),
    };
    let mut counts = String::new();
    for container in [Op::TypeMatrix, Op::TypeVector] {
        if ty.op() == container {
            counts += &format!("x{}", ty.word(3));
            ty = ty.operand_definition(2).unwrap_or(ty);
        }
    }
    match NumberType::declared_by(ty.words()) {
        Some(NumberType::Integer { width, signed: true }) => format!("i{width}{counts}"),
        Some(NumberType::Integer { width, .. }) => format!("u{width}{counts}"),
        Some(NumberType::Float { width, .. }) => format!("f{width}{counts}"),
        None => format!("bool{counts}"),
    }
}
