//! WGSL evaluates what it can while it compiles, and there an overflow, a division by zero or a
//! wild index is an error. In SPIR-V it is only a value, often in code that never runs.

use spvkit_core::grammar::Op;
use spvkit_core::ir::{IdMap, Instruction, Module, NumberType, Slot};

use super::{Site, each_operand, site};

/// The scalar constants that are infinite or not a number, for which WGSL has no literal.
pub fn non_finite_constants(module: &Module) -> Vec<Slot> {
    let is_wanted = |constant: &Instruction<'_>| {
        let exponent = match (constant.op() == Op::Constant).then(|| constant.literal_type()) {
            Some(Some(NumberType::Float { width: 16, encoding: None })) => 0x7c00,
            Some(Some(NumberType::Float { width: 32, .. })) => 0x7f80_0000,
            _ => return false,
        };
        constant.word(3) & exponent == exponent
    };
    module.globals().filter(is_wanted).map(Instruction::slot).collect()
}

/// Operands that must be hidden from the compiler, so that it evaluates nothing that can fail.
pub fn folded_operands(module: &Module) -> Vec<Site> {
    let overrides = [Op::SpecConstant, Op::SpecConstantTrue, Op::SpecConstantFalse];
    let has_overrides = overrides.into_iter().any(|op| module.summary().has_opcode(op));
    let mut search = Search { has_overrides, computed: module.id_map(), sites: Vec::new() };
    for &function in module.functions() {
        module.function_instructions(function).for_each(|user| search.visit(user));
    }
    search.sites
}

struct Search {
    /// Then wgpu evaluates too, as it makes a pipeline, and fails if that picks an existing value.
    has_overrides: bool,
    /// The results in functions that depend on constants and overrides alone.
    computed: IdMap<()>,
    sites: Vec<Site>,
}

impl Search {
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
        let is_evaluated = op.is_pure() || (op.is_extended() && !user.is_debug_info());
        if !is_evaluated || self.sites.len() > hidden {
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
        let Some(operand) = user.operand_definition(word) else { return };
        let is_fine = |scalar: Instruction<'_>| match scalar.op() {
            Op::Constant => is_fine(scalar.word(3)),
            Op::ConstantNull => is_fine(0),
            _ => false,
        };
        let mut parts = (3..operand.words().len()).map(|part| operand.operand_definition(part));
        let is_safe = match operand.op() {
            Op::ConstantComposite => parts.all(|part| part.is_some_and(is_fine)),
            _ => is_fine(operand),
        };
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
        let pointer = chain.operand_definition(3).and_then(Instruction::type_definition);
        let mut current = pointer.and_then(|pointer| pointer.operand_definition(3));
        for word in 4..chain.words().len() {
            let Some(container) = current else { return };
            let literal =
                |of: Instruction<'_>, word| of.operand_definition(word).map(|c| c.word(3));
            let length = match container.op() {
                Op::TypeStruct => {
                    let member = literal(chain, word).unwrap_or(0) as usize;
                    current = container.operand_definition(member.saturating_add(2));
                    continue;
                }
                Op::TypeArray => literal(container, 3).unwrap_or(0),
                Op::TypeVector | Op::TypeMatrix => container.word(3),
                _ => 1 << 31,
            };
            self.require(chain, word, |index| index < length);
            current = container.operand_definition(2);
        }
    }
}

fn can_fail(user: Instruction<'_>) -> bool {
    let gives_floats = || {
        let ty = user.type_definition();
        let scalar =
            ty.filter(|ty| ty.op() == Op::TypeVector).and_then(|v| v.operand_definition(2));
        scalar.or(ty).is_some_and(|scalar| scalar.op() == Op::TypeFloat)
    };
    match user.op() {
        Op::Bitcast => gives_floats(),
        Op::IAdd | Op::ISub | Op::IMul | Op::UDiv | Op::SDiv | Op::UMod | Op::SRem => false,
        Op::ShiftLeftLogical | Op::ExtInst => true,
        op => [
            Op::ConvertFToU..=Op::FConvert,
            Op::FAdd..=Op::Dot,
            Op::BitFieldInsert..=Op::BitFieldUExtract,
        ]
        .iter()
        .any(|range| range.contains(&op)),
    }
}
