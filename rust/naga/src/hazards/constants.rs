//! WGSL evaluates what it can while it compiles, and there an overflow, a division by zero or a
//! wild index is an error. In SPIR-V it is only a value, often in code that never runs.

use spvkit_core::grammar::Op;
use spvkit_core::ir::{IdMap, Instruction, Module, Slot};
use spvkit_core::model::{Constants, Type, Value};

use super::{Site, each_operand, first_operand_word, site};

/// The scalar constants that are infinite or not a number, for which WGSL has no literal.
pub fn non_finite_constants(module: &Module) -> Vec<Slot> {
    let constants = Constants::fixed(module);
    let value = |constant: &Instruction<'_>| constants.get(constant.result()?)?.scalar()?.float();
    let is_wanted = |constant: &Instruction<'_>| {
        constant.op() == Op::Constant && value(constant).is_some_and(|value| !value.is_finite())
    };
    module.globals().filter(is_wanted).map(Instruction::slot).collect()
}

/// Operands that must be hidden from the compiler, so that it evaluates nothing that can fail.
pub fn folded_operands(module: &Module) -> Vec<Site> {
    let overrides = [Op::SpecConstant, Op::SpecConstantTrue, Op::SpecConstantFalse];
    let has_overrides = overrides.into_iter().any(|op| module.summary().has_opcode(op));
    let constants = Constants::fixed(module);
    let mut search =
        Search { constants, has_overrides, computed: module.id_map(), sites: Vec::new() };
    for &function in module.functions() {
        module.function_instructions(function).for_each(|user| search.visit(user));
    }
    search.sites
}

struct Search<'m> {
    constants: Constants<'m>,
    /// Then wgpu evaluates too, as it makes a pipeline, and fails if that picks an existing value.
    has_overrides: bool,
    /// The results in functions that depend on constants and overrides alone.
    computed: IdMap<()>,
    sites: Vec<Site>,
}

impl Search<'_> {
    fn visit(&mut self, user: Instruction<'_>) {
        let op = user.op();
        let hidden = self.sites.len();
        match op {
            Op::AccessChain | Op::InBoundsAccessChain => return self.visit_indices(user),
            Op::UDiv | Op::SDiv | Op::UMod | Op::SRem => {
                self.require(user, 4, |divisor| divisor != 0 && divisor != u32::MAX);
            }
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                self.require(user, 4, |amount| amount < 32);
            }
            Op::CompositeExtract | Op::VectorExtractDynamic | Op::VectorInsertDynamic
                if self.has_overrides =>
            {
                self.hide(user, 3)
            }
            Op::CompositeInsert if self.has_overrides => self.hide(user, 4),
            Op::VectorShuffle if self.has_overrides => {
                self.hide(user, 3);
                self.hide(user, 4);
            }
            Op::Phi | Op::Undef => return,
            _ => {}
        }
        if !user.effects().is_pure || self.sites.len() > hidden {
            return;
        }
        let (mut first, mut all_known) = (None, true);
        each_operand(user, |word, operand| {
            if operand.op() != Op::ExtInstImport {
                first = first.or(Some(word));
                all_known &= self.is_known(operand);
            }
        });
        match (first.filter(|_| all_known), user.result()) {
            (Some(word), _) if can_fail(user) || (self.has_overrides && op == Op::Select) => {
                self.sites.push(site(user, word))
            }
            (Some(_), Some(result)) => _ = self.computed.insert(result, ()),
            _ => {}
        }
    }

    fn is_known(&self, value: Instruction<'_>) -> bool {
        match value.parent() {
            None => !value.op().is_variable(),
            Some(_) => value.result().is_some_and(|id| self.computed.get(id).is_some()),
        }
    }

    /// Hides an operand that the compiler knows, unless it is made of literals that are all fine.
    fn require(&mut self, user: Instruction<'_>, word: usize, is_fine: impl Fn(u32) -> bool) {
        let is_fine = |value: &Value| value.scalar().is_some_and(|one| is_fine(one.bits() as u32));
        let is_safe = self.constants.get(user.id(word)).is_some_and(|value| {
            self.constants.parts(value).map_or(is_fine(&value), |parts| parts.iter().all(is_fine))
        });
        if !is_safe {
            self.hide(user, word);
        }
    }

    fn hide(&mut self, user: Instruction<'_>, word: usize) {
        if user.operand_definition(word).is_some_and(|operand| self.is_known(operand)) {
            self.sites.push(site(user, word));
        }
    }

    fn visit_indices(&mut self, chain: Instruction<'_>) {
        let base = first_operand_word(chain);
        let mut current = chain.operand_definition(base).and_then(|base| base.ty()?.pointee());
        for word in base + 1..chain.words().len() {
            let Some(container) = current else { return };
            if container.op() != Op::TypeStruct {
                let open = if container.op() == Op::TypeArray { 0 } else { 1 << 31 };
                let length = self.constants.length(container).unwrap_or(open);
                self.require(chain, word, |index| u64::from(index) < length);
            }
            current = container.part(self.constants.integer(chain.id(word)).unwrap_or(0) as usize);
        }
    }
}

fn can_fail(user: Instruction<'_>) -> bool {
    match user.op() {
        Op::Bitcast => user.ty().map(Type::scalar).is_some_and(|ty| ty.op() == Op::TypeFloat),
        Op::IAdd | Op::ISub | Op::IMul | Op::UDiv | Op::SDiv | Op::UMod | Op::SRem => false,
        Op::ShiftLeftLogical | Op::ExtInst => true,
        // wgpu writes a constant vector with vectors as its parts, which no driver takes.
        Op::CompositeConstruct => user
            .ty()
            .filter(|ty| ty.op() == Op::TypeVector)
            .and_then(Type::component_count)
            .is_some_and(|count| user.operand_words().len() < count as usize),
        op => [
            Op::ConvertFToU..=Op::FConvert,
            Op::FAdd..=Op::Dot,
            Op::BitFieldInsert..=Op::BitFieldUExtract,
        ]
        .iter()
        .any(|range| range.contains(&op)),
    }
}
