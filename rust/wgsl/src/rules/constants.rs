//! WGSL evaluates what it can while it compiles, or while it makes a pipeline. An overflow, a zero
//! divisor or an index out of bounds is then an error, even in code that never runs. SPIR-V only
//! leaves the value undefined, so such an operand goes through a function, which WGSL cannot see into.

use crate::tree::{Expr, Function, Global, Kind, Space, Stmt};
use crate::types::{Scalar, Ty, Types};

/// When a value is known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Compilation,
    Pipeline,
    Run,
}

pub fn defer_what_could_fail(function: &mut Function, globals: &[Global], types: &Types) {
    let mut visit =
        |stmt: &mut Stmt| stmt.expressions_mut().for_each(|one| _ = defer(one, globals, types));
    function.body.iter_mut().for_each(|stmt| stmt.each_mut(&mut visit));
}

fn defer(expression: &mut Expr, globals: &[Global], types: &Types) -> Phase {
    let phases: Vec<Phase> =
        expression.args.iter_mut().map(|arg| defer(arg, globals, types)).collect();
    let latest = phases.iter().copied().max().unwrap_or(Phase::Compilation);
    match expression.kind {
        Kind::Global(global) if globals[global].space == Space::Const => return Phase::Compilation,
        Kind::Global(global) if globals[global].space == Space::Override => return Phase::Pipeline,
        Kind::Global(_) | Kind::Local(_) | Kind::Call(_) | Kind::Helper(_) => return Phase::Run,
        _ => {}
    }
    let restricted = restricted_operands(expression);
    let are_early =
        restricted.iter().all(|&at| phases.get(at).is_some_and(|&phase| phase < Phase::Run));
    let culprit = match restricted.first() {
        Some(&first) if are_early && are_in_range(expression, types) != Some(true) => first,
        _ if expression.is_subgroup_operation() => return Phase::Run,
        _ if latest < Phase::Run && !phases.is_empty() && !never_fails(expression, latest) => 0,
        _ => return latest,
    };
    expression.args[culprit] = expression.args[culprit].take().at_run_time();
    Phase::Run
}

/// The operands that WGSL checks if they are constant, whatever the others are.
fn restricted_operands(expression: &Expr) -> &'static [usize] {
    match expression.kind {
        Kind::Binary("/" | "%") if expression.ty.is_integer() => &[1],
        Kind::Binary("<<" | ">>") | Kind::Index | Kind::Builtin("ldexp") => &[1],
        Kind::Builtin(name) if name.starts_with("subgroupShuffle") => &[1],
        Kind::Builtin("smoothstep") => &[0, 1],
        Kind::Builtin("clamp" | "extractBits") => &[1, 2],
        Kind::Builtin("insertBits") => &[2, 3],
        _ => &[],
    }
}

/// `None` if they are not literals.
fn are_in_range(expression: &Expr, types: &Types) -> Option<bool> {
    let operands =
        restricted_operands(expression).iter().map(|&at| numbers(expression.args.get(at)?));
    let operands: Vec<Vec<f64>> = operands.collect::<Option<_>>()?;
    let pairs = operands.first()?.iter().copied().zip(operands.last()?.iter().copied());
    let is_half = expression.ty.scalar() == Some(Scalar::F16);
    let is_in_range = |(first, last): (f64, f64)| match expression.kind {
        Kind::Binary("/" | "%") => first != 0.0,
        Kind::Binary(_) => first < 32.0,
        Kind::Index => {
            first >= 0.0
                && types.least_length(expression.args[0].ty).is_none_or(|end| first < end.into())
        }
        Kind::Builtin("ldexp") => first.abs() <= if is_half { 14.0 } else { 126.0 },
        Kind::Builtin(name) if name.starts_with("subgroupShuffle") => first < 128.0,
        Kind::Builtin("smoothstep") => first < last,
        Kind::Builtin("clamp") => first <= last,
        _ => first + last <= 32.0,
    };
    Some({ pairs }.all(is_in_range))
}

/// The value of each component of a literal scalar or vector.
fn numbers(value: &Expr) -> Option<Vec<f64>> {
    match (value.kind, value.ty) {
        (Kind::Literal(bits), Ty::Scalar(scalar)) => Some(vec![scalar.value_of(bits)]),
        (Kind::Construct, Ty::Vector(scalar, count))
            if value.args.iter().all(|one| one.ty.scalar() == Some(scalar)) =>
        {
            let mut parts = value.args.iter().map(numbers).collect::<Option<Vec<_>>>()?.concat();
            parts.resize(count.into(), parts.first().copied().unwrap_or(0.0));
            Some(parts)
        }
        _ => None,
    }
}

/// Whether both Chromium and wgpu compute it early as the device would, whatever the operands.
fn never_fails(expression: &Expr, phase: Phase) -> bool {
    let is_scalar = matches!(expression.ty, Ty::Scalar(_));
    // A literal without a suffix has no fixed width, and so does not wrap.
    let wraps = is_scalar && phase == Phase::Pipeline && expression.ty.is_integer();
    match expression.kind {
        Kind::Member(_) | Kind::Swizzle(_) | Kind::Index => phase == Phase::Compilation,
        Kind::Construct => match (&expression.args[..], expression.ty.scalar()) {
            ([only], Some(scalar)) if only.ty.scalar() != Some(scalar) => {
                is_scalar
                    && phase == Phase::Pipeline
                    && only.ty.is_integer()
                    && scalar != Scalar::F16
            }
            _ => true,
        },
        Kind::Unary("!") | Kind::Binary("==" | "!=" | "<" | "<=" | ">" | ">=" | "&&" | "||") => {
            is_scalar
        }
        Kind::Builtin("select") => is_scalar,
        Kind::Unary("~") | Kind::Binary("+" | "-" | "*" | "&" | "|" | "^") => wraps,
        Kind::Binary("/" | "%" | ">>") => wraps && expression.ty == Ty::U32,
        _ => false,
    }
}
