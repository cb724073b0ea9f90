//! Finds or makes types, constants and undefined values.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Id, LimitError, Module, Slot};
use crate::grammar::Op;

/// An opcode with its operands, less the result id.
type Key = (Op, SmallVec<[u32; 3]>);

/// An index of a module's declarations. While one is in use, all new ones must go through it.
pub struct Globals {
    known: FxHashMap<Key, Id>,
    /// The last declaration, after which new ones go.
    last: Option<Slot>,
}

impl Globals {
    pub fn new(module: &Module) -> Globals {
        let mut globals = Globals { known: FxHashMap::default(), last: None };
        // Lines at the very end belong to the first function, and must stay next to it.
        for instruction in module.globals().filter(|instruction| !instruction.op().is_line()) {
            globals.last = Some(instruction.slot());
            let op = instruction.op();
            if let Some(id) = instruction.result().filter(|_| is_shareable(op)) {
                let mut operands = SmallVec::from_slice(&instruction.words()[1..]);
                operands.remove(usize::from(op.shape().result_word) - 1);
                globals.known.entry((op, operands)).or_insert(id);
            }
        }
        globals
    }

    /// The id of a declaration, made if need be. `operands` has the type but not the result.
    pub fn declare(
        &mut self,
        module: &mut Module,
        op: Op,
        operands: &[u32],
    ) -> Result<Id, LimitError> {
        debug_assert!(is_shareable(op));
        let key = (op, SmallVec::from_slice(operands));
        if let Some(&id) = self.known.get(&key) {
            return Ok(id);
        }
        let id = module.fresh_id()?;
        let mut words = key.1.clone();
        words.insert(usize::from(op.shape().result_word) - 1, id.0);
        let slot = module.create(op, &words)?;
        module.move_after(self.last.replace(slot), slot);
        self.known.insert(key, id);
        Ok(id)
    }

    pub fn bool_type(&mut self, module: &mut Module) -> Result<Id, LimitError> {
        self.declare(module, Op::TypeBool, &[])
    }

    pub fn u32_type(&mut self, module: &mut Module) -> Result<Id, LimitError> {
        self.declare(module, Op::TypeInt, &[32, 0])
    }

    pub fn u32_constant(&mut self, module: &mut Module, value: u32) -> Result<Id, LimitError> {
        let type_id = self.u32_type(module)?;
        self.declare(module, Op::Constant, &[type_id.0, value])
    }

    /// A value for a phi to take on paths where nothing reads it.
    pub fn filler(&mut self, module: &mut Module, type_id: Id) -> Result<Id, LimitError> {
        // A variable pointer may be null, but may not mix a buffer with an undefined value.
        let is_variable_pointer =
            module.definition(type_id).is_some_and(|found| found.is_logical_pointer());
        let op = if is_variable_pointer { Op::ConstantNull } else { Op::Undef };
        self.declare(module, op, &[type_id.0])
    }
}

/// Whether two declarations with the same operands can stand in for each other.
fn is_shareable(op: Op) -> bool {
    matches!(
        op,
        Op::TypeVoid
            | Op::TypeBool
            | Op::TypeInt
            | Op::TypeFloat
            | Op::TypeVector
            | Op::TypePointer
            | Op::Constant
            | Op::ConstantTrue
            | Op::ConstantFalse
            | Op::ConstantNull
            | Op::Undef
    )
}
