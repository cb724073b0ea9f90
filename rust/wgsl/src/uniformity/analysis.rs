//! WGSL's uniformity analysis of one function, for barriers. Derivatives and subgroup operations
//! have a diagnostic that can be turned off.

use std::collections::{BTreeMap, BTreeSet};

use super::values::{Graph, Node, Values};
use crate::tree::{
    Block, Expr, Flow, Function, Global, GlobalId, Helper, Jump, Kind, Label, LocalId, Role, Space,
    Statement, Stmt, each_statement,
};
use crate::types::Ty;

/// The ways in which a statement may end, which WGSL calls its behaviors.
type Behaviors = u8;
const NEXT: Behaviors = 1;
const BREAK: Behaviors = 2;
const CONTINUE: Behaviors = 4;
const RETURN: Behaviors = 8;

/// What a value depends on, as a caller sees it.
#[derive(Default)]
pub struct Dependencies {
    pub varies: bool,
    /// The mutable globals among the reasons why it varies.
    pub globals: Vec<GlobalId>,
    parameters: Vec<usize>,
}

pub struct Summary {
    /// What must be uniform for all its barriers. If that varies, one of them fails.
    pub required: Dependencies,
    /// The loads from workgroup memory, by their order, that would help if they were uniform and
    /// that can be made so.
    pub uniform_loads: BTreeSet<usize>,
    has_barrier: bool,
    result: Dependencies,
    /// For each parameter, what it points to afterwards.
    outputs: Vec<Dependencies>,
}

#[derive(Clone, Copy)]
pub enum Loads<'a> {
    Plain,
    /// Turn these into `workgroupUniformLoad` on the way.
    Uniform(&'a BTreeSet<usize>),
}

/// An open loop or switch, with a node for each local that it assigns, at each place to jump to.
struct Construct {
    label: Label,
    after: Vec<(LocalId, Node)>,
    at_continuing: Vec<(LocalId, Node)>,
}

struct Record {
    required: Node,
    inside: Node,
    after: Node,
}

struct Analysis<'a> {
    globals: &'a [Global],
    summaries: &'a [Summary],
    loads: Loads<'a>,
    graph: Graph,
    values: Values,
    is_assigned_once: Vec<bool>,
    open: Vec<Construct>,
    records: Vec<Record>,
    varying: Node,
    result: Node,
    outputs: Vec<(LocalId, Node)>,
    global_nodes: BTreeMap<GlobalId, Node>,
    /// Each load from workgroup memory, with its variable's node.
    workgroup_loads: Vec<(Node, Node)>,
    /// What the barriers of the present statement require.
    required: Node,
}

/// Also sets the `flow` of each statement. `summaries` are those of the functions before it.
pub fn analyze(
    function: &mut Function,
    globals: &[Global],
    summaries: &[Summary],
    loads: Loads,
) -> Summary {
    let mut graph = Graph::default();
    let [varying, start, result] = [(); 3].map(|()| graph.add([]));
    let mut initial = vec![start; function.locals.len()];
    let mut outputs = Vec::new();
    for &parameter in &function.parameters {
        let role = &function.locals[parameter].role;
        let varies = matches!(role, Role::Input { is_uniform: false, .. });
        initial[parameter] = graph.add(if varies { vec![varying] } else { Vec::new() });
        if *role == Role::PointerParameter {
            outputs.push((parameter, graph.add([])));
        }
    }
    let inputs: Vec<Node> =
        function.parameters.iter().map(|&parameter| initial[parameter]).collect();
    let roles_and_uses = function.locals.iter().zip(function.uses());
    let mut analysis = Analysis {
        globals,
        summaries,
        loads,
        graph,
        values: Values::new(initial),
        is_assigned_once: roles_and_uses
            .map(|(one, uses)| one.role == Role::Value && uses.assignments == 1)
            .collect(),
        open: Vec::new(),
        records: Vec::new(),
        varying,
        result,
        outputs,
        global_nodes: BTreeMap::new(),
        workgroup_loads: Vec::new(),
        required: start,
    };
    function
        .body
        .iter_mut()
        .for_each(|stmt| stmt.each_mut(&mut |stmt| stmt.flow = Flow::default()));
    if analysis.block(&mut function.body, start).1 & NEXT != 0 {
        analysis.leave();
    }
    analysis.summarize(function, &inputs)
}

/// The operand of an atomic load. Any other place is loaded by being named.
fn loaded_place(value: &mut Expr) -> &mut Expr {
    if value.kind == Kind::Builtin("atomicLoad") { &mut value.args[0].args[0] } else { value }
}

impl Analysis<'_> {
    /// Returns the control flow after it, and its behaviors.
    fn block(&mut self, block: &mut Block, mut control: Node) -> (Node, Behaviors) {
        let mut behaviors = NEXT;
        for stmt in block {
            let (required, position) = (self.graph.add([]), self.records.len());
            self.required = required;
            self.records.push(Record { required, inside: control, after: control });
            stmt.flow.record = Some(position);
            let (inside, after, own) = self.statement(stmt, control);
            behaviors = behaviors & !NEXT | own;
            // Invocations meet again after a statement that none of them can jump out of.
            control = if own == NEXT { control } else { after };
            self.records[position] = Record { required, inside, after: control };
            if own & NEXT == 0 {
                break;
            }
        }
        (control, behaviors)
    }

    /// Returns the control flow in its blocks, that at its end, and its behaviors.
    fn statement(&mut self, stmt: &mut Stmt, control: Node) -> (Node, Node, Behaviors) {
        let behaviors = match &mut stmt.kind {
            Statement::Assign(place, value) => {
                let node = self.expression(value, control);
                self.indices(place, node, control);
                if let Some(local) = place.local() {
                    if !place.args.is_empty() {
                        self.graph.connect(node, self.values.get(local));
                    }
                    self.assign(local, node);
                }
                NEXT
            }
            Statement::Eval(value) => {
                self.expression(value, control);
                NEXT
            }
            Statement::If { condition, then, otherwise } => {
                let inside = self.expression(condition, control);
                return self.selection(inside, [then, otherwise]);
            }
            Statement::Switch { .. } | Statement::Loop { .. } => {
                return self.breakable(stmt, control);
            }
            Statement::Jump(jump) => {
                self.jump(*jump);
                if let Jump::Break(_) = jump { BREAK } else { CONTINUE }
            }
            Statement::Return(value) => {
                let node = value.as_mut().map_or(control, |value| self.expression(value, control));
                self.graph.connect(self.result, node);
                self.leave();
                RETURN
            }
            Statement::Declare { .. } | Statement::Discard => NEXT,
        };
        (control, control, behaviors)
    }

    fn assign(&mut self, local: LocalId, node: Node) {
        if self.is_assigned_once[local] {
            self.values.set_for_good(local, node);
        } else {
            self.values.set(local, node);
        }
    }

    fn leave(&mut self) {
        self.outputs
            .iter()
            .for_each(|&(local, node)| self.graph.connect(node, self.values.get(local)));
    }

    fn jump(&mut self, jump: Jump) {
        let Some(construct) = self.open.iter().rfind(|one| one.label == jump.label()) else {
            return;
        };
        let nodes =
            if let Jump::Break(_) = jump { &construct.after } else { &construct.at_continuing };
        nodes.iter().for_each(|&(local, node)| self.graph.connect(node, self.values.get(local)));
    }

    fn selection(&mut self, inside: Node, arms: [&mut Block; 2]) -> (Node, Node, Behaviors) {
        let (after, mut behaviors, mut ends) = (self.graph.add([]), 0, Vec::new());
        for arm in arms {
            let mark = self.values.mark();
            let (end, own) = self.block(arm, inside);
            self.graph.connect(after, end);
            behaviors |= own;
            ends.extend(Some(self.values.roll_back(mark)).filter(|_| own & NEXT != 0));
        }
        for local in ends.iter().flat_map(BTreeMap::keys).copied().collect::<BTreeSet<_>>() {
            let sources =
                ends.iter().map(|end| end.get(&local).copied().unwrap_or(self.values.get(local)));
            let joined = self.graph.add(sources.collect::<Vec<_>>());
            self.values.set(local, joined);
        }
        (inside, after, behaviors)
    }

    fn breakable(&mut self, stmt: &mut Stmt, control: Node) -> (Node, Node, Behaviors) {
        let mut assigned = BTreeSet::new();
        for block in stmt.blocks() {
            each_statement(block, &mut |inner| {
                inner.each_written_local(&mut |local, _| _ = assigned.insert(local))
            });
        }
        assigned.retain(|&local| !self.is_assigned_once[local]);
        let mut new_nodes =
            || assigned.iter().map(|&local| (local, self.graph.add([]))).collect::<Vec<_>>();
        let (label, at_start) = (stmt.label().unwrap_or(0), new_nodes());
        self.open.push(Construct { label, after: new_nodes(), at_continuing: new_nodes() });
        let (mark, after) = (self.values.mark(), self.graph.add([]));
        let (inside, mut behaviors) = match &mut stmt.kind {
            Statement::Switch { selector, cases, .. } => {
                let (inside, mut behaviors) = (self.expression(selector, control), 0);
                for case in cases {
                    let (end, own) = self.block(&mut case.body, inside);
                    if own & NEXT != 0 {
                        self.jump(Jump::Break(label));
                    }
                    self.values.roll_back(mark);
                    self.graph.connect(after, end);
                    behaviors |= own;
                }
                (inside, behaviors)
            }
            Statement::Loop { body, continuing, .. } => {
                self.graph.connect(after, control);
                (
                    after,
                    self.iteration(label, [body, continuing], after, &at_start)
                        & !(NEXT | CONTINUE),
                )
            }
            _ => (control, NEXT),
        };
        self.values.roll_back(mark);
        for (local, node) in self.open.pop().into_iter().flat_map(|construct| construct.after) {
            self.values.set(local, node);
        }
        if behaviors & BREAK != 0 {
            behaviors = behaviors & !BREAK | NEXT;
        }
        (inside, after, behaviors)
    }

    /// `start` and `at_start` stand for the top of any iteration.
    fn iteration(
        &mut self,
        label: Label,
        [body, continuing]: [&mut Block; 2],
        start: Node,
        at_start: &[(LocalId, Node)],
    ) -> Behaviors {
        for &(local, node) in at_start {
            self.graph.connect(node, self.values.get(local));
            self.values.set(local, node);
        }
        let (mut end, mut behaviors) = self.block(body, start);
        if behaviors & NEXT != 0 {
            self.jump(Jump::Continue(label));
        }
        if behaviors & (NEXT | CONTINUE) != 0 {
            for &(local, node) in
                self.open.last().iter().flat_map(|construct| &construct.at_continuing)
            {
                self.values.set(local, node);
            }
            let (last, own) = self.block(continuing, end);
            (end, behaviors) = (last, behaviors | own);
            at_start
                .iter()
                .for_each(|&(local, node)| self.graph.connect(node, self.values.get(local)));
        }
        self.graph.connect(start, end);
        behaviors
    }

    /// Makes `node` depend on the indices in a place.
    fn indices(&mut self, place: &mut Expr, node: Node, control: Node) {
        if place.is_access() || place.kind == Kind::AddressOf {
            let Some((base, indices)) = place.args.split_first_mut() else { return };
            self.indices(base, node, control);
            indices.iter_mut().for_each(|index| self.depend(node, index, control));
        }
    }

    fn expression(&mut self, value: &mut Expr, control: Node) -> Node {
        let node = self.graph.add([control]);
        self.depend(node, value, control);
        node
    }

    /// Makes `node` depend on a value.
    fn depend(&mut self, node: Node, value: &mut Expr, control: Node) {
        let space = loaded_place(value).global().map(|global| self.globals[global].space);
        // A vector's component has no address.
        let is_component = value.is_access() && matches!(value.args[0].ty, Ty::Vector(..));
        match value.kind {
            Kind::Local(local) => self.graph.connect(node, self.values.get(local)),
            _ if space == Some(Space::Workgroup) && !is_component => {
                self.workgroup_load(node, value, control)
            }
            Kind::Global(global) if self.globals[global].space.is_mutable() => {
                let source = self.global_node(global);
                self.graph.connect(node, source);
            }
            Kind::AddressOf => self.indices(value, node, control),
            Kind::Binary("&&" | "||") => {
                let left = self.expression(&mut value.args[0], control);
                self.graph.connect(node, left);
                self.depend(node, &mut value.args[1], left);
            }
            Kind::Call(callee) => self.call(node, callee, &mut value.args, control),
            Kind::Helper(Helper::WorkgroupAny) => self.graph.connect(self.required, control),
            Kind::Builtin("workgroupUniformLoad") => {
                self.graph.connect(self.required, control);
                self.indices(&mut value.args[0], self.required, control);
            }
            Kind::Builtin(name) if name.ends_with("Barrier") => {
                self.graph.connect(self.required, control)
            }
            Kind::Builtin("textureDimensions" | "textureNumLayers") => {
                value.args.iter_mut().skip(1).for_each(|arg| self.depend(node, arg, control));
            }
            _ => {
                if matches!(value.kind, Kind::Builtin(_)) {
                    let effects = value.own_effects(&[]);
                    if effects.writes || effects.is_convergent {
                        self.graph.connect(node, self.varying);
                    }
                }
                value.args.iter_mut().for_each(|arg| self.depend(node, arg, control));
            }
        }
    }

    fn global_node(&mut self, global: GlobalId) -> Node {
        *self.global_nodes.entry(global).or_insert_with(|| self.graph.add([self.varying]))
    }

    fn workgroup_load(&mut self, node: Node, value: &mut Expr, control: Node) {
        let (ty, place) = (value.ty, loaded_place(value));
        let (load, order) = (self.graph.add([control]), self.workgroup_loads.len());
        let variable = self.global_node(place.global().unwrap_or(0));
        self.workgroup_loads.push((load, variable));
        self.indices(place, load, control);
        self.graph.connect(node, load);
        if matches!(self.loads, Loads::Uniform(chosen) if chosen.contains(&order)) {
            *value = Expr::builtin("workgroupUniformLoad", ty, [place.take().address()]);
            self.graph.connect(self.required, load);
        } else {
            self.graph.connect(load, variable);
        }
    }

    fn call(&mut self, node: Node, callee: usize, args: &mut [Expr], control: Node) {
        let pointee =
            |arg: &Expr| arg.first().filter(|_| arg.kind == Kind::AddressOf).and_then(Expr::local);
        let inputs: Vec<Node> = (args.iter_mut())
            .map(|arg| match pointee(arg) {
                Some(local) => self.graph.add([control, self.values.get(local)]),
                None => self.expression(arg, control),
            })
            .collect();
        // A variant that predication adds needs only uniform control flow, and all it gives varies.
        let summary = self.summaries.get(callee);
        if summary.is_none_or(|summary| summary.has_barrier) {
            self.graph.connect(self.required, control);
            let needed = summary.iter().flat_map(|summary| &summary.required.parameters);
            needed.for_each(|&position| self.graph.connect(self.required, inputs[position]));
        }
        self.apply(node, summary.map(|summary| &summary.result), &inputs);
        for (position, local) in
            args.iter().enumerate().filter_map(|(at, arg)| Some((at, pointee(arg)?)))
        {
            let output = self.graph.add([control]);
            self.apply(output, summary.map(|summary| &summary.outputs[position]), &inputs);
            self.assign(local, output);
        }
    }

    fn apply(&mut self, node: Node, dependencies: Option<&Dependencies>, inputs: &[Node]) {
        if dependencies.is_none_or(|found| found.varies) {
            self.graph.connect(node, self.varying);
        }
        let Some(Dependencies { globals, parameters, .. }) = dependencies else { return };
        parameters.iter().for_each(|&position| self.graph.connect(node, inputs[position]));
        for &global in globals {
            let source = self.global_node(global);
            self.graph.connect(node, source);
        }
    }

    fn summarize(mut self, function: &mut Function, inputs: &[Node]) -> Summary {
        let required =
            self.graph.add(self.records.iter().map(|one| one.required).collect::<Vec<_>>());
        let dependencies = |node| {
            let is_source = self.graph.sources_of(node);
            let globals = self.global_nodes.iter().filter(|&(_, &node)| is_source[node]);
            Dependencies {
                varies: is_source[self.varying],
                globals: globals.map(|(&global, _)| global).collect(),
                parameters: (0..inputs.len())
                    .filter(|&position| is_source[inputs[position]])
                    .collect(),
            }
        };
        let output = |parameter: &LocalId| {
            let found = self.outputs.iter().find(|(local, _)| local == parameter);
            found.map(|&(_, node)| dependencies(node)).unwrap_or_default()
        };
        let mut summary = Summary {
            required: dependencies(required),
            uniform_loads: BTreeSet::new(),
            has_barrier: function.effects.has_barrier,
            result: dependencies(self.result),
            outputs: function.parameters.iter().map(output).collect(),
        };
        if summary.required.varies {
            self.mark(&mut function.body, &self.graph.dependents_of(self.varying));
            summary.uniform_loads = self.helpful_loads(required);
        }
        summary
    }

    /// Returns whether the block has a barrier that fails.
    fn mark(&self, block: &mut Block, varies: &[bool]) -> bool {
        let mut fails = false;
        for stmt in block {
            let Some(record) = stmt.flow.record.map(|position| &self.records[position]) else {
                break;
            };
            let inner = stmt
                .blocks_mut()
                .map(|inner| self.mark(inner, varies))
                .filter(|&fails| fails)
                .count();
            stmt.flow.fails = inner > 0 || varies[record.required];
            stmt.flow.diverges_inside = varies[record.inside];
            stmt.flow.diverges_after = varies[record.after];
            fails |= stmt.flow.fails;
        }
        fails
    }

    /// A load may decide the loop that it is in, so all are first taken to be uniform.
    fn helpful_loads(&mut self, required: Node) -> BTreeSet<usize> {
        let is_source = self.graph.sources_of(required);
        let wanted =
            || self.workgroup_loads.iter().enumerate().filter(|(_, (load, _))| is_source[*load]);
        wanted().for_each(|(_, &(load, variable))| self.graph.disconnect(load, variable));
        let varies = self.graph.dependents_of(self.varying);
        wanted().filter(|(_, (load, _))| !varies[*load]).map(|(order, _)| order).collect()
    }
}
