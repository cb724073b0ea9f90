//! Builds small compute modules from words, and plans calls to them on a modest device.

use spirv::{Capability, Decoration, ExecutionMode, ExecutionModel, MAGIC_NUMBER, StorageClass};
use spvkit_core::binary::read_words;
use spvkit_core::grammar::Op;
use spvkit_core::ir::{Version, encode_string};

use crate::plan::{Limits, Plan};
use crate::{Buffer, Dispatch, GpuError};

pub const MAIN: u32 = 1;
const CALLEE: u32 = 2;

/// `main` calls a second function, and all that is used is used there.
pub struct Shader {
    pub version: Version,
    pub limits: Limits,
    pub uint: u32,
    globals: Vec<u32>,
    body: Vec<u32>,
    next_id: u32,
}

impl Shader {
    /// A module with no entry point.
    pub fn bare() -> Shader {
        let (version, globals, body) = (Version::new(1, 3), Vec::new(), Vec::new());
        let mut shader = Shader { version, limits: limits(), uint: 0, globals, body, next_id: 10 };
        shader.add(Op::Capability, &[Capability::Shader as u32]);
        shader.uint = shader.declare(Op::TypeInt, &[32, 0]);
        shader
    }

    pub fn new() -> Shader {
        Shader::with_local_size([1, 1, 1])
    }

    pub fn with_local_size([x, y, z]: [u32; 3]) -> Shader {
        let mut shader = Shader::bare();
        shader.entry_point(ExecutionModel::GLCompute, "main");
        shader.add(Op::ExecutionMode, &[MAIN, ExecutionMode::LocalSize as u32, x, y, z]);
        shader
    }

    pub fn add(&mut self, op: Op, operands: &[u32]) {
        self.globals.extend(instruction(op, operands));
    }

    pub fn entry_point(&mut self, model: ExecutionModel, name: &str) {
        let mut operands = vec![model as u32, MAIN];
        encode_string(name.as_bytes(), &mut operands);
        self.add(Op::EntryPoint, &operands);
    }

    /// Adds an instruction with a new result id. `operands` leaves that id out.
    pub fn declare(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.next_id += 1;
        let mut operands = operands.to_vec();
        operands.insert(usize::from(op.shape().result_word) - 1, self.next_id);
        self.add(op, &operands);
        self.next_id
    }

    pub fn decorate(&mut self, id: u32, decoration: Decoration, operands: &[u32]) {
        self.add(Op::Decorate, &[&[id, decoration as u32], operands].concat());
    }

    pub fn decorate_member(&mut self, id: u32, member: u32, kind: Decoration, operands: &[u32]) {
        self.add(Op::MemberDecorate, &[&[id, member, kind as u32], operands].concat());
    }

    pub fn constant(&mut self, value: u32) -> u32 {
        self.declare(Op::Constant, &[self.uint, value])
    }

    pub fn spec_constant(&mut self, spec_id: u32, op: Op, operands: &[u32]) -> u32 {
        let id = self.declare(op, operands);
        self.decorate(id, Decoration::SpecId, &[spec_id]);
        id
    }

    /// A struct of members given by type and offset.
    pub fn block(&mut self, decoration: Decoration, members: &[(u32, u32)]) -> u32 {
        let types: Vec<_> = members.iter().map(|member| member.0).collect();
        let id = self.declare(Op::TypeStruct, &types);
        self.decorate(id, decoration, &[]);
        for (index, &(_, offset)) in (0..).zip(members) {
            self.decorate_member(id, index, Decoration::Offset, &[offset]);
        }
        id
    }

    pub fn variable(&mut self, class: StorageClass, data_type: u32) -> u32 {
        let pointer = self.declare(Op::TypePointer, &[class as u32, data_type]);
        self.declare(Op::Variable, &[pointer, class as u32])
    }

    pub fn descriptor(&mut self, class: StorageClass, data_type: u32, place: [u32; 2]) -> u32 {
        let id = self.variable(class, data_type);
        self.decorate(id, Decoration::DescriptorSet, &place[..1]);
        self.decorate(id, Decoration::Binding, &place[1..]);
        id
    }

    /// A buffer of one word, by set and binding.
    pub fn word_buffer(&mut self, class: StorageClass, place: [u32; 2]) -> u32 {
        let block = self.block(Decoration::Block, &[(self.uint, 0)]);
        self.descriptor(class, block, place)
    }

    pub fn load(&mut self, variable: u32) {
        self.next_id += 1;
        self.body.extend(instruction(Op::Load, &[self.uint, self.next_id, variable]));
    }

    pub fn plan(&self, call: &Dispatch) -> Result<Plan, GpuError> {
        let (void, signature) = (3, 4);
        let function = |id, label, body: &[u32]| {
            let start = instruction(Op::Function, &[void, id, 0, signature]);
            let end = [instruction(Op::Return, &[]), instruction(Op::FunctionEnd, &[])].concat();
            [start, instruction(Op::Label, &[label]), body.to_vec(), end].concat()
        };
        let words = [
            vec![MAGIC_NUMBER, self.version.0, 0, self.next_id + 1, 0],
            self.globals.clone(),
            instruction(Op::TypeVoid, &[void]),
            instruction(Op::TypeFunction, &[signature, void]),
            function(MAIN, 5, &instruction(Op::FunctionCall, &[void, 6, CALLEE])),
            function(CALLEE, 7, &self.body),
        ];
        Plan::new(&read_words(words.concat()).unwrap(), call, &self.limits)
    }

    #[track_caller]
    pub fn assert_accepts(&self, call: &Dispatch) {
        assert_eq!(self.plan(call).err(), None);
    }

    #[track_caller]
    pub fn assert_refuses(&self, call: &Dispatch, reason: &str) {
        let outcome = self.plan(call);
        assert!(
            matches!(&outcome, Err(GpuError::InvalidCall(message)) if message.contains(reason)),
            "expected '{reason}', got {outcome:?}"
        );
    }
}

/// A call with buffers given by set, binding and length.
pub fn with_buffers(buffers: &[(u32, u32, usize)]) -> Dispatch {
    let buffer = |&(set, binding, length)| Buffer { set, binding, data: vec![0; length] };
    Dispatch { buffers: buffers.iter().map(buffer).collect(), ..Dispatch::default() }
}

fn instruction(op: Op, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | u32::from(op.0)], operands].concat()
}

fn limits() -> Limits {
    Limits {
        spirv_version: Version::new(1, 5),
        missing_capabilities: vec![Capability::Float64],
        missing_float_controls: Vec::new(),
        matrices: Default::default(),
        has_local_size_id: true,
        groups: [100, 100, 10],
        local_size: [128, 128, 64],
        invocations: 128,
        workgroup_bytes: 1024,
        push_constant_bytes: 128,
        sets: 4,
        buffers: 4,
        storage_buffers: 3,
        storage_bytes: 4096,
        uniform_buffers: 2,
        uniform_bytes: 256,
    }
}
