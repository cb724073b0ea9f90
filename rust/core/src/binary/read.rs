//! Checks each instruction against the grammar while it indexes a file's words.

use spirv::MAGIC_NUMBER;

use crate::grammar::Op;
use crate::ir::{HEADER_WORDS, Instruction, Loader, Module, Version, string_words};
use crate::limits::MAX_BYTES;
use crate::{Place, ReadError, memory};

/// Whether the bytes start like a binary module, in either byte order.
pub fn has_magic_number(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

/// Refuses a file, in any form, that is past the limit or would not fit in memory.
pub fn require_size(bytes: usize) -> Result<(), ReadError> {
    if bytes <= MAX_BYTES {
        return Ok(memory::require_for_file(bytes)?);
    }
    let message = format!("it is larger than {} MiB, spvkit's limit", MAX_BYTES >> 20);
    Err(ReadError::new("too-large", Place::Byte(MAX_BYTES), message))
}

/// Reads a module in either byte order, ignoring zero padding at its end.
pub fn read_bytes(bytes: &[u8]) -> Result<Module, ReadError> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let words = chunks.iter().map(|&chunk| u32::from_le_bytes(chunk)).collect();
    let module = read_words(words)?;
    if rest.iter().any(|&byte| byte != 0) {
        return Err(truncated(chunks.len(), "it ends in the middle of a word".to_owned()));
    }
    Ok(module)
}

/// Like [`read_bytes`]. The place in an error is the byte at which the instruction starts.
pub fn read_words(mut words: Vec<u32>) -> Result<Module, ReadError> {
    if words.first() == Some(&MAGIC_NUMBER.swap_bytes()) {
        words.iter_mut().for_each(|word| *word = word.swap_bytes());
    }
    check_header(&words)?;
    memory::require_for_module(&words)?;
    let mut loader = Loader::new(words);
    // A switch's layout depends on its selector, which misordered blocks may define later. So does
    // a constant's on its type.
    let mut postponed = Vec::new();
    let mut offset = loader.push_routine(HEADER_WORDS);
    while let Some(&first) = loader.words().get(offset) {
        let (op, count) = (Op::of(first), (first >> 16) as usize);
        let rest = &loader.words()[offset..];
        if count == 0 && rest.iter().all(|&word| word == 0) {
            break;
        }
        check_extent(op, count, rest.len(), offset)?;
        check_nesting(op, loader.function.is_some(), offset)?;
        let slot = loader.push(op, offset, count);
        let awaits_type = || {
            matches!(op, Op::Constant | Op::SpecConstant)
                && loader.module.get(slot).type_definition().is_none()
        };
        if op == Op::Switch || awaits_type() {
            postponed.push((slot, offset));
        } else if !op.shape().is_plain(count) {
            check_operands(loader.module.get(slot), offset)?;
        }
        offset = loader.push_routine(offset + count);
    }
    if let Some(function) = loader.function {
        let id = loader.module.get(function).result_id();
        return Err(truncated(offset, format!("function {id} has no OpFunctionEnd")));
    }
    let module = loader.finish(offset);
    postponed
        .into_iter()
        .try_for_each(|(slot, offset)| check_operands(module.get(slot), offset))?;
    Ok(module)
}

fn check_header(words: &[u32]) -> Result<(), ReadError> {
    if words.first().is_some_and(|&first| first != MAGIC_NUMBER) {
        let message = "it does not start with SPIR-V's magic number";
        return Err(ReadError::new("not-spirv", Place::Byte(0), message));
    }
    if words.len() < HEADER_WORDS {
        return Err(truncated(words.len(), "it ends inside the header".to_owned()));
    }
    require_size(size_of_val(words))?;
    let version = Version(words[1]);
    if !(Version::new(1, 0)..Version::new(1, 7)).contains(&version) {
        let message = format!("the header states SPIR-V {version}, and spvkit reads 1.0 to 1.6");
        return Err(ReadError::new("unsupported-version", Place::Byte(4), message));
    }
    Ok(())
}

#[inline]
fn check_extent(op: Op, count: usize, available: usize, offset: usize) -> Result<(), ReadError> {
    if count == 0 {
        Err(malformed(offset, format!("{op} has a word count of 0")))
    } else if count > available {
        Err(truncated(offset, format!("{op} needs {count} words and has {available}")))
    } else {
        Ok(())
    }
}

#[inline]
fn check_nesting(op: Op, in_function: bool, offset: usize) -> Result<(), ReadError> {
    match (op, in_function) {
        (Op::Function, true) => {
            Err(malformed(offset, "OpFunction comes before the last one's OpFunctionEnd".into()))
        }
        (Op::FunctionEnd, false) => Err(malformed(offset, format!("{op} is outside a function"))),
        _ => Ok(()),
    }
}

fn check_operands(instruction: Instruction<'_>, offset: usize) -> Result<(), ReadError> {
    if instruction.is_simple_decoration() || is_sound_name(instruction) {
        return Ok(());
    }
    instruction
        .try_each_operand(|_| {})
        .map_err(|fault| malformed(offset, format!("{} {fault}", instruction.op())))
}

/// Names are the commonest instructions after decorations that are not plain.
#[inline]
fn is_sound_name(instruction: Instruction<'_>) -> bool {
    let start = match instruction.op() {
        Op::Name => 2,
        Op::MemberName => 3,
        _ => return false,
    };
    let text = instruction.words().get(start..).unwrap_or_default();
    string_words(text).is_some_and(|count| count == text.len())
}

#[cold]
fn malformed(word_offset: usize, message: String) -> ReadError {
    ReadError::new("malformed", Place::Byte(word_offset * 4), message)
}

#[cold]
fn truncated(word_offset: usize, detail: String) -> ReadError {
    ReadError::truncated(Place::Byte(word_offset * 4), &detail)
}
