//! Spells a program.

mod expressions;
mod helpers;
mod literals;
mod minifying;
mod statements;

use std::collections::BTreeMap;
use std::fmt::Write;

use rustc_hash::FxHashMap;
use spvkit_core::interrupt;

use crate::names::Scope;
use crate::tree::{
    EntryPoint, Expr, Function, Global, Helper, Kind, Program, Role, SUBGROUPS, Space, Stage,
    each_expression,
};
use crate::types::{Definition, Length, Scalar, Ty};

/// Vulkan allows derivatives in any control flow.
const ALLOW_DIVERGENT_DERIVATIVES: &str = "diagnostic(off, derivative_uniformity);\n";
/// It allows subgroup operations there too.
const ALLOW_DIVERGENT_SUBGROUPS: &str = "diagnostic(off, subgroup_uniformity);\n";

/// What is used, and its name at module scope.
#[derive(Default)]
struct Names {
    globals: BTreeMap<usize, String>,
    functions: BTreeMap<usize, String>,
    /// For each struct, also the names of its members.
    structs: BTreeMap<usize, (String, Vec<String>)>,
    helpers: BTreeMap<(Helper, Ty), String>,
    /// The workgroup variable of `Helper::WorkgroupAny`.
    vote: String,
}

struct Printer<'a> {
    program: &'a Program,
    names: &'a Names,
    /// The function that is being written, with the names of its locals so far.
    function: Option<&'a Function>,
    locals: Vec<String>,
    scope: Scope<'a>,
    text: String,
    depth: usize,
    line: Option<u32>,
}

pub fn print(program: &Program, minify: bool) -> String {
    let mut scope =
        Scope::module(program.entry_points.iter().map(|entry| entry.name.clone()), minify);
    let mut finder = Finder {
        program,
        scope: &mut scope,
        names: Names::default(),
        minify,
        takes_derivatives: false,
    };
    finder.find_all();
    let Finder { names, takes_derivatives, .. } = finder;
    let mut text = String::new();
    program.extensions.iter().for_each(|extension| _ = writeln!(text, "enable {extension};"));
    if program.extensions.contains(&SUBGROUPS) {
        text += ALLOW_DIVERGENT_SUBGROUPS;
    }
    if takes_derivatives {
        text += ALLOW_DIVERGENT_DERIVATIVES;
    }
    let (locals, inner) = (Vec::new(), scope.inner());
    let mut printer = Printer {
        program,
        names: &names,
        function: None,
        locals,
        scope: inner,
        text,
        depth: 0,
        line: None,
    };
    printer.structs();
    printer.globals();
    printer.helpers();
    let entries: FxHashMap<_, _> =
        program.entry_points.iter().map(|entry| (entry.function, entry)).collect();
    let (entry_points, callees): (Vec<_>, Vec<_>) =
        names.functions.iter().partition(|(at, _)| entries.contains_key(at));
    for (position, name) in callees.into_iter().chain(entry_points) {
        interrupt::poll();
        printer.scope = scope.inner();
        printer.function(&program.functions[*position], name, entries.get(position).copied());
    }
    if minify { minifying::without_spaces(&printer.text) } else { printer.text }
}

/// Finds what the entry points use, and names it.
struct Finder<'a, 'outer> {
    program: &'a Program,
    scope: &'a mut Scope<'outer>,
    names: Names,
    minify: bool,
    takes_derivatives: bool,
}

impl Finder<'_, '_> {
    fn find_all(&mut self) {
        let program = self.program;
        for entry in &program.entry_points {
            self.names.functions.insert(entry.function, entry.name.clone());
        }
        // The host may set an override that nothing reads.
        let overrides =
            (0..program.globals.len()).filter(|&at| program.globals[at].space == Space::Override);
        overrides.for_each(|global| self.global(global));
        let is_reached =
            program.reached_from(program.entry_points.iter().map(|entry| entry.function));
        for (position, function) in
            program.functions.iter().enumerate().filter(|(at, _)| is_reached[*at])
        {
            let name = function.name.as_deref();
            self.names
                .functions
                .entry(position)
                .or_insert_with(|| self.scope.add(name, "function"));
            self.ty(function.result);
            function
                .parameters
                .iter()
                .for_each(|&parameter| self.ty(function.locals[parameter].ty));
            each_expression(&function.body, &mut |part| self.part(part));
        }
    }

    fn part(&mut self, part: &Expr) {
        self.takes_derivatives |= part.takes_derivatives();
        match part.kind {
            Kind::Global(global) => self.global(global),
            Kind::Helper(helper) if !self.names.helpers.contains_key(&(helper, part.ty)) => {
                let name = self.scope.add(Some(&helpers::name(helper, part.ty)), "helper");
                self.names.helpers.insert((helper, part.ty), name);
                if helper == Helper::WorkgroupAny {
                    self.names.vote = self.scope.add(Some("vote"), "vote");
                }
            }
            _ => {}
        }
        self.ty(part.ty);
    }

    fn global(&mut self, position: usize) {
        if !self.names.globals.contains_key(&position) {
            let Global { name, ty, space, initializer, .. } = &self.program.globals[position];
            self.ty(*ty);
            let fallback = match space {
                Space::Const | Space::Computed | Space::Override => "constant",
                Space::Uniform | Space::Storage { .. } => "buffer",
                Space::Handle { .. } => "handle",
                Space::Private | Space::Workgroup => "global",
            };
            self.names.globals.insert(position, self.scope.add(name.as_deref(), fallback));
            initializer.iter().for_each(|value| value.each(&mut |part| self.part(part)));
        }
    }

    fn ty(&mut self, ty: Ty) {
        let (Ty::Defined(position), Some(definition)) = (ty, self.program.types.get(ty)) else {
            return;
        };
        match definition {
            Definition::Array { element, .. } => self.ty(*element),
            Definition::Struct { name, members } if !self.names.structs.contains_key(&position) => {
                members.iter().for_each(|member| self.ty(member.ty));
                let mut inner = Scope::members(self.minify);
                let members =
                    members.iter().map(|member| inner.add(member.name.as_deref(), "m")).collect();
                self.names
                    .structs
                    .insert(position, (self.scope.add(name.as_deref(), "Struct"), members));
            }
            _ => {}
        }
    }
}

impl<'a> Printer<'a> {
    fn paragraph(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    fn structs(&mut self) {
        for (&position, (name, member_names)) in &self.names.structs {
            let Some(Definition::Struct { members, .. }) =
                self.program.types.get(Ty::Defined(position))
            else {
                continue;
            };
            self.paragraph();
            _ = writeln!(self.text, "struct {name} {{");
            for (member, name) in members.iter().zip(member_names) {
                let ty = self.spelled(member.ty);
                _ = writeln!(self.text, "  {}{name}: {ty},", member.attributes);
            }
            self.text += "}\n";
        }
    }

    fn globals(&mut self) {
        for (count, (&position, name)) in self.names.globals.iter().enumerate() {
            if count == 0 {
                self.paragraph();
            }
            let Global { ty, space, attributes, initializer, .. } = &self.program.globals[position];
            let keyword = match space {
                Space::Const => "const",
                Space::Computed => "fn",
                Space::Override => "override",
                Space::Private => "var<private>",
                Space::Workgroup => "var<workgroup>",
                Space::Uniform => "var<uniform>",
                Space::Storage { is_writable: true } => "var<storage, read_write>",
                Space::Storage { is_writable: false } => "var<storage, read>",
                Space::Handle { .. } => "var",
            };
            let ty = self.spelled(*ty);
            _ = write!(self.text, "{attributes}{keyword} {name}");
            _ = match (space, initializer) {
                (Space::Computed, _) => write!(self.text, "() -> {ty} {{ return "),
                (Space::Const, _) => write!(self.text, " = "),
                (_, Some(_)) => write!(self.text, ": {ty} = "),
                (_, None) => write!(self.text, ": {ty}"),
            };
            initializer.iter().for_each(|value| self.expression(value));
            self.text += if *space == Space::Computed { "; }\n" } else { ";\n" };
        }
    }

    fn helpers(&mut self) {
        for (&(helper, ty), name) in &self.names.helpers {
            self.paragraph();
            self.text +=
                &helpers::definition(helper, ty, &self.spelled(ty), name, &self.names.vote);
        }
    }

    fn stage(&mut self, stage: &Stage) {
        let size = match stage {
            Stage::Vertex => return self.text += "@vertex\n",
            Stage::Fragment => return self.text += "@fragment\n",
            Stage::Compute(size) => size,
        };
        self.text += "@compute @workgroup_size(";
        let last = size.iter().rposition(|length| length.kind != Kind::Literal(1)).unwrap_or(0);
        for (axis, length) in size[..=last].iter().enumerate() {
            self.text += if axis > 0 { ", " } else { "" };
            match length.kind {
                Kind::Literal(length) => _ = write!(self.text, "{length}"),
                _ => self.expression(length),
            }
        }
        self.text += ")\n";
    }

    fn function(&mut self, function: &'a Function, name: &str, entry: Option<&EntryPoint>) {
        (self.function, self.locals, self.line) =
            (Some(function), vec![String::new(); function.locals.len()], None);
        self.paragraph();
        entry.iter().for_each(|entry| self.stage(&entry.stage));
        let mut parameters = Vec::new();
        for &parameter in &function.parameters {
            let (name, local) = (self.declare(parameter), &function.locals[parameter]);
            let ty = self.spelled(local.ty);
            parameters.push(match &local.role {
                Role::Input { attributes, .. } => format!("{attributes}{name}: {ty}"),
                Role::PointerParameter => format!("{name}: ptr<function, {ty}>"),
                _ => format!("{name}: {ty}"),
            });
        }
        _ = match parameters.len() {
            2.. if entry.is_some() => {
                write!(self.text, "fn {name}(\n  {},\n) ", parameters.join(",\n  "))
            }
            _ => write!(self.text, "fn {name}({}) ", parameters.join(", ")),
        };
        if function.result != Ty::Void {
            let (attributes, ty) =
                (entry.map_or("", |one| &one.result_attributes), self.spelled(function.result));
            _ = write!(self.text, "-> {attributes}{ty} ");
        }
        self.block(&function.body);
        self.text.push('\n');
    }

    fn declare(&mut self, local: usize) -> String {
        let wanted = self.function.and_then(|function| function.locals[local].name.as_deref());
        self.locals[local] = self.scope.add(wanted, "v");
        self.locals[local].clone()
    }

    fn spelled(&self, ty: Ty) -> String {
        match (ty, self.program.types.get(ty)) {
            (_, Some(Definition::Array { element, length: Length::Fixed(length) })) => {
                format!("array<{}, {length}>", self.spelled(*element))
            }
            (_, Some(Definition::Array { element, length: Length::Override(global) })) => {
                format!("array<{}, {}>", self.spelled(*element), self.names.globals[global])
            }
            (_, Some(Definition::Array { element, .. })) => {
                format!("array<{}>", self.spelled(*element))
            }
            (_, Some(Definition::Handle(spelling))) => spelling.clone(),
            (Ty::Defined(position), _) => {
                self.names.structs.get(&position).map(|one| one.0.clone()).unwrap_or_default()
            }
            _ => predeclared(ty),
        }
    }
}

/// The spelling of a type that is not `Ty::Defined`.
fn predeclared(ty: Ty) -> String {
    let spellings = |scalar| match scalar {
        Scalar::Bool => ("bool", "<bool>"),
        Scalar::I32 => ("i32", "i"),
        Scalar::U32 => ("u32", "u"),
        Scalar::F32 => ("f32", "f"),
        Scalar::F16 => ("f16", "h"),
    };
    match ty {
        Ty::Scalar(scalar) => spellings(scalar).0.to_owned(),
        Ty::Vector(scalar, count) => format!("vec{count}{}", spellings(scalar).1),
        Ty::Matrix(scalar, columns, rows) => format!("mat{columns}x{rows}{}", spellings(scalar).1),
        Ty::Atomic(scalar) => format!("atomic<{}>", spellings(scalar).0),
        Ty::Void | Ty::Defined(_) => "value".to_owned(),
    }
}
