//! Changes whole instructions, so that most inputs get past the reader and reach the rewrites.

use fastrand::Rng;
use spvkit_core::binary::{read_bytes, to_words};
use spvkit_core::grammar::Op;
use spvkit_core::ir::{HEADER_WORDS, Instruction, Module};

const GENERATOR: usize = 2;
const BOUND: usize = 3;

/// Returns the new size, or nothing if libFuzzer's own mutations should have this turn.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> Option<usize> {
    let mut random = Rng::with_seed(seed.into());
    let module = read_bytes(&data[..size]).ok().filter(|_| random.u8(..8) != 0)?;
    let mut header = to_words(&module)[..HEADER_WORDS].to_vec();
    let mut body: Vec<Vec<u32>> = module.instructions().map(|one| one.words().to_vec()).collect();
    let first = if random.u8(..8) == 0 { 0 } else { module.globals().count() };
    let (here, there) = (random.choice(first..body.len())?, random.choice(first..body.len())?);
    let chosen = module.instructions().nth(here)?;
    match random.u8(..10) {
        0 => header[GENERATOR] = random.u32(..),
        1 => _ = body.remove(here),
        2 => body.swap(here, there),
        3 => body.insert(there, with_fresh_result(chosen, &mut header[BOUND])),
        4 | 5 => {
            let (label, other) = (header[BOUND], like(&module, Op::Label, &mut random)?);
            header[BOUND] = label.checked_add(1)?;
            let branch = match conditions(&module).last() {
                Some(condition) => encode(Op::BranchConditional, &[condition, label, other]),
                None => encode(Op::Branch, &[label]),
            };
            body.splice(here..here, [branch, encode(Op::Label, &[label])]);
        }
        _ => {
            let mut words = Vec::new();
            chosen.each_use_word(|word| words.push(word));
            let word = random.choice(words)?;
            body[here][word] = like(&module, chosen.operand_definition(word)?.op(), &mut random)?;
        }
    }
    let words = header.iter().chain(body.iter().flatten());
    let bytes: Vec<u8> = words.flat_map(|word| word.to_le_bytes()).collect();
    data.get_mut(..bytes.len()).filter(|_| bytes.len() <= max_size)?.copy_from_slice(&bytes);
    Some(bytes.len())
}

/// The result of some instruction with this opcode.
fn like(module: &Module, op: Op, random: &mut Rng) -> Option<u32> {
    let candidates = module.instructions().filter(|found| found.op() == op);
    random.choice(candidates.filter_map(Instruction::result).collect::<Vec<_>>()).map(|id| id.0)
}

/// The Boolean values up to the first branch, which dominate most of the first function.
fn conditions(module: &Module) -> impl Iterator<Item = u32> {
    let early = module.instructions().take_while(|found| found.op() != Op::BranchConditional);
    early
        .filter(|found| found.type_definition().is_some_and(|kind| kind.op() == Op::TypeBool))
        .filter_map(|found| Some(found.result()?.0))
}

fn with_fresh_result(instruction: Instruction<'_>, bound: &mut u32) -> Vec<u32> {
    let mut words = instruction.words().to_vec();
    if instruction.result().is_some() {
        words[1 + usize::from(instruction.result_type().is_some())] = *bound;
        *bound = bound.wrapping_add(1);
    }
    words
}

fn encode(op: Op, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | u32::from(op.0)], operands].concat()
}
