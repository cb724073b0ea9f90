//! Entry points. Their inputs become parameters, and their outputs the result.

use rustc_hash::FxHashSet;
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel};
use spvkit_core::Diagnostic;
use spvkit_core::ir::Id;
use spvkit_core::model::{EntryPoint, StageVariable};

use super::functions::FunctionLowering;
use super::{Lowering, inexpressible, unsupported};
use crate::tree::{self, Block, Expr, FunctionId, Kind, Role, Stage, Statement, Stmt};
use crate::types::{Definition, Member, Scalar, Ty};

pub(super) struct Outputs {
    result: Option<Expr>,
    /// The parts of the result that callees write, each with the private variable that holds it.
    copies: Vec<(Expr, Expr)>,
}

/// WGSL's name for a built-in, and the type of its components.
fn built_in(number: u32) -> Option<(&'static str, Scalar)> {
    Some(match BuiltIn::from_u32(number)? {
        BuiltIn::Position | BuiltIn::FragCoord => ("position", Scalar::F32),
        BuiltIn::ClipDistance => ("clip_distances", Scalar::F32),
        BuiltIn::FragDepth => ("frag_depth", Scalar::F32),
        BuiltIn::FrontFacing => ("front_facing", Scalar::Bool),
        BuiltIn::VertexIndex => ("vertex_index", Scalar::U32),
        BuiltIn::InstanceIndex => ("instance_index", Scalar::U32),
        BuiltIn::PrimitiveId => ("primitive_index", Scalar::U32),
        BuiltIn::SampleId => ("sample_index", Scalar::U32),
        BuiltIn::SampleMask => ("sample_mask", Scalar::U32),
        BuiltIn::LocalInvocationId => ("local_invocation_id", Scalar::U32),
        BuiltIn::LocalInvocationIndex => ("local_invocation_index", Scalar::U32),
        BuiltIn::GlobalInvocationId => ("global_invocation_id", Scalar::U32),
        BuiltIn::WorkgroupId => ("workgroup_id", Scalar::U32),
        BuiltIn::NumWorkgroups => ("num_workgroups", Scalar::U32),
        BuiltIn::SubgroupSize => ("subgroup_size", Scalar::U32),
        BuiltIn::SubgroupLocalInvocationId => ("subgroup_invocation_id", Scalar::U32),
        BuiltIn::SubgroupId => ("subgroup_id", Scalar::U32),
        BuiltIn::NumSubgroups => ("num_subgroups", Scalar::U32),
        _ => return None,
    })
}

impl<'m> Lowering<'m> {
    /// A built-in without a name of its own gets WGSL's.
    pub(super) fn variable_name(&self, id: Id) -> Option<String> {
        self.name(id).or_else(|| Some(built_in(self.built_in(id)?)?.0.to_owned()))
    }

    fn stage(&mut self, entry: &EntryPoint<'m>) -> Result<Stage, Diagnostic> {
        use ExecutionMode::{DepthReplacing, LocalSize, LocalSizeId, OriginUpperLeft};
        let is_implied =
            |kind| matches!(kind, DepthReplacing | LocalSize | LocalSizeId | OriginUpperLeft);
        if let Some(mode) = entry.modes.iter().find(|mode| !is_implied(mode.kind)) {
            return Err(inexpressible(
                entry.declaration,
                &format!("the execution mode {:?}", mode.kind),
            ));
        }
        match (entry.model, self.workgroup_size(entry)) {
            (Some(ExecutionModel::Vertex), _) => Ok(Stage::Vertex),
            (Some(ExecutionModel::Fragment), _) => Ok(Stage::Fragment),
            (Some(ExecutionModel::GLCompute), Some(size)) => Ok(Stage::Compute(size)),
            _ => Err(unsupported(entry.declaration)),
        }
    }

    fn built_in_attribute(&mut self, id: Id, is_output: bool) -> Option<String> {
        let (name, _) = built_in(self.built_in(id)?)?;
        match name {
            "clip_distances" if !is_output => return None,
            "clip_distances" | "primitive_index" => self.enable(name),
            _ if name.contains("subgroup") => self.enable(tree::SUBGROUPS),
            _ => {}
        }
        let is_invariant = name == "position" && self.has(id, Decoration::Invariant);
        Some(format!("@builtin({name}) {}", if is_invariant { "@invariant " } else { "" }))
    }

    fn attributes(
        &mut self,
        found: &StageVariable<'m>,
        entry: &EntryPoint<'m>,
    ) -> Result<String, Diagnostic> {
        let (id, declaration) = (found.variable.id(), found.variable.declaration());
        if let Some(number) = found.built_in {
            let name =
                BuiltIn::from_u32(number).map_or(number.to_string(), |one| format!("{one:?}"));
            let refusal =
                || inexpressible(declaration, &format!("the built-in {name} in this stage"));
            return self.built_in_attribute(id, found.is_output).ok_or_else(refusal);
        }
        let location = found.location.ok_or_else(|| unsupported(declaration))?;
        let mut attributes = format!("@location({location}) ");
        if let Some(index) = found.index {
            self.enable("dual_source_blending");
            attributes += &format!("@blend_src({index}) ");
        }
        let is_varying = found.is_output == (entry.model == Some(ExecutionModel::Vertex));
        let is_integer = self.variable_type(id).is_some_and(Ty::is_integer);
        let sampling = match found.sampling {
            Some(Decoration::Sample) => ", sample",
            Some(_) => ", centroid",
            None => "",
        };
        attributes += &match found.interpolation {
            _ if !is_varying => String::new(),
            kind if is_integer || kind == Some(Decoration::Flat) => {
                "@interpolate(flat) ".to_owned()
            }
            Some(_) => format!("@interpolate(linear{sampling}) "),
            None if sampling.is_empty() => String::new(),
            None => format!("@interpolate(perspective{sampling}) "),
        };
        Ok(attributes)
    }
}

impl<'m> FunctionLowering<'_, 'm> {
    /// Declares an entry point's parameters and result, and sets up the globals that it uses.
    pub(super) fn enter(
        &mut self,
        entry: &EntryPoint<'m>,
        name: String,
        function: FunctionId,
        out: &mut Block,
    ) -> Result<(), Diagnostic> {
        let failure = || unsupported(entry.declaration);
        let stage = self.shared.stage(entry)?;
        let passed = self.shared.passed_to(entry.function);
        let (mut outputs, mut seen) = (Vec::new(), FxHashSet::default());
        for found in entry.stage_variables().filter(|found| seen.insert(found.variable.id())) {
            let id = found.variable.id();
            let is_used =
                self.shared.globals.contains_key(&id) || passed.binary_search(&id).is_ok();
            // Reading the sample's index is what makes a fragment shader run for each sample.
            let has_effect = found.built_in.is_none_or(|one| one == BuiltIn::SampleId as u32);
            if !(found.is_output || is_used || has_effect) {
                continue;
            }
            let attributes = self.shared.attributes(&found, entry)?;
            if found.is_output {
                outputs.push((id, attributes));
            } else {
                self.input(id, attributes, out)
                    .ok_or_else(|| unsupported(found.variable.declaration()))?;
            }
        }
        let result_attributes = self.declare_outputs(outputs, entry, out).ok_or_else(failure)?;
        for id in passed {
            if self.values.contains_key(&id) {
                continue;
            }
            if self.shared.is_input(id) {
                let attributes = self.shared.built_in_attribute(id, false).ok_or_else(failure)?;
                self.input(id, attributes, out).ok_or_else(failure)?;
            } else {
                let variable = self.shared.module.definition(id).ok_or_else(failure)?;
                let local =
                    self.local_variable(variable, out).ok_or_else(|| unsupported(variable))?;
                self.values.insert(id, local);
            }
        }
        for (variable, value) in self.shared.variables.late_initializers.clone() {
            let (place, value) =
                self.value(variable.0).zip(self.value(value.0)).ok_or_else(failure)?;
            out.push(Stmt::assign(&place, value));
        }
        let Lowering { variables, globals, program, .. } = &*self.shared;
        let accessed = variables.accessed.get(&entry.function).into_iter().flatten();
        let accessed = accessed.filter_map(|variable| globals.get(variable)?.global());
        let resources = accessed.filter(|&one| program.globals[one].space.is_resource()).collect();
        let entry_point = tree::EntryPoint { name, function, stage, result_attributes, resources };
        self.shared.program.entry_points.push(entry_point);
        Ok(())
    }

    fn input(&mut self, id: Id, attributes: String, out: &mut Block) -> Option<()> {
        let (declared, known) =
            (self.shared.variable_type(id)?, self.shared.built_in(id).and_then(built_in));
        let ty = declared.with_scalar(known.map_or(declared.scalar()?, |(_, scalar)| scalar));
        // `subgroup_size` is uniform only in a compute stage, but no other stage has barriers.
        let is_uniform = matches!(
            known,
            Some(("workgroup_id" | "num_workgroups" | "subgroup_size" | "num_subgroups", _))
        );
        let private = self.shared.globals.get(&id).cloned();
        // The name goes to whichever the code reads.
        let mut name = self.shared.variable_name(id);
        if private.is_some() || ty != declared {
            name = name.map(|name| name + "_in");
        }
        let mut value = self.function.add_parameter(
            name.as_deref(),
            ty,
            Role::Input { attributes, is_uniform },
        );
        if private.is_some() || ty != declared {
            let name = self.shared.variable_name(id);
            let copy = private
                .unwrap_or_else(|| self.function.add_local(name.as_deref(), declared, Role::Value));
            out.push(Stmt::assign(&copy, value.cast(declared.scalar()?)));
            value = copy;
        }
        self.values.insert(id, value);
        Some(())
    }

    /// Returns the attributes of the result. Several outputs are the members of a struct.
    fn declare_outputs(
        &mut self,
        outputs: Vec<(Id, String)>,
        entry: &EntryPoint<'m>,
        out: &mut Block,
    ) -> Option<String> {
        let mut members = Vec::new();
        for (id, attributes) in &outputs {
            let (name, ty) = (self.shared.variable_name(*id), self.shared.variable_type(*id)?);
            members.push(Member { name, ty, attributes: attributes.clone() });
        }
        let needs_struct =
            |one: &Member| one.ty.scalar().is_none() || one.attributes.contains("blend");
        let (result, attributes) = match &members[..] {
            [] => (None, String::new()),
            [only] if !needs_struct(only) => {
                let result = self.shared.globals.get(&outputs[0].0).cloned();
                let local =
                    || self.function.add_local(only.name.as_deref(), only.ty, Role::Variable);
                (Some(result.unwrap_or_else(local)), only.attributes.clone())
            }
            _ => {
                let name = Some(format!("{:?}Output", entry.model?));
                let ty = self.shared.program.types.define(Definition::Struct { name, members });
                (Some(self.function.add_local(Some("out"), ty, Role::Variable)), String::new())
            }
        };
        let mut copies = Vec::new();
        for (index, (id, _)) in (0..).zip(outputs) {
            let whole = result.clone()?;
            let place = if attributes.is_empty() { self.part(whole, index)? } else { whole };
            match self.shared.globals.get(&id) {
                Some(_) if matches!(place.kind, Kind::Global(_)) => {}
                Some(private) => copies.push((place, private.clone())),
                None => {
                    self.initialize(&place, self.shared.module.definition(id)?, out)?;
                    self.values.insert(id, place);
                }
            }
        }
        self.function.result = result.as_ref().map_or(Ty::Void, |result| result.ty);
        self.outputs = Some(Outputs { result, copies });
        Some(attributes)
    }

    /// `OpReturn`.
    pub(super) fn return_outputs(&mut self, out: &mut Block) {
        let copies = self.outputs.iter().flat_map(|outputs| &outputs.copies);
        out.extend(copies.map(|(place, private)| Stmt::assign(place, private.clone())));
        let result = self.outputs.as_ref().and_then(|outputs| outputs.result.clone());
        self.push(Statement::Return(result), out);
    }
}
