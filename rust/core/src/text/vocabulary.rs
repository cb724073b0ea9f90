//! Finds the grammar's entries by name, and the nearest name when there is none.

use std::iter::once;
use std::sync::LazyLock;

use hashbrown::HashMap;

use crate::grammar::{self, EnumKind, Enumerant, ExtendedInfo, ExtendedSet, Kind, OpcodeInfo};

type Name = &'static [u8];

/// Keyed without the `Op` prefix, as `OpSpecConstantOp` spells them.
static OPCODES: LazyLock<HashMap<Name, &OpcodeInfo>> = LazyLock::new(|| {
    let entries = grammar::opcodes().iter().flat_map(|info| {
        spellings(info.name, info.aliases).map(move |name| (&name.as_bytes()[2..], info))
    });
    entries.collect()
});

static ENUMERANTS: LazyLock<HashMap<(EnumKind, Name), &Enumerant>> = LazyLock::new(|| {
    let mut table = HashMap::new();
    for kind in EnumKind::all() {
        for entry in kind.info().enumerants {
            let names = spellings(entry.name, entry.aliases);
            table.extend(names.map(|name| ((kind, name.as_bytes()), entry)));
        }
    }
    table
});

fn spellings(
    name: &'static str,
    aliases: &'static [&'static str],
) -> impl Iterator<Item = &'static str> {
    once(name).chain(aliases.iter().copied())
}

/// `name` lacks the `Op` prefix.
#[inline]
pub fn opcode(name: &[u8]) -> Option<&'static OpcodeInfo> {
    OPCODES.get(name).copied()
}

#[inline]
pub fn enumerant(kind: EnumKind, name: &[u8]) -> Option<&'static Enumerant> {
    let table: &HashMap<(EnumKind, &[u8]), &'static Enumerant> = &ENUMERANTS;
    table.get(&(kind, name)).copied()
}

pub fn extended_instruction(set: &ExtendedSet, name: &[u8]) -> Option<&'static ExtendedInfo> {
    set.instructions.iter().find(|info| info.name.as_bytes() == name)
}

/// Whether `OpSpecConstantOp` can name the opcode: it has a value, and holds no opcode itself.
pub fn is_spec_operation(info: &OpcodeInfo) -> bool {
    let is_opcode = |kind| matches!(kind, Kind::SpecOpcode | Kind::ExtendedOpcode);
    info.op.shape().has_type && !info.operands.iter().any(|operand| is_opcode(operand.kind))
}

pub fn opcode_names() -> impl Iterator<Item = &'static str> {
    grammar::opcodes().iter().flat_map(|info| spellings(info.name, info.aliases))
}

pub fn enumerant_names(kind: EnumKind) -> impl Iterator<Item = &'static str> {
    kind.info().enumerants.iter().flat_map(|entry| spellings(entry.name, entry.aliases))
}

/// A hint that names the candidate nearest to a misspelled word, if one is near.
pub fn suggest<'c>(word: &[u8], candidates: impl Iterator<Item = &'c str>) -> Option<String> {
    const LONGER_THAN_ANY_NAME: usize = 100;
    let word = str::from_utf8(word).ok().filter(|word| word.len() < LONGER_THAN_ANY_NAME)?;
    let word = word.to_lowercase();
    let distance = |name: &str| strsim::osa_distance(&word, &name.to_lowercase());
    let (most, length, own) = (word.len().div_ceil(4), word.chars().count(), letters(&word));
    // Each character that only one of the two has takes an edit, which rules out most names cheaply.
    let may_be_near = |name: &&str| {
        name.len().abs_diff(length) <= most && {
            let other = letters(name);
            (own & !other).count_ones().max((other & !own).count_ones()) as usize <= most
        }
    };
    let nearest = candidates.filter(may_be_near).min_by_key(|name| distance(name))?;
    (distance(nearest) <= most).then(|| format!("did you mean `{nearest}`?"))
}

/// A bit for each character, whatever its case. Some characters share one.
fn letters(text: &str) -> u32 {
    text.chars().fold(0, |set, character| set | 1 << (character as u32 % u32::BITS))
}

/// The enumerant values in an operand's word: a mask's bits from the lowest, or else the word.
#[inline]
pub fn values_in(kind: EnumKind, word: u32) -> impl Iterator<Item = u32> {
    let is_mask = kind.info().is_mask;
    let mut rest = Some(word);
    std::iter::from_fn(move || {
        let bits = rest?;
        let value = if is_mask { bits & bits.wrapping_neg() } else { bits };
        rest = (bits != value).then_some(bits ^ value);
        Some(value)
    })
}
