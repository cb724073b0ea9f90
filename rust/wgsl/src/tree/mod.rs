//! A WGSL program before it is spelled. It has two liberties that `rules` and `simplify` take away
//! again: a jump may leave any number of constructs, and locals are not declared.

mod expression;
mod statement;

use spvkit_core::ir::{Id, Slot};

use crate::types::{Ty, Types};
pub use expression::{Expr, Helper, Kind};
pub use statement::{Block, Case, Flow, Jump, Statement, Stmt, each_expression, each_statement};

pub type LocalId = usize;
pub type GlobalId = usize;
pub type FunctionId = usize;
/// Names a loop or a switch within its function.
pub type Label = usize;

/// The extension that browsers demand for subgroups, and that wgpu rejects.
pub const SUBGROUPS: &str = "subgroups";

#[derive(Default)]
pub struct Program {
    pub types: Types,
    pub globals: Vec<Global>,
    /// Callees come before their callers, except for those that predication adds.
    pub functions: Vec<Function>,
    pub entry_points: Vec<EntryPoint>,
    pub extensions: Vec<&'static str>,
    /// The text of each `file:line` comment.
    pub lines: Vec<String>,
}

pub struct EntryPoint {
    pub name: String,
    pub function: FunctionId,
    pub stage: Stage,
    pub result_attributes: String,
    /// Those that it accesses in SPIR-V. Automatic layouts must go on having them.
    pub resources: Vec<GlobalId>,
}

pub enum Stage {
    Vertex,
    Fragment,
    /// With its workgroup size.
    Compute([Expr; 3]),
}

pub struct Global {
    pub name: Option<String>,
    pub ty: Ty,
    pub space: Space,
    pub attributes: String,
    pub initializer: Option<Expr>,
    pub source: Option<Id>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Const,
    /// A constant that no constant expression can spell. It is written as a function.
    Computed,
    Override,
    Private,
    Workgroup,
    Uniform,
    Storage {
        is_writable: bool,
    },
    Handle {
        is_writable: bool,
    },
}

#[derive(Clone)]
pub struct Function {
    pub name: Option<String>,
    pub source: Slot,
    pub parameters: Vec<LocalId>,
    pub result: Ty,
    pub locals: Vec<Local>,
    pub body: Block,
    pub label_count: usize,
    /// What a call does, its callees included.
    pub effects: Effects,
}

#[derive(Clone)]
pub struct Local {
    pub name: Option<String>,
    /// For a pointer, what it points to.
    pub ty: Ty,
    pub role: Role,
}

#[derive(Clone, PartialEq)]
pub enum Role {
    /// An SSA value or a phi. It is assigned before each read, in the same iteration.
    Value,
    /// It may keep its value from one iteration of a loop to the next.
    Variable,
    Parameter,
    PointerParameter,
    /// An entry point's parameter.
    Input {
        attributes: String,
        is_uniform: bool,
    },
}

#[derive(Clone, Copy, Default)]
pub struct Effects {
    /// It writes memory that outlives it, synchronizes or discards.
    pub writes: bool,
    /// Its result depends on which invocations run it together.
    pub is_convergent: bool,
    pub has_barrier: bool,
}

/// How often a local is used in each way.
#[derive(Clone, Copy, Default)]
pub struct Uses {
    pub reads: u32,
    pub assignments: u32,
    /// Stores to a part of it, and pointers to it.
    pub others: u32,
}

impl Function {
    pub fn add_local(&mut self, name: Option<&str>, ty: Ty, role: Role) -> Expr {
        self.locals.push(Local { name: name.map(str::to_owned), ty, role });
        Expr::leaf(ty, Kind::Local(self.locals.len() - 1))
    }

    pub fn add_parameter(&mut self, name: Option<&str>, ty: Ty, role: Role) -> Expr {
        self.parameters.push(self.locals.len());
        self.add_local(name, ty, role)
    }

    pub fn add_label(&mut self) -> Label {
        self.label_count += 1;
        self.label_count - 1
    }

    pub fn uses(&self) -> Vec<Uses> {
        let mut uses = vec![Uses::default(); self.locals.len()];
        each_statement(&self.body, &mut |stmt| {
            for expression in stmt.expressions() {
                expression.each(
                    &mut |part| match (part.kind, part.first().and_then(Expr::local)) {
                        (Kind::Local(local), _) => uses[local].reads += 1,
                        (Kind::AddressOf, Some(local)) => uses[local].others += 1,
                        _ => {}
                    },
                );
            }
            if let Statement::Assign(place, _) = &stmt.kind
                && let Some(local) = place.local()
            {
                // The walk above took the place for a read.
                uses[local].reads -= 1;
                uses[local].assignments += u32::from(place.args.is_empty());
                uses[local].others += u32::from(!place.args.is_empty());
            }
        });
        uses
    }
}

impl Program {
    /// The functions that these call, at any depth, with themselves.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = FunctionId>) -> Vec<bool> {
        let mut is_reached = vec![false; self.functions.len()];
        let mut waiting: Vec<_> = roots.into_iter().collect();
        while let Some(function) = waiting.pop() {
            if !std::mem::replace(&mut is_reached[function], true) {
                each_expression(&self.functions[function].body, &mut |expression| {
                    if let Kind::Call(callee) = expression.kind {
                        waiting.push(callee);
                    }
                });
            }
        }
        is_reached
    }
}

impl Space {
    /// Whether an invocation may see it change.
    pub fn is_mutable(self) -> bool {
        match self {
            Space::Private | Space::Workgroup => true,
            Space::Storage { is_writable } | Space::Handle { is_writable } => is_writable,
            _ => false,
        }
    }

    pub fn is_resource(self) -> bool {
        matches!(self, Space::Uniform | Space::Storage { .. } | Space::Handle { .. })
    }
}

impl std::ops::BitOrAssign for Effects {
    fn bitor_assign(&mut self, other: Effects) {
        self.writes |= other.writes;
        self.is_convergent |= other.is_convergent;
        self.has_barrier |= other.has_barrier;
    }
}
