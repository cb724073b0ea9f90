//! The `OpGroupNonUniform` instructions.

use spirv::GroupOperation;

use super::patterns::{BOOL, FLOAT, INTEGER, PLAIN, Pattern, UNSIGNED};
use super::scopes;
use super::site::{Site, Verdict};
use crate::grammar::Op;

const BALLOT: Pattern = UNSIGNED.count(4);
const FLAG: Pattern = BOOL.scalar();
const LANE: Pattern = UNSIGNED.scalar();

pub fn judge(site: Site<'_>) -> Verdict {
    scopes::execution_scope(site, 0)?;
    let (op, result) = (site.op(), site.result()?);
    let signature =
        |gives, first, takes: &[Pattern]| result.is(gives).and(site.operands_are(first, takes));
    match op {
        Op::GroupNonUniformElect => signature(FLAG, 1, &[]),
        Op::GroupNonUniformAll | Op::GroupNonUniformAny => signature(FLAG, 1, &[FLAG]),
        Op::GroupNonUniformAllEqual => signature(FLAG, 1, &[PLAIN]),
        Op::GroupNonUniformBallot => signature(BALLOT, 1, &[FLAG]),
        Op::GroupNonUniformInverseBallot => signature(FLAG, 1, &[BALLOT]),
        Op::GroupNonUniformBallotBitExtract => signature(FLAG, 1, &[BALLOT, LANE]),
        Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB => {
            signature(LANE, 1, &[BALLOT])
        }
        Op::GroupNonUniformBallotBitCount => {
            let is_plain = site.word(1) <= GroupOperation::ExclusiveScan as u32;
            site.require(is_plain || !site.is_vulkan, "operand-type", "can only reduce or scan")?;
            signature(LANE, 2, &[BALLOT])
        }
        _ if (Op::GroupNonUniformIAdd..=Op::GroupNonUniformLogicalXor).contains(&op) => {
            site.operand_has(2, result.is(reduced(op))?.ty, "the result")?;
            reduction(site)
        }
        _ => {
            site.operand_has(1, result.is(PLAIN)?.ty, "the result")?;
            exchange(site)
        }
    }
}

fn reduced(op: Op) -> Pattern {
    match op {
        Op::GroupNonUniformFAdd
        | Op::GroupNonUniformFMul
        | Op::GroupNonUniformFMin
        | Op::GroupNonUniformFMax => FLOAT,
        Op::GroupNonUniformUMin | Op::GroupNonUniformUMax => UNSIGNED,
        _ if op >= Op::GroupNonUniformLogicalAnd => BOOL,
        _ => INTEGER,
    }
}

fn reduction(site: Site<'_>) -> Verdict {
    let is_clustered = site.word(1) == GroupOperation::ClusteredReduce as u32;
    let is_partitioned = site.word(1) > GroupOperation::ClusteredReduce as u32;
    if site.words().len() < 4 {
        return site.require(
            !is_clustered && !is_partitioned,
            "operand-type",
            "lacks its last operand",
        );
    }
    if is_partitioned {
        return site.operands_are(3, &[INTEGER.count(4)]);
    }
    site.operands_are(3, &[LANE])?;
    site.require_constant(3, "cluster size")
}

/// Those that give the value of another invocation.
fn exchange(site: Site<'_>) -> Verdict {
    // An operand that is not there is not judged.
    site.operands_are(2, &[LANE])?;
    match site.op() {
        Op::GroupNonUniformQuadSwap => site.require_constant(2, "direction"),
        Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast if !site.is_at_least(5) => {
            site.require_constant(2, "invocation before SPIR-V 1.5")
        }
        Op::GroupNonUniformRotateKHR => {
            site.operands_are(3, &[LANE]).and_then(|()| site.require_constant(3, "cluster size"))
        }
        _ => Ok(()),
    }
}
