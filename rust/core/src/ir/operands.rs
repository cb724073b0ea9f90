//! Splits an instruction's words into operands, by the grammar.

use super::{Field, Instruction, string_words};
use crate::grammar::{EnumKind, Kind, Op, OperandSpec, Repeat};

/// One operand. Pairs come as their two halves.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'m> {
    pub kind: Kind,
    /// The index of its first word in the instruction.
    pub index: usize,
    pub words: &'m [u32],
}

/// Words that do not fit their opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("lacks an operand")]
    MissingOperand,
    #[error("has more words than its operands need")]
    ExtraWords,
    #[error("has a string with no terminator")]
    UnterminatedString,
}

const ANY_IDS: &[OperandSpec] = &[OperandSpec { kind: Kind::Id, repeat: Repeat::Many }];

impl<'m> Instruction<'m> {
    /// Visits each operand in order. The reader has refused every instruction on which this fails.
    #[inline]
    pub fn try_each_operand(self, visit: impl FnMut(Operand<'m>)) -> Result<(), Malformed> {
        let mut walk = Walk { instruction: self, index: 1, finished: false, visit };
        match self.op().info() {
            Some(info) => walk.list(info.operands)?,
            None => walk.give_up(),
        }
        if walk.remaining().is_empty() { Ok(()) } else { Err(Malformed::ExtraWords) }
    }

    /// Visits each operand in order.
    #[inline]
    pub fn each_operand(self, mut visit: impl FnMut(Operand<'m>)) {
        let mut end = 1;
        let outcome = self.try_each_operand(|operand| {
            end = operand.index + operand.words.len();
            visit(operand);
        });
        // Only an edit to a type that a literal's width depends on can lead here.
        if outcome.is_err() && end < self.words().len() {
            visit(Operand { kind: Kind::Unknown, index: end, words: &self.words()[end..] });
        }
    }

    /// Visits the index of each word that is an id, the result included. Returns false if some
    /// words could not be interpreted, and so may be ids too.
    #[inline]
    pub fn each_id_word(self, mut visit: impl FnMut(usize)) -> bool {
        let (shape, count) = (self.op().shape(), self.words().len());
        if shape.is_plain(count) {
            let mut bits = shape.id_words(count);
            while bits != 0 {
                visit(bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
            return true;
        }
        if let Some(count) = self.leading_ids() {
            (1..=count).for_each(visit);
            return true;
        }
        let mut understood = true;
        self.each_operand(|operand| match operand.kind {
            Kind::Id | Kind::Result | Kind::ResultType => visit(operand.index),
            Kind::Unknown => understood = false,
            _ => {}
        });
        understood
    }

    /// How many ids the commonest instructions that are not plain have, which all come first.
    #[inline]
    fn leading_ids(self) -> Option<usize> {
        match self.op() {
            Op::Name | Op::MemberName | Op::String | Op::ExtInstImport => Some(1),
            Op::Decorate | Op::MemberDecorate => self.is_simple_decoration().then_some(1),
            Op::Constant if self.words().len() == 4 => Some(2),
            _ => None,
        }
    }

    /// Whether it is a well-formed decoration whose parameters are single words and no ids.
    #[inline]
    pub fn is_simple_decoration(self) -> bool {
        let word = match self.op() {
            Op::Decorate => 2,
            Op::MemberDecorate => 3,
            _ => return false,
        };
        let is_simple = |spec: &OperandSpec| {
            spec.repeat == Repeat::Once
                && matches!(spec.kind, Kind::Integer | Kind::Enum(EnumKind::BuiltIn))
        };
        EnumKind::Decoration.enumerant(self.word(word)).is_some_and(|known| {
            self.words().len() == word + 1 + known.parameters.len()
                && known.parameters.iter().all(is_simple)
        })
    }

    /// Like [`Self::each_id_word`], without the result.
    #[inline]
    pub fn each_use_word(self, mut visit: impl FnMut(usize)) -> bool {
        let result_word = usize::from(self.op().shape().result_word);
        self.each_id_word(|index| {
            if index != result_word {
                visit(index);
            }
        })
    }

    /// Whether the grammar explains the opcode and says of every word whether it is an id.
    pub fn is_understood(self) -> bool {
        self.op().info().is_some() && self.each_id_word(|_| {})
    }

    /// For an `OpSwitch`, the width of each case's literal, if the selector's type is known.
    pub fn case_literal_words(self) -> Option<usize> {
        self.literal_type().map(|number| number.word_count())
    }
}

struct Walk<'m, F> {
    instruction: Instruction<'m>,
    index: usize,
    /// Set once the rest of the words have been dealt with, whatever the grammar still lists.
    finished: bool,
    visit: F,
}

impl<'m, F: FnMut(Operand<'m>)> Walk<'m, F> {
    #[inline]
    fn remaining(&self) -> &'m [u32] {
        &self.instruction.words()[self.index..]
    }

    fn list(&mut self, specs: &[OperandSpec]) -> Result<(), Malformed> {
        for spec in specs {
            if self.finished {
                break;
            }
            match spec.repeat {
                Repeat::Once => self.operand(spec.kind)?,
                Repeat::Optional if self.remaining().is_empty() => {}
                Repeat::Optional => self.operand(spec.kind)?,
                Repeat::Many => {
                    while !self.remaining().is_empty() {
                        self.operand(spec.kind)?;
                    }
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn operand(&mut self, kind: Kind) -> Result<(), Malformed> {
        match kind {
            Kind::String => self.string(),
            Kind::TypedNumber => {
                let known = self.instruction.literal_type().map(|number| number.word_count());
                self.take(kind, known.unwrap_or(self.remaining().len().max(1))).map(drop)
            }
            Kind::NumberIdPair => match self.instruction.case_literal_words() {
                Some(width) => self.pair(Kind::TypedNumber, width, Kind::Id),
                None => {
                    self.give_up();
                    Ok(())
                }
            },
            Kind::IdIntegerPair => self.pair(Kind::Id, 1, Kind::Integer),
            Kind::IdPair => self.pair(Kind::Id, 1, Kind::Id),
            Kind::ExtendedOpcode => self.extended_instruction(),
            Kind::SpecOpcode => self.spec_operation(),
            Kind::Enum(enumeration) => self.enumerant(enumeration),
            _ => self.take(kind, 1).map(drop),
        }
    }

    /// Visits the next `count` words, at least one, as an operand and returns the first.
    #[inline]
    fn take(&mut self, kind: Kind, count: usize) -> Result<u32, Malformed> {
        let words = self.remaining().get(..count).ok_or(Malformed::MissingOperand)?;
        (self.visit)(Operand { kind, index: self.index, words });
        self.index += count;
        Ok(words[0])
    }

    fn pair(&mut self, first: Kind, width: usize, second: Kind) -> Result<(), Malformed> {
        self.take(first, width)?;
        self.take(second, 1).map(drop)
    }

    fn string(&mut self) -> Result<(), Malformed> {
        match string_words(self.remaining()) {
            Some(count) => self.take(Kind::String, count).map(drop),
            None if self.remaining().is_empty() => Err(Malformed::MissingOperand),
            None => Err(Malformed::UnterminatedString),
        }
    }

    fn enumerant(&mut self, kind: EnumKind) -> Result<(), Malformed> {
        let mut value = self.take(Kind::Enum(kind), 1)?;
        if !kind.info().is_mask {
            return self.parameters(kind, value);
        }
        while value != 0 && !self.finished {
            self.parameters(kind, 1 << value.trailing_zeros())?;
            value &= value - 1;
        }
        Ok(())
    }

    fn parameters(&mut self, kind: EnumKind, value: u32) -> Result<(), Malformed> {
        match kind.enumerant(value) {
            Some(enumerant) => return self.list(enumerant.parameters),
            // An enumeration that has never had parameters is taken to stay that way.
            None if kind.info().enumerants.iter().all(|known| known.parameters.is_empty()) => {}
            None => self.give_up(),
        }
        Ok(())
    }

    fn extended_instruction(&mut self) -> Result<(), Malformed> {
        let number = self.take(Kind::ExtendedOpcode, 1)?;
        let (module, import) = (self.instruction.module, self.instruction.id(Field::Set));
        if module.is_non_semantic_set(import) {
            return self.finish_with(Some(ANY_IDS));
        }
        let info = module.extended_set(import).and_then(|set| set.instruction(number));
        self.finish_with(info.map(|info| info.operands))
    }

    fn spec_operation(&mut self) -> Result<(), Malformed> {
        let opcode = u16::try_from(self.take(Kind::SpecOpcode, 1)?).ok().map(Op);
        let computes_a_value = |op: &Op| op.shape().has_type && *op != Op::SpecConstantOp;
        let info = opcode.filter(computes_a_value).and_then(Op::info);
        self.finish_with(info.and_then(|info| info.operands.get(2..)))
    }

    fn finish_with(&mut self, specs: Option<&[OperandSpec]>) -> Result<(), Malformed> {
        match specs {
            Some(specs) => self.list(specs)?,
            None => self.give_up(),
        }
        self.finished = true;
        Ok(())
    }

    fn give_up(&mut self) {
        let words = self.remaining();
        if !words.is_empty() {
            (self.visit)(Operand { kind: Kind::Unknown, index: self.index, words });
            self.index += words.len();
        }
        self.finished = true;
    }
}
