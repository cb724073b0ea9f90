//! Encodes one instruction from a program's values, where assembly would have tokens.

use super::literal::{self, FLOAT, UNSIGNED};
use super::vocabulary::{self, suggest, values_in};
use crate::grammar::{EnumKind, Kind, Op, OperandSpec, Repeat};
use crate::ir::{Id, Module, NumberType, encode_string};

const ANY_IDS: &[OperandSpec] = &[OperandSpec { kind: Kind::Id, repeat: Repeat::Many }];

#[derive(Clone, Debug)]
pub enum Value {
    Id(Id),
    Integer(i128),
    Float(f64),
    /// A string, or the name of an enumerant or an operation.
    Text(String),
}

/// The opcode with this name, such as `OpLoad`.
pub fn opcode_named(name: &str) -> Result<Op, String> {
    let found = name.strip_prefix("Op").and_then(|rest| vocabulary::opcode(rest.as_bytes()));
    found.map(|info| info.op).ok_or_else(|| unknown("opcode", name, vocabulary::opcode_names()))
}

/// The value of an enumerant, or of mask bits joined by `|`.
pub fn enumerant_named(kind: EnumKind, names: &str) -> Result<u32, String> {
    names.split(|mark| mark == '|' && kind.info().is_mask).try_fold(0, |word, name| {
        let found = vocabulary::enumerant(kind, name.as_bytes());
        let complain = || unknown(kind.info().name, name, vocabulary::enumerant_names(kind));
        Ok(word | found.ok_or_else(complain)?.value)
    })
}

fn unknown<'n>(what: &str, name: &str, known: impl Iterator<Item = &'n str>) -> String {
    let hint = suggest(name.as_bytes(), known).map(|hint| format!(": {hint}"));
    format!("there is no {what} {name:?}{}", hint.unwrap_or_default())
}

/// The operand words of an instruction: its type if it has one, then `values`, and no result.
pub fn encode_values(
    module: &Module,
    op: Op,
    type_id: Option<Id>,
    values: &[Value],
) -> Result<Vec<u32>, String> {
    let info = op.info().ok_or_else(|| format!("{op} is unknown"))?;
    match type_id.map(|id| module.definition(id).is_some_and(|found| found.op().is_type())) {
        None if op.shape().has_type => return Err(format!("{op} needs a result type")),
        Some(_) if !op.shape().has_type => return Err(format!("{op} has no result type")),
        Some(false) => return Err(format!("the result type of {op} must be a type")),
        _ => {}
    }
    let words = type_id.map(|id| id.0).into_iter().collect();
    let mut encoder = Encoder { module, op, rest: values, words, finished: false };
    encoder.list(&info.operands[usize::from(op.shape().result_word)..])?;
    match encoder.rest.len() {
        0 => Ok(encoder.words),
        extra => {
            Err(format!("{op} takes {} operands here, not {}", values.len() - extra, values.len()))
        }
    }
}

struct Encoder<'a> {
    module: &'a Module,
    op: Op,
    rest: &'a [Value],
    words: Vec<u32>,
    /// Set once all operands are encoded, whatever the grammar still lists.
    finished: bool,
}

impl<'a> Encoder<'a> {
    fn list(&mut self, specs: &[OperandSpec]) -> Result<(), String> {
        for spec in specs {
            let mut is_due = spec.repeat == Repeat::Once || !self.rest.is_empty();
            while is_due && !self.finished {
                self.operand(spec.kind)?;
                is_due = spec.repeat == Repeat::Many && !self.rest.is_empty();
            }
        }
        Ok(())
    }

    fn operand(&mut self, kind: Kind) -> Result<(), String> {
        match kind {
            Kind::Id | Kind::ResultType | Kind::Result => self.id(),
            Kind::Integer | Kind::Unknown => self.number(UNSIGNED),
            Kind::Float => self.number(FLOAT),
            Kind::String => self.string(),
            Kind::TypedNumber => self.typed_number(),
            Kind::NumberIdPair => self.typed_number().and_then(|()| self.id()),
            Kind::IdIntegerPair => self.id().and_then(|()| self.number(UNSIGNED)),
            Kind::IdPair => self.id().and_then(|()| self.id()),
            Kind::ExtendedOpcode => self.extended_instruction(),
            Kind::SpecOpcode => self.spec_operation(),
            Kind::Enum(enumeration) => self.enumerant(enumeration),
        }
    }

    /// Takes the next value, which `read` must accept.
    fn take<T>(
        &mut self,
        wanted: impl FnOnce() -> String,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<T, String> {
        let Some((value, rest)) = self.rest.split_first() else {
            return Err(format!("{} lacks an operand: it needs {}", self.op, wanted()));
        };
        self.rest = rest;
        read(value).ok_or_else(|| {
            let given = match value {
                Value::Id(id) => id.to_string(),
                Value::Integer(number) => format!("the number {number}"),
                Value::Float(number) => format!("the number {number:?}"),
                Value::Text(text) => format!("{text:?}"),
            };
            format!("{} needs {}, not {given}", self.op, wanted())
        })
    }

    fn id(&mut self) -> Result<(), String> {
        let module = self.module;
        let read = |value: &Value| match *value {
            Value::Id(id) => module.definition(id).map(|_| id.0),
            _ => None,
        };
        let word = self.take(|| "something that the module defines".to_owned(), read)?;
        self.words.push(word);
        Ok(())
    }

    fn number(&mut self, number: NumberType) -> Result<(), String> {
        let read = |value: &Value| match *value {
            Value::Integer(integer) => number.bits_of_integer(integer),
            Value::Float(float) => number.bits_of_float(float),
            _ => None,
        };
        let bits = self.take(|| literal::describe(number), read)?;
        self.words.extend([bits as u32, (bits >> 32) as u32].iter().take(number.word_count()));
        Ok(())
    }

    /// The first word is the result type, or a switch's selector.
    fn typed_number(&mut self) -> Result<(), String> {
        let first = self.words.first().and_then(|&id| self.module.definition(Id(id)));
        let declared = first.map(|found| found.type_definition().unwrap_or(found));
        let number = declared.and_then(|found| NumberType::declared_by(found.words()));
        self.number(number.ok_or_else(|| format!("{} needs an integer or float type", self.op))?)
    }

    fn text(&mut self, wanted: impl FnOnce() -> String) -> Result<&'a str, String> {
        self.take(wanted, |value| match value {
            Value::Text(text) if !text.contains('\0') => Some(text.as_str()),
            _ => None,
        })
    }

    fn string(&mut self) -> Result<(), String> {
        let text = self.text(|| "a string with no NUL".to_owned())?;
        encode_string(text.as_bytes(), &mut self.words);
        Ok(())
    }

    /// Encodes a word that is given by name or by number, and returns it.
    fn named(
        &mut self,
        what: &str,
        look_up: impl FnOnce(&str) -> Result<u32, String>,
    ) -> Result<u32, String> {
        if let Some(Value::Integer(_)) = self.rest.first() {
            self.number(UNSIGNED)?;
        } else {
            let name = self.text(|| format!("the name of a {what}"))?;
            self.words.push(look_up(name)?);
        }
        Ok(self.words[self.words.len() - 1])
    }

    fn enumerant(&mut self, kind: EnumKind) -> Result<(), String> {
        let word = self.named(kind.info().name, |names| enumerant_named(kind, names))?;
        let mut known = values_in(kind, word).filter_map(|value| kind.enumerant(value));
        known.try_for_each(|enumerant| self.list(enumerant.parameters))
    }

    fn extended_instruction(&mut self) -> Result<(), String> {
        let import = Id(self.words[self.words.len() - 1]);
        let set = self.module.extended_set(import);
        let number = self.named("known instruction", |name| {
            let found = set.and_then(|set| vocabulary::extended_instruction(set, name.as_bytes()));
            let known = set.iter().flat_map(|set| set.instructions).map(|info| info.name);
            found.map(|info| info.number).ok_or_else(|| unknown("instruction", name, known))
        })?;
        let specs = match set.and_then(|set| set.instruction(number)) {
            Some(info) if !self.module.is_non_semantic_set(import) => info.operands,
            _ => ANY_IDS,
        };
        self.finish_with(specs)
    }

    fn spec_operation(&mut self) -> Result<(), String> {
        let look_up = |name: &str| opcode_named(&format!("Op{}", name.trim_start_matches("Op")));
        let word = self.named("operation", |name| look_up(name).map(|op| op.0.into()))?;
        let info = u16::try_from(word).ok().and_then(|code| Op(code).info());
        let info = info.filter(|info| vocabulary::is_spec_operation(info));
        self.finish_with(&info.ok_or("OpSpecConstantOp has no such operation")?.operands[2..])
    }

    fn finish_with(&mut self, specs: &[OperandSpec]) -> Result<(), String> {
        self.list(specs)?;
        self.finished = true;
        Ok(())
    }
}
