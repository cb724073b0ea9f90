//! Turns tokens into words, an instruction at a time.

mod operands;

use super::fault::{Fault, quote, syntax, truncated};
use super::lexer::{Lexer, Token, TokenKind};
use super::symbols::{Meaning, Symbol, Symbols};
use super::vocabulary;
use crate::grammar::{ExtendedSet, Op, OpcodeInfo, is_non_semantic};
use crate::ir::{HEADER_WORDS, MAX_WORDS, NumberType, decode_string};

pub struct Encoded {
    /// With room for the header.
    pub words: Vec<u32>,
    /// For each instruction, the index of its first word and its offset in the text.
    pub starts: Vec<(usize, usize)>,
    pub bound: u32,
    pub has_unknown_opcode: bool,
}

pub struct Encoder<'t> {
    text: &'t [u8],
    lexer: Lexer<'t>,
    symbols: Symbols<'t>,
    output: Encoded,
    current: Current,
    /// Whether an instruction needed a definition that had not been seen.
    looked_ahead: bool,
    is_second_pass: bool,
}

/// The instruction being encoded.
#[derive(Default)]
struct Current {
    name: &'static str,
    result_type: Option<Symbol>,
    /// The latest id: an extended instruction's set.
    last_id: Option<Symbol>,
    /// What gives its literals their type: the result type, or a switch's selector.
    first_id: Option<Symbol>,
    /// Set once all its operands are encoded, whatever the grammar still lists.
    finished: bool,
}

impl<'t> Encoder<'t> {
    pub fn encode(text: &'t [u8]) -> Result<Encoded, Fault> {
        let mut encoder = Encoder {
            text,
            lexer: Lexer::new(text),
            symbols: Symbols::new(text.len()),
            output: Encoded {
                words: Vec::with_capacity(text.len() / 8 + HEADER_WORDS),
                starts: Vec::with_capacity(text.len() / 32),
                bound: 0,
                has_unknown_opcode: false,
            },
            current: Current::default(),
            looked_ahead: false,
            is_second_pass: false,
        };
        encoder.instructions()?;
        // With blocks out of order, a switch can come before the definition of its selector.
        if encoder.looked_ahead {
            encoder.restart();
            encoder.instructions()?;
        }
        encoder.output.bound = encoder.symbols.number_names(&mut encoder.output.words);
        Ok(encoder.output)
    }

    fn restart(&mut self) {
        self.is_second_pass = true;
        self.lexer = Lexer::new(self.text);
        self.symbols.restart();
        self.output.words.clear();
        self.output.starts.clear();
    }

    fn instructions(&mut self) -> Result<(), Fault> {
        self.output.words.resize(HEADER_WORDS, 0);
        loop {
            crate::interrupt::step(self.output.starts.len());
            let first = self.lexer.take();
            self.output.starts.push((self.output.words.len(), first.offset));
            match first.kind {
                TokenKind::Result => {
                    let opcode = self.lexer.take();
                    self.instruction(Some(first), opcode)?;
                }
                TokenKind::Opcode => self.instruction(None, first)?,
                TokenKind::Immediate => {
                    self.raw_operand(first)?;
                    self.raw_operands()?;
                }
                TokenKind::End => return Ok(()),
                _ => return Err(self.stray(first)),
            }
        }
    }

    #[inline]
    fn instruction(&mut self, result: Option<Token<'t>>, opcode: Token<'t>) -> Result<(), Fault> {
        let Some(info) = opcode.text.strip_prefix(b"Op").and_then(vocabulary::opcode) else {
            return self.unlisted_instruction(result, opcode);
        };
        let shape = info.op.shape();
        if result.is_some() != (shape.result_word != 0) {
            return Err(misplaced_result(info, result, opcode));
        }
        let start = self.output.words.len();
        self.output.words.push(0);
        self.current = Current { name: info.name, ..Current::default() };
        let is_raw = shape.has_type && self.result_type()?;
        let result =
            result.map(|token| self.symbols.push(&token.text[1..], &mut self.output.words));
        if is_raw {
            self.raw_operands()?;
        } else {
            self.operands(&info.operands[usize::from(shape.result_word)..])?;
        }
        let count = self.output.words.len() - start;
        if count > MAX_WORDS {
            let message = format!("{} has {count} words, and the most is {MAX_WORDS}", info.name);
            return Err(syntax(opcode.offset, message, None));
        }
        self.output.words[start] = (count as u32) << 16 | u32::from(info.op.0);
        if let Some(result) = result {
            self.symbols.define(result, self.meaning(&self.output.words[start..]));
        }
        Ok(())
    }

    /// Says whether the type was a raw word, which makes the operands after it raw too.
    #[inline]
    fn result_type(&mut self) -> Result<bool, Fault> {
        let token = self.operand_token(|| "a result type".to_owned())?;
        let is_raw = token.kind == TokenKind::Immediate;
        self.current.result_type =
            Some(if is_raw { Symbol::Number(self.immediate(token)?) } else { self.id(token)? });
        Ok(is_raw)
    }

    #[inline]
    fn meaning(&self, words: &[u32]) -> Meaning {
        match self.current.result_type {
            Some(value_type) => Meaning::Value { value_type },
            None if Op::of(words[0]) == Op::ExtInstImport => {
                let name = decode_string(&words[2..]);
                let (set, non_semantic) = (ExtendedSet::named(&name), is_non_semantic(&name));
                Meaning::Import { set, non_semantic }
            }
            None => NumberType::declared_by(words).map_or(Meaning::Other, Meaning::Number),
        }
    }

    #[cold]
    fn unlisted_instruction(
        &mut self,
        result: Option<Token<'t>>,
        opcode: Token<'t>,
    ) -> Result<(), Fault> {
        match (result, opcode.text) {
            (None, b"OpUnknown") => self.unknown_instruction(opcode),
            (Some(result), b"OpUnknown") => {
                let hint = "write the id among the operands".to_owned();
                Err(syntax(result.offset, "OpUnknown has no result".to_owned(), Some(hint)))
            }
            (_, []) => Err(self.ended("an opcode")),
            (_, name) => {
                let hint = vocabulary::suggest(name, vocabulary::opcode_names());
                Err(syntax(opcode.offset, format!("unknown opcode {}", quote(name)), hint))
            }
        }
    }

    /// `OpUnknown(opcode, word count) operands`
    fn unknown_instruction(&mut self, keyword: Token<'t>) -> Result<(), Fault> {
        self.current = Current { name: "OpUnknown", ..Current::default() };
        self.output.has_unknown_opcode = true;
        self.punctuation(b"(")?;
        let opcode = self.half_word("an opcode's number")?;
        self.punctuation(b",")?;
        let count = self.half_word("a word count")?;
        self.punctuation(b")")?;
        let end = self.output.words.len() + count as usize;
        self.output.words.push(count << 16 | opcode);
        while self.output.words.len() < end {
            let token = self.operand_token(|| format!("{count} words in all"))?;
            self.raw_operand(token)?;
        }
        if self.output.words.len() > end {
            let message = format!("OpUnknown has more than the {count} words that it states");
            return Err(syntax(keyword.offset, message, None));
        }
        Ok(())
    }

    fn half_word(&mut self, what: &str) -> Result<u32, Fault> {
        let token = self.operand_token(|| what.to_owned())?;
        Ok(self.parse_number(token, NumberType::Integer { width: 16, signed: false })? as u32)
    }

    fn punctuation(&mut self, mark: &[u8]) -> Result<(), Fault> {
        let token = self.operand_token(|| quote(mark))?;
        if token.text == mark { Ok(()) } else { Err(self.unexpected(token, &quote(mark))) }
    }

    /// The next token, which the instruction needs.
    #[inline]
    fn operand_token(&mut self, wanted: impl FnOnce() -> String) -> Result<Token<'t>, Fault> {
        if self.lexer.has_operand() { Ok(self.lexer.take()) } else { Err(self.missing(&wanted())) }
    }

    #[cold]
    fn missing(&self, wanted: &str) -> Fault {
        let name = self.current.name;
        if self.lexer.next.kind == TokenKind::End {
            return self.ended(&format!("{wanted} for {name}"));
        }
        let offset = self.output.starts.last().map_or(0, |&(_, offset)| offset);
        syntax(offset, format!("{name} lacks an operand: it needs {wanted}"), None)
    }

    #[cold]
    fn ended(&self, wanted: &str) -> Fault {
        truncated(self.text.trim_ascii_end().len(), &format!("it ends where it needs {wanted}"))
    }

    #[cold]
    fn unexpected(&self, token: Token<'t>, wanted: &str) -> Fault {
        if token.kind == TokenKind::OpenString {
            return truncated(token.offset, "a string has no closing quote");
        }
        let (name, found) = (self.current.name, quote(token.text));
        let is_bad_id = token.kind == TokenKind::Word && token.text.starts_with(b"%");
        let hint = is_bad_id.then(|| "an id is `%` and then letters, digits or `_`".to_owned());
        syntax(token.offset, format!("{name} needs {wanted} here, not {found}"), hint)
    }

    /// A token where an instruction should start.
    #[cold]
    fn stray(&self, token: Token<'t>) -> Fault {
        let hint = match (token.text, self.current.name) {
            ([b'/' | b'#', ..], _) => Some("comments start with `;`".to_owned()),
            ([b'%', ..], _) if token.kind == TokenKind::Word => {
                Some("an id is `%` and then letters, digits or `_`".to_owned())
            }
            (word, previous) => {
                vocabulary::suggest(word, vocabulary::opcode_names()).or_else(|| {
                    (!previous.is_empty()).then(|| format!("{previous} takes no more operands"))
                })
            }
        };
        let message = format!("expected an opcode or `%id =`, not {}", quote(token.text));
        syntax(token.offset, message, hint)
    }
}

#[cold]
fn misplaced_result(info: &OpcodeInfo, result: Option<Token<'_>>, opcode: Token<'_>) -> Fault {
    let name = info.name;
    match result {
        Some(result) => syntax(result.offset, format!("{name} has no result"), None),
        None => {
            let hint = format!("write `%name = {name}`");
            syntax(opcode.offset, format!("{name} needs a result id"), Some(hint))
        }
    }
}
