//! Tells a module, sound or damaged, from prose and programs that only mention SPIR-V.

use super::{encoding, number_list};
use crate::binary;

/// A file that has control characters this early is no text, not even a damaged one.
const TEXT_PREFIX: usize = 256;
const SAMPLED_LINES: usize = 8;

/// Whether a file that starts with these bytes holds a module. Gives nothing for text in which
/// one may yet follow. A file that `is_named` as a module needs less to show for it.
pub fn resembles_spirv(start: &[u8], is_named: bool) -> Option<bool> {
    if binary::has_magic_number(start) {
        return Some(true);
    }
    let text = &*encoding::decode(start).text;
    if text.is_empty() {
        return Some(is_named);
    }
    if !encoding::is_text(&text[..text.len().min(TEXT_PREFIX)]) {
        return Some(binary::has_magic_number(text));
    }
    if resembles_assembly(text, is_named)
        || number_list::resembles_module(text)
        || (is_named && number_list::is_present(text))
    {
        return Some(true);
    }
    let is_padded = start.ends_with(&[0, 0]);
    if encoding::is_text(text) && !is_padded { None } else { Some(false) }
}

fn resembles_assembly(text: &[u8], is_named: bool) -> bool {
    let lines = text.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    let mut code = lines.filter(|line| !line.is_empty() && !line.starts_with(b";")).peekable();
    if is_named && (text.starts_with(b"; SPIR-V") || code.peek().is_some_and(|l| is_instruction(l)))
    {
        return true;
    }
    if !code.peek().is_some_and(|line| line.starts_with(b"OpCapability")) {
        return false;
    }
    let (mut sampled, mut instructions) = (0, 0);
    for line in code.take(SAMPLED_LINES) {
        sampled += 1;
        instructions += usize::from(is_instruction(line));
        // A string that stays open, such as a shader's source, may go on with any text.
        if memchr::memchr_iter(b'"', line).count() % 2 == 1 {
            break;
        }
    }
    // Damage may have spoiled a few.
    3 * instructions >= 2 * sampled
}

/// Whether the line is an opcode and operands. In a sentence, some words are in lower case.
fn is_instruction(line: &[u8]) -> bool {
    let code = line.split(|byte| b";\"".contains(byte)).next().unwrap_or(line);
    let words = code.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let mut words = words.skip_while(|word| matches!(word, [b'%', ..] | [b'=']));
    let Some(opcode) = words.next() else { return line.starts_with(b"%") };
    b"Op".starts_with(&opcode[..opcode.len().min(2)])
        && opcode.iter().all(u8::is_ascii_alphanumeric)
        && !words.any(|word| word[0].is_ascii_lowercase())
}
