//! Spells expressions, with the parentheses that WGSL's grammar needs.

use std::fmt::Write;

use super::{Printer, literals};
use crate::tree::{Expr, Kind, Role, Space};
use crate::types::Ty;

/// How tightly an operator binds. WGSL gives shifts and bitwise operators no place in this order.
fn precedence(operator: &str) -> Option<u8> {
    match operator {
        "*" | "/" | "%" => Some(3),
        "+" | "-" => Some(2),
        "==" | "!=" | "<" | "<=" | ">" | ">=" => Some(1),
        "&&" | "||" => Some(0),
        _ => None,
    }
}

fn needs_parentheses(operand: &Expr, outer: &str, is_left: bool) -> bool {
    let Kind::Binary(inner) = operand.kind else { return false };
    match (precedence(inner), precedence(outer)) {
        (Some(2..), Some(_)) if precedence(inner) == precedence(outer) => !is_left,
        (Some(inner), Some(outer)) if inner != outer => inner < outer,
        _ => !(is_left && inner == outer && matches!(inner, "&&" | "||" | "&" | "|" | "^")),
    }
}

impl Printer<'_> {
    pub(super) fn expression(&mut self, value: &Expr) {
        let names = self.names;
        match (value.kind, &value.args[..]) {
            (Kind::Literal(bits), _) => literals::write(value.ty, bits, &mut self.text),
            (Kind::Local(local), _) => {
                self.text += if self.is_pointer(value) { "*" } else { "" };
                self.text += &self.locals[local];
            }
            (Kind::Global(global), _) => {
                self.text += &names.globals[&global];
                self.text +=
                    if self.program.globals[global].space == Space::Computed { "()" } else { "" };
            }
            (Kind::Member(index), [whole]) => {
                let members =
                    if let Ty::Defined(at) = whole.ty { names.structs.get(&at) } else { None };
                let name = members.and_then(|(_, members)| members.get(index as usize));
                self.member(whole, name.map_or("", String::as_str));
            }
            (Kind::Field(name), [whole]) => self.member(whole, name),
            (Kind::Swizzle(lanes), [whole]) => {
                let lanes = lanes[..value.ty.count().into()].iter();
                self.member(
                    whole,
                    &lanes.map(|&lane| ['x', 'y', 'z', 'w'][lane as usize % 4]).collect::<String>(),
                );
            }
            (Kind::Index, [whole, index]) => {
                self.primary(whole);
                self.text.push('[');
                self.expression(index);
                self.text.push(']');
            }
            (Kind::AddressOf, [place @ Expr { kind: Kind::Local(local), .. }])
                if self.is_pointer(place) =>
            {
                self.text += &self.locals[*local];
            }
            (Kind::AddressOf, [place]) => self.prefixed("&", place),
            (Kind::Unary(operator), [operand]) => self.prefixed(operator, operand),
            (Kind::Binary(operator), [left, right]) => {
                self.enclosed_if(needs_parentheses(left, operator, true), left);
                _ = write!(self.text, " {operator} ");
                self.enclosed_if(needs_parentheses(right, operator, false), right);
            }
            (Kind::Bitcast, args) => {
                self.call(&format!("bitcast<{}>", self.spelled(value.ty)), args)
            }
            (Kind::Builtin(name), args) => self.call(name, args),
            (Kind::Helper(helper), args) => self.call(&names.helpers[&(helper, value.ty)], args),
            (Kind::Call(callee), args) => self.call(&names.functions[&callee], args),
            (_, args) => self.call(&self.spelled(value.ty), args),
        }
    }

    fn is_pointer(&self, value: &Expr) -> bool {
        let (Kind::Local(local), Some(function)) = (value.kind, self.function) else {
            return false;
        };
        function.locals[local].role == Role::PointerParameter
    }

    fn member(&mut self, whole: &Expr, name: &str) {
        self.primary(whole);
        _ = write!(self.text, ".{name}");
    }

    fn prefixed(&mut self, operator: &str, operand: &Expr) {
        self.text += operator;
        self.primary(operand);
    }

    /// Writes a value so that nothing before or after it can bind to a part of it.
    pub(super) fn primary(&mut self, value: &Expr) {
        let is_compound = match value.kind {
            Kind::Literal(bits) => {
                value.ty.scalar().is_some_and(|scalar| scalar.value_of(bits) < 0.0)
            }
            Kind::Unary(_) | Kind::Binary(_) => true,
            _ => self.is_pointer(value),
        };
        self.enclosed_if(is_compound, value);
    }

    fn enclosed_if(&mut self, is_enclosed: bool, value: &Expr) {
        self.text += if is_enclosed { "(" } else { "" };
        self.expression(value);
        self.text += if is_enclosed { ")" } else { "" };
    }

    fn call(&mut self, callee: &str, args: &[Expr]) {
        _ = write!(self.text, "{callee}(");
        for (position, arg) in args.iter().enumerate() {
            self.text += if position > 0 { ", " } else { "" };
            // In `f(a < b, c > d)`, WGSL would take `<b, c>` for the arguments of a template.
            let may_open_template = matches!(arg.kind, Kind::Binary("<" | "&&" | "||"));
            self.enclosed_if(may_open_template && position + 1 < args.len(), arg);
        }
        self.text.push(')');
    }
}
