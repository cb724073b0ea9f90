//! Encodes operands, by the grammar until a raw `!word` and by their looks after one.

use super::Encoder;
use crate::grammar::{EnumKind, ExtendedSet, Kind, OperandSpec, Repeat};
use crate::ir::{NumberType, encode_string};
use crate::text::fault::{Fault, quote, syntax};
use crate::text::integer::{self, NumberError};
use crate::text::lexer::{Token, TokenKind};
use crate::text::literal::{self, FLOAT, SIGNED, UNSIGNED};
use crate::text::symbols::{Meaning, Symbol};
use crate::text::vocabulary::{self, suggest, values_in};

const ANY_IDS: &[OperandSpec] = &[OperandSpec { kind: Kind::Id, repeat: Repeat::Many }];

impl<'t> Encoder<'t> {
    /// Recursion here follows the nesting of the grammar, never that of the input.
    pub(super) fn operands(&mut self, specs: &[OperandSpec]) -> Result<(), Fault> {
        for spec in specs {
            if self.current.finished {
                break;
            }
            match spec.repeat {
                Repeat::Once => self.operand(spec.kind)?,
                Repeat::Optional if self.lexer.has_operand() => self.operand(spec.kind)?,
                Repeat::Optional => {}
                Repeat::Many => {
                    while self.lexer.has_operand() {
                        self.operand(spec.kind)?;
                    }
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn operand(&mut self, kind: Kind) -> Result<(), Fault> {
        if kind == Kind::Id && self.lexer.next.kind == TokenKind::Id {
            let token = self.lexer.take();
            return self.id(token).map(drop);
        }
        self.other_operand(kind)
    }

    fn other_operand(&mut self, kind: Kind) -> Result<(), Fault> {
        let token = self.operand_token(|| describe(kind))?;
        if token.kind == TokenKind::Immediate {
            self.immediate(token)?;
            return self.raw_operands();
        }
        match kind {
            Kind::Id | Kind::ResultType | Kind::Result => self.id(token).map(drop),
            Kind::Integer => self.number(token, UNSIGNED),
            Kind::Float => self.number(token, FLOAT),
            Kind::String => self.string(token),
            Kind::TypedNumber => self.typed_number(token),
            Kind::NumberIdPair => self.typed_number(token).and_then(|()| self.second(Kind::Id)),
            Kind::IdIntegerPair => self.id(token).and_then(|_| self.second(Kind::Integer)),
            Kind::IdPair => self.id(token).and_then(|_| self.second(Kind::Id)),
            Kind::ExtendedOpcode => self.extended_instruction(token),
            Kind::SpecOpcode => self.spec_operation(token),
            Kind::Enum(enumeration) => self.enumerants(token, enumeration),
            Kind::Unknown => self.raw_operand(token),
        }
    }

    fn second(&mut self, kind: Kind) -> Result<(), Fault> {
        if self.current.finished { Ok(()) } else { self.operand(kind) }
    }

    /// Encodes the rest of the instruction without the grammar.
    pub(super) fn raw_operands(&mut self) -> Result<(), Fault> {
        while self.lexer.has_operand() {
            let token = self.lexer.take();
            self.raw_operand(token)?;
        }
        self.current.finished = true;
        Ok(())
    }

    pub(super) fn raw_operand(&mut self, token: Token<'t>) -> Result<(), Fault> {
        match (token.kind, token.text) {
            (TokenKind::Id, _) => self.id(token).map(drop),
            (TokenKind::String, _) => self.string(token),
            (TokenKind::Immediate, _) => self.immediate(token).map(drop),
            (_, [b'0'..=b'9' | b'+' | b'-' | b'.', ..]) if token.text.contains(&b'.') => {
                self.number(token, FLOAT)
            }
            (_, [b'-', ..]) => self.number(token, SIGNED),
            (_, [b'0'..=b'9' | b'+', ..]) => self.number(token, UNSIGNED),
            _ => Err(self.unexpected(token, "a number, a string or an id, as after any raw word,")),
        }
    }

    pub(super) fn immediate(&mut self, token: Token<'t>) -> Result<u32, Fault> {
        let word = integer::parse(&token.text[1..], 32, false).map_err(|_| {
            let message = format!("{} is not a raw 32-bit word", quote(token.text));
            syntax(token.offset, message, None)
        })? as u32;
        self.output.words.push(word);
        Ok(word)
    }

    #[inline]
    pub(super) fn id(&mut self, token: Token<'t>) -> Result<Symbol, Fault> {
        if token.kind != TokenKind::Id {
            return Err(self.unexpected(token, "an id"));
        }
        let symbol = self.symbols.push(&token.text[1..], &mut self.output.words);
        self.current.first_id.get_or_insert(symbol);
        self.current.last_id = Some(symbol);
        Ok(symbol)
    }

    fn string(&mut self, token: Token<'t>) -> Result<(), Fault> {
        if token.kind != TokenKind::String {
            return Err(self.unexpected(token, "a string in double quotes"));
        }
        let content = &token.text[1..token.text.len() - 1];
        if memchr::memchr2(b'\\', 0, content).is_none() {
            encode_string(content, &mut self.output.words);
        } else if let Some(zero) = memchr::memchr(0, token.text) {
            let message = "a string cannot hold a NUL character".to_owned();
            return Err(syntax(token.offset + zero, message, None));
        } else {
            encode_string(&unescape(content), &mut self.output.words);
        }
        Ok(())
    }

    #[inline]
    fn number(&mut self, token: Token<'t>, number: NumberType) -> Result<(), Fault> {
        let bits = self.parse_number(token, number)?;
        self.output.words.push(bits as u32);
        if number.width() > 32 {
            self.output.words.push((bits >> 32) as u32);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn parse_number(&self, token: Token<'t>, number: NumberType) -> Result<u64, Fault> {
        match literal::parse(token.text, number) {
            Some(Ok(bits)) => Ok(bits),
            failure => Err(self.bad_number(token, number, failure.and_then(Result::err))),
        }
    }

    #[cold]
    fn bad_number(&self, token: Token<'t>, number: NumberType, why: Option<NumberError>) -> Fault {
        let wanted = literal::describe(number);
        match why {
            Some(NumberError::Invalid) => self.unexpected(token, &wanted),
            Some(NumberError::OutOfRange) => {
                let message = format!("{} is out of range for {wanted}", quote(token.text));
                syntax(token.offset, message, None)
            }
            None => {
                let message = format!("there is no syntax for {wanted} with this encoding");
                syntax(token.offset, message, Some("write each word as `!number`".to_owned()))
            }
        }
    }

    fn typed_number(&mut self, token: Token<'t>) -> Result<(), Fault> {
        match self.current.first_id.and_then(|symbol| self.symbols.number_type(symbol)) {
            Some(number) => self.number(token, number),
            None => self.postpone(token, "a type that is defined as a scalar integer or float"),
        }
    }

    /// Leaves the rest of an instruction to the second pass, when all definitions are known.
    #[cold]
    fn postpone(&mut self, token: Token<'t>, wanted: &str) -> Result<(), Fault> {
        if self.is_second_pass {
            let message = format!("{} needs {wanted} for {}", self.current.name, quote(token.text));
            return Err(syntax(token.offset, message, None));
        }
        (self.looked_ahead, self.current.finished) = (true, true);
        while self.lexer.has_operand() {
            let token = self.lexer.take();
            // Names are numbered in order of first use.
            if token.kind == TokenKind::Id {
                self.id(token)?;
            }
        }
        Ok(())
    }

    fn enumerants(&mut self, token: Token<'t>, kind: EnumKind) -> Result<(), Fault> {
        if let Some(enumerant) = vocabulary::enumerant(kind, token.text) {
            self.output.words.push(enumerant.value);
            return self.operands(enumerant.parameters);
        }
        let (mut mask, mut offset) = (0, token.offset);
        for text in token.text.split(|&byte| byte == b'|' && kind.info().is_mask) {
            let bit = vocabulary::enumerant(kind, text);
            mask |= bit.ok_or_else(|| self.bad_name(Token { text, offset, ..token }, kind))?.value;
            offset += text.len() + 1;
        }
        self.output.words.push(mask);
        let mut bits = values_in(kind, mask).filter_map(|bit| kind.enumerant(bit));
        bits.try_for_each(|bit| self.operands(bit.parameters))
    }

    #[cold]
    fn bad_name(&self, token: Token<'t>, kind: EnumKind) -> Fault {
        if token.kind != TokenKind::Word {
            return self.unexpected(token, &describe(Kind::Enum(kind)));
        }
        let hint = match integer::parse_magnitude(token.text) {
            Ok(number) => Some(format!("to give it by number, write `!{number}`")),
            Err(_) if token.text.is_empty() => Some("write no spaces around `|`".to_owned()),
            Err(_) => suggest(token.text, vocabulary::enumerant_names(kind)),
        };
        syntax(token.offset, format!("unknown {} {}", kind.info().name, quote(token.text)), hint)
    }

    fn extended_instruction(&mut self, token: Token<'t>) -> Result<(), Fault> {
        let import = self.current.last_id.and_then(|symbol| self.symbols.meaning(symbol));
        let Some(Meaning::Import { set, non_semantic }) = import else {
            return self.postpone(token, "a set that is defined by OpExtInstImport");
        };
        let number = match set.and_then(|set| vocabulary::extended_instruction(set, token.text)) {
            Some(info) => info.number,
            None => {
                integer::parse(token.text, 32, false).map_err(|_| bad_extended(token, set))? as _
            }
        };
        self.output.words.push(number);
        match set.and_then(|set| set.instruction(number)) {
            _ if non_semantic => self.finish_with(ANY_IDS),
            Some(info) => self.finish_with(info.operands),
            None => self.raw_operands(),
        }
    }

    fn spec_operation(&mut self, token: Token<'t>) -> Result<(), Fault> {
        let info =
            vocabulary::opcode(token.text).filter(|info| vocabulary::is_spec_operation(info));
        let Some(info) = info else {
            let message = format!("OpSpecConstantOp has no operation {}", quote(token.text));
            let others = vocabulary::opcode_names().map(|name| &name[2..]);
            let hint = suggest(token.text, others.filter(|name| name.as_bytes() != token.text));
            return Err(syntax(token.offset, message, hint));
        };
        self.output.words.push(info.op.0.into());
        self.finish_with(&info.operands[2..])
    }

    fn finish_with(&mut self, specs: &[OperandSpec]) -> Result<(), Fault> {
        self.operands(specs)?;
        self.current.finished = true;
        Ok(())
    }
}

/// A backslash stands for the character after it, whatever that is.
fn unescape(content: &[u8]) -> Vec<u8> {
    let mut escaped = false;
    let is_kept = |&byte: &u8| {
        escaped = byte == b'\\' && !escaped;
        !escaped
    };
    content.iter().copied().filter(is_kept).collect()
}

#[cold]
fn bad_extended(token: Token<'_>, set: Option<&ExtendedSet>) -> Fault {
    let name = quote(token.text);
    let Some(set) = set else {
        let hint = "give the instruction's number".to_owned();
        return syntax(token.offset, format!("{name} is from an unknown set"), Some(hint));
    };
    let hint = suggest(token.text, set.instructions.iter().map(|info| info.name));
    syntax(token.offset, format!("{} has no instruction {name}", set.name), hint)
}

#[cold]
fn describe(kind: Kind) -> String {
    match kind {
        Kind::Id | Kind::Result | Kind::ResultType | Kind::IdPair | Kind::IdIntegerPair => "an id",
        Kind::Integer | Kind::Float | Kind::TypedNumber | Kind::NumberIdPair => "a number",
        Kind::String => "a string",
        Kind::ExtendedOpcode | Kind::SpecOpcode => "the name of an operation",
        Kind::Unknown => "a word",
        Kind::Enum(kind) => return format!("a value of {}", kind.info().name),
    }
    .to_owned()
}
