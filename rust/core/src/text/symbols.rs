//! The ids of a text. Numeric ids keep their numbers, and named ones fill the gaps in order of
//! first use, so a name's number is known only at the end.

use hashbrown::HashMap;

use super::integer::parse_magnitude;
use crate::grammar::ExtendedSet;
use crate::ir::{Id, IdMap, NumberType};

#[derive(Clone, Copy)]
pub enum Symbol {
    Number(u32),
    /// The position of a name in order of first use.
    Name(u32),
}

/// What later instructions need to know about a definition.
#[derive(Clone, Copy)]
pub enum Meaning {
    Number(NumberType),
    Value { value_type: Symbol },
    Import { set: Option<&'static ExtendedSet>, non_semantic: bool },
    Other,
}

/// The number that an id's name stands for, if it stands for one.
#[inline]
pub fn numeric_id(name: &[u8]) -> Option<u32> {
    match name {
        // Nine decimal digits cannot overflow.
        [b'1'..=b'9', ..] if name.len() <= 9 => name.iter().try_fold(0, |number, byte| {
            byte.is_ascii_digit().then(|| number * 10 + u32::from(byte - b'0'))
        }),
        [b'0'..=b'9', ..] => u32::try_from(parse_magnitude(name).ok()?).ok(),
        _ => None,
    }
}

pub struct Symbols<'t> {
    names: HashMap<&'t [u8], u32>,
    numbers: IdMap<()>,
    highest_number: u32,
    named_meanings: Vec<Option<Meaning>>,
    numbered_meanings: IdMap<Meaning>,
    /// The words that hold a name's position until [`Self::number_names`].
    pending: Vec<usize>,
}

impl<'t> Symbols<'t> {
    pub fn new(text_length: usize) -> Self {
        const TYPICAL_BYTES_PER_ID: usize = 64;
        let expected = text_length / TYPICAL_BYTES_PER_ID;
        Symbols {
            names: HashMap::with_capacity(expected.min(1024)),
            numbers: IdMap::with_capacity(4 * expected),
            highest_number: 0,
            named_meanings: Vec::with_capacity(expected.min(1024)),
            numbered_meanings: IdMap::with_capacity(expected.min(1024)),
            pending: Vec::with_capacity(expected.min(1024)),
        }
    }

    /// Appends the word for the id `%name`.
    #[inline(always)]
    pub fn push(&mut self, name: &'t [u8], words: &mut Vec<u32>) -> Symbol {
        // Ids lie between 0 and the bound, which is one word. Other numbers are only names.
        if let Some(number) = numeric_id(name).filter(|number| (1..u32::MAX).contains(number)) {
            self.numbers.insert(Id(number), ());
            self.highest_number = self.highest_number.max(number);
            words.push(number);
            return Symbol::Number(number);
        }
        let position = *self.names.entry(name).or_insert_with(|| {
            self.named_meanings.push(None);
            self.named_meanings.len() as u32 - 1
        });
        self.pending.push(words.len());
        words.push(position);
        Symbol::Name(position)
    }

    /// The first definition counts, as it does in a module.
    #[inline]
    pub fn define(&mut self, symbol: Symbol, meaning: Meaning) {
        match symbol {
            _ if self.meaning(symbol).is_some() => {}
            Symbol::Number(number) => _ = self.numbered_meanings.insert(Id(number), meaning),
            Symbol::Name(position) => self.named_meanings[position as usize] = Some(meaning),
        }
    }

    #[inline]
    pub fn meaning(&self, symbol: Symbol) -> Option<Meaning> {
        match symbol {
            Symbol::Number(number) => self.numbered_meanings.get(Id(number)),
            Symbol::Name(position) => self.named_meanings[position as usize],
        }
    }

    /// The number type that the symbol is, or that its value has.
    pub fn number_type(&self, symbol: Symbol) -> Option<NumberType> {
        let meaning = match self.meaning(symbol)? {
            Meaning::Value { value_type } => self.meaning(value_type)?,
            other => other,
        };
        if let Meaning::Number(number) = meaning { Some(number) } else { None }
    }

    /// Prepares to encode the same text again, with every definition known from the start.
    pub fn restart(&mut self) {
        self.pending.clear();
    }

    /// Gives each name its number in `words`, and returns the id bound.
    pub fn number_names(&self, words: &mut [u32]) -> u32 {
        let free = (1..=u32::MAX).filter(|&number| self.numbers.get(Id(number)).is_none());
        let numbers: Vec<u32> = free.take(self.named_meanings.len()).collect();
        for &index in &self.pending {
            words[index] = numbers[words[index] as usize];
        }
        self.highest_number.max(numbers.last().copied().unwrap_or(0)).saturating_add(1)
    }
}
