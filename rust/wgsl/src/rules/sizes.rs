//! Chromium compiles a module with a very large value, and then fails to make its pipeline.

use spvkit_core::Diagnostic;

use crate::tree::{Expr, Kind, Program, Space, Statement, each_statement};
use crate::types::{Definition, Length, Scalar, Ty};

const MOST_BYTES: u64 = 65_536;

pub fn refuse_large_values(program: &Program) -> Result<(), Diagnostic> {
    let mut layouts = Vec::new();
    for definition in &program.types.definitions {
        layouts.push(of_definition(definition, &layouts));
    }
    if layouts.iter().all(|layout| layout.size <= MOST_BYTES) {
        return Ok(());
    }
    let is_invocations_own = |part: &Expr| match part.kind {
        Kind::Global(global) => {
            matches!(program.globals[global].space, Space::Private | Space::Const | Space::Computed)
        }
        kind => matches!(kind, Kind::Local(_) | Kind::Construct | Kind::Call(_)),
    };
    for function in &program.functions {
        let mut largest = 0;
        let mut note = |value: &Expr| largest = largest.max(of_type(value.ty, &layouts).size);
        each_statement(&function.body, &mut |stmt| {
            if let Statement::Assign(_, value) = &stmt.kind {
                note(value);
            }
            for expression in stmt.expressions() {
                expression.each(&mut |part| {
                    if is_invocations_own(part) {
                        note(part);
                    }
                });
            }
        });
        if largest > MOST_BYTES {
            let message = format!(
                "this function uses a variable or a value of {largest} bytes, \
                and browsers allow {MOST_BYTES}"
            );
            return Err(Diagnostic::new("limit", function.source, message)
                .with_hint("keep the data in a storage buffer, and access it part by part"));
        }
    }
    Ok(())
}

/// Of a WGSL type, which need not be one of the module's.
#[derive(Clone, Copy)]
struct Layout {
    size: u64,
    alignment: u64,
}

impl Layout {
    fn padded(size: u64, alignment: u64) -> Layout {
        Layout { size: size.min(u32::MAX.into()).next_multiple_of(alignment), alignment }
    }

    fn repeated(self, count: u64) -> Layout {
        let stride = self.size.next_multiple_of(self.alignment);
        Layout::padded(stride.saturating_mul(count), self.alignment)
    }
}

fn of_type(ty: Ty, defined: &[Layout]) -> Layout {
    let width = if ty.scalar() == Some(Scalar::F16) { 2 } else { 4 };
    match ty {
        Ty::Defined(position) => defined[position],
        Ty::Matrix(scalar, columns, rows) => {
            of_type(Ty::Vector(scalar, rows), defined).repeated(columns.into())
        }
        _ => {
            let count = u64::from(ty.count());
            Layout { size: width * count, alignment: width * count.next_power_of_two() }
        }
    }
}

/// The types in a definition were defined before it.
fn of_definition(definition: &Definition, defined: &[Layout]) -> Layout {
    let empty = Layout { size: 0, alignment: 1 };
    match definition {
        Definition::Array { element, length } => {
            let count = if let Length::Fixed(count) = *length { count } else { 0 };
            of_type(*element, defined).repeated(count.into())
        }
        Definition::Struct { members, .. } => {
            let members = members.iter().map(|member| of_type(member.ty, defined));
            let whole = members.fold(empty, |so_far, member| Layout {
                size: so_far.size.next_multiple_of(member.alignment) + member.size,
                alignment: so_far.alignment.max(member.alignment),
            });
            Layout::padded(whole.size, whole.alignment)
        }
        Definition::Handle(_) => empty,
    }
}
