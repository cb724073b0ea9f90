//! Cuts long expressions into `let` statements.
//!
//! naga writes a value inline unless it has several uses, and an element of a value always. A long
//! chain then nests too deeply for WGSL, and one that goes through elements doubles at each step.

use naga::{Expression, Function, Handle};

/// The most operations in one written expression, give or take its last.
const LONGEST: usize = 32;

pub fn shorten_expressions(function: &mut Function) {
    let mut lengths = Vec::with_capacity(function.expressions.len());
    for (handle, expression) in function.expressions.iter() {
        let inlined = operands(expression).into_iter().map(|operand| lengths[operand.index()]);
        let mut length = inlined.fold(1, usize::saturating_add);
        // An access can be a pointer or a handle, which is best left where it is used.
        let is_access =
            matches!(expression, Expression::Access { .. } | Expression::AccessIndex { .. });
        if length > LONGEST && !is_access {
            function.named_expressions.insert(handle, "part".to_owned());
            length = 1;
        }
        lengths.push(length);
    }
}

/// Loads, samples, derivatives and results of calls always get a statement, so they have none.
fn operands(expression: &Expression) -> Vec<Handle<Expression>> {
    match *expression {
        Expression::Compose { ref components, .. } => components.clone(),
        Expression::AccessIndex { base: operand, .. }
        | Expression::Splat { value: operand, .. }
        | Expression::Swizzle { vector: operand, .. }
        | Expression::Unary { expr: operand, .. }
        | Expression::As { expr: operand, .. }
        | Expression::Relational { argument: operand, .. } => vec![operand],
        Expression::Access { base, index } => vec![base, index],
        Expression::Binary { left, right, .. } => vec![left, right],
        Expression::Select { condition, accept, reject } => vec![condition, accept, reject],
        Expression::Math { arg, arg1, arg2, arg3, .. } => {
            [Some(arg), arg1, arg2, arg3].into_iter().flatten().collect()
        }
        _ => Vec::new(),
    }
}
