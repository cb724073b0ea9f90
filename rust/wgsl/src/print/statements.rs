//! Spells statements, with `for`, `while`, `else if` and `+=` where they mean the same.

use std::fmt::Write;

use super::Printer;
use crate::tree::{Case, Expr, Jump, Kind, Label, Statement, Stmt};
use crate::types::Ty;

impl Printer<'_> {
    pub(super) fn block(&mut self, block: &[Stmt]) {
        self.braced(|this| this.statements(block));
    }

    fn braced(&mut self, inside: impl FnOnce(&mut Self)) {
        self.text += "{\n";
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.indent();
        self.text.push('}');
    }

    fn indent(&mut self) {
        self.text.extend(std::iter::repeat_n("  ", self.depth));
    }

    fn statements(&mut self, mut block: &[Stmt]) {
        while let Some((stmt, rest)) = block.split_first() {
            self.comment(stmt.line);
            self.indent();
            block = rest;
            if let Statement::Declare {
                value: Some(_), is_mutable: true, ends_with_next: true, ..
            } = stmt.kind
                && let Some(Statement::Loop { label, body, continuing }) =
                    rest.first().map(|next| &next.kind)
                && !continuing.is_empty()
                && has_header(*label, body, continuing)
            {
                self.write_loop(Some(stmt), *label, body, continuing);
                block = &rest[1..];
            } else {
                self.statement(stmt);
            }
            self.text.push('\n');
        }
    }

    fn comment(&mut self, line: Option<u32>) {
        let text = |line: u32| &self.program.lines[line as usize];
        let Some(new) = line.map(text).filter(|&new| Some(new) != self.line.map(text)) else {
            return;
        };
        // Any line break in a file's name would end the comment, and a change of direction would
        // show the code in another order.
        let is_plain = |char: char| {
            !char.is_control() && !matches!(char, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        };
        let comment: String =
            new.chars().map(|char| if is_plain(char) { char } else { '?' }).collect();
        self.line = line;
        self.indent();
        _ = writeln!(self.text, "// {comment}");
    }

    fn statement(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            Statement::If { condition, then, otherwise } => {
                self.text += "if ";
                self.expression(condition);
                self.text.push(' ');
                self.block(then);
                self.text += if otherwise.is_empty() { "" } else { " else " };
                match &otherwise[..] {
                    [] => {}
                    [only @ Stmt { kind: Statement::If { .. }, .. }] => self.statement(only),
                    _ => self.block(otherwise),
                }
            }
            Statement::Switch { selector, cases, .. } => {
                self.text += "switch ";
                self.expression(selector);
                self.text.push(' ');
                self.braced(|this| cases.iter().for_each(|case| this.case(case, selector.ty)));
            }
            Statement::Loop { label, body, continuing } => {
                self.write_loop(None, *label, body, continuing)
            }
            _ => {
                self.simple(stmt);
                self.text.push(';');
            }
        }
    }

    fn case(&mut self, case: &Case, ty: Ty) {
        self.indent();
        self.text += if case.values.is_empty() { "default" } else { "case " };
        for (position, &value) in case.values.iter().enumerate() {
            self.text += if position > 0 { ", " } else { "" };
            self.expression(&Expr::leaf(ty, Kind::Literal(value)));
        }
        self.text += if case.is_default && !case.values.is_empty() { ", default: " } else { ": " };
        self.block(&case.body);
        self.text.push('\n');
    }

    fn write_loop(
        &mut self,
        start: Option<&Stmt>,
        label: Label,
        body: &[Stmt],
        continuing: &[Stmt],
    ) {
        let exit = body.first().and_then(|first| first.break_condition(label));
        let Some(exit) = exit.filter(|_| has_header(label, body, continuing)) else {
            self.text += "loop ";
            return self.braced(|this| {
                this.statements(body);
                this.continuing(label, continuing);
            });
        };
        let condition = exit.clone().negated();
        if let [step] = continuing {
            self.text += "for (";
            start.into_iter().for_each(|start| self.simple(start));
            self.text += "; ";
            self.expression(&condition);
            self.text += "; ";
            self.simple(step);
            self.text += ") ";
        } else {
            self.text += "while ";
            self.expression(&condition);
            self.text.push(' ');
        }
        self.block(&body[1..]);
    }

    fn continuing(&mut self, label: Label, block: &[Stmt]) {
        let Some((last, earlier)) = block.split_last() else { return };
        self.indent();
        self.text += "continuing ";
        self.braced(|this| {
            let Some(exit) = last.break_condition(label) else { return this.statements(block) };
            this.statements(earlier);
            this.indent();
            this.text += "break if ";
            this.expression(exit);
            this.text += ";\n";
        });
        self.text.push('\n');
    }

    /// A statement with no block, without its semicolon.
    fn simple(&mut self, stmt: &Stmt) {
        let value = match &stmt.kind {
            Statement::Assign(place, value) => return self.assignment(place, value),
            Statement::Eval(value) => {
                let is_call = matches!(value.kind, Kind::Call(_)) || value.ty == Ty::Void;
                let is_atomic =
                    matches!(value.kind, Kind::Builtin(name) if name.starts_with("atomic"));
                self.text += if is_call || is_atomic { "" } else { "_ = " };
                Some(value)
            }
            Statement::Declare { local, value, is_mutable, .. } => {
                let (keyword, name) =
                    (if *is_mutable { "var" } else { "let" }, self.declare(*local));
                let ty = self.function.map_or(Ty::Void, |function| function.locals[*local].ty);
                let rest = if value.is_some() {
                    " = ".to_owned()
                } else {
                    format!(": {}", self.spelled(ty))
                };
                _ = write!(self.text, "{keyword} {name}{rest}");
                value.as_ref()
            }
            Statement::Return(value) => {
                self.text += if value.is_some() { "return " } else { "return" };
                value.as_ref()
            }
            other => {
                self.text += match other {
                    Statement::Jump(Jump::Break(_)) => "break",
                    Statement::Jump(Jump::Continue(_)) => "continue",
                    _ => "discard",
                };
                None
            }
        };
        value.into_iter().for_each(|value| self.expression(value));
    }

    fn assignment(&mut self, place: &Expr, value: &Expr) {
        match (value.kind, &value.args[..]) {
            (Kind::Binary(sign @ ("+" | "-")), [left, Expr { kind: Kind::Literal(1), .. }])
                if left == place && place.ty.is_integer() =>
            {
                self.primary(place);
                _ = write!(self.text, "{sign}{sign}");
            }
            (
                Kind::Binary(
                    operator @ ("+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "<<" | ">>"),
                ),
                [left, right],
            ) if left == place => {
                self.expression(place);
                _ = write!(self.text, " {operator}= ");
                self.expression(right);
            }
            _ => {
                self.expression(place);
                self.text += " = ";
                self.expression(value);
            }
        }
    }
}

/// Whether a loop can be written as a `while` or a `for`.
fn has_header(label: Label, body: &[Stmt], continuing: &[Stmt]) -> bool {
    body.first().is_some_and(|first| first.break_condition(label).is_some())
        && matches!(continuing, [] | [Stmt { kind: Statement::Assign(..), .. }])
}
