//! Ray tracing, ray queries, and the instructions of single stages.

use spirv::StorageClass;

use super::patterns::{BOOL, FLOAT, INTEGER, Pattern, UNSIGNED};
use super::site::{Site, Verdict};
use crate::grammar::Op;

const FLAG: Pattern = BOOL.scalar();
const WORD: Pattern = INTEGER.scalar().bits(32);
const COUNT: Pattern = UNSIGNED.scalar().bits(32);
const REAL: Pattern = FLOAT.scalar().bits(32);
const POINT: Pattern = REAL.count(3);
/// The origin, the least distance, the direction and the greatest distance.
const RAY: [Pattern; 4] = [POINT, REAL, POINT, REAL];

pub fn judge(site: Site<'_>) -> Verdict {
    let gives = |pattern| site.result()?.is(pattern).map(drop);
    match site.op() {
        Op::IsHelperInvocationEXT => gives(FLAG),
        Op::EmitStreamVertex | Op::EndStreamPrimitive => {
            site.operands_are(0, &[INTEGER.scalar()])?;
            site.require_constant(0, "stream")
        }
        Op::SetMeshOutputsEXT => site.operands_are(0, &[COUNT; 2]),
        Op::EmitMeshTasksEXT => {
            site.operands_are(0, &[COUNT; 3])?;
            payload(site, 3, [StorageClass::TaskPayloadWorkgroupEXT; 2])
        }
        Op::TraceRayKHR => {
            scene(site, 0)?;
            site.operands_are(1, &[WORD; 5]).and(site.operands_are(6, &RAY))?;
            payload(site, 10, [StorageClass::RayPayloadKHR, StorageClass::IncomingRayPayloadKHR])
        }
        Op::ExecuteCallableKHR => {
            site.operands_are(0, &[COUNT])?;
            payload(site, 1, [StorageClass::CallableDataKHR, StorageClass::IncomingCallableDataKHR])
        }
        Op::ReportIntersectionKHR => gives(FLAG).and(site.operands_are(0, &[REAL, COUNT])),
        Op::RayQueryInitializeKHR => {
            query(site).and(scene(site, 1))?;
            site.operands_are(2, &[WORD; 2]).and(site.operands_are(4, &RAY))
        }
        Op::RayQueryTerminateKHR | Op::RayQueryConfirmIntersectionKHR => query(site),
        Op::RayQueryGenerateIntersectionKHR => query(site).and(site.operands_are(1, &[REAL])),
        Op::RayQueryGetIntersectionObjectToWorldKHR
        | Op::RayQueryGetIntersectionWorldToObjectKHR => {
            let result = query(site).and(site.result())?;
            result.must(result.matrix()? == (4, 3), "have 4 columns and 3 rows")?;
            intersection(site)
        }
        op => answer(op).map_or(Ok(()), |pattern| {
            query(site).and(gives(pattern))?;
            intersection(site)
        }),
    }
}

/// What a question to a ray query gives.
fn answer(op: Op) -> Option<Pattern> {
    Some(match op {
        Op::RayQueryProceedKHR
        | Op::RayQueryGetIntersectionFrontFaceKHR
        | Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR => FLAG,
        Op::RayQueryGetRayTMinKHR | Op::RayQueryGetIntersectionTKHR => REAL,
        Op::RayQueryGetIntersectionBarycentricsKHR => REAL.count(2),
        Op::RayQueryGetIntersectionTypeKHR => WORD,
        _ if (Op::RayQueryGetRayFlagsKHR..=Op::RayQueryGetIntersectionPrimitiveIndexKHR)
            .contains(&op) =>
        {
            WORD
        }
        _ if (Op::RayQueryGetIntersectionObjectRayDirectionKHR
            ..=Op::RayQueryGetWorldRayOriginKHR)
            .contains(&op) =>
        {
            POINT
        }
        _ => return None,
    })
}

fn intersection(site: Site<'_>) -> Verdict {
    site.operands_are(1, &[WORD])?;
    site.require_constant(1, "intersection")
}

fn scene(site: Site<'_>, index: usize) -> Verdict {
    site.operand(index)?
        .is_a(Op::TypeAccelerationStructureKHR, "an acceleration structure")
        .map(drop)
}

fn query(site: Site<'_>) -> Verdict {
    let query = site.operand(0)?;
    query.must(query.pointer()?.1.op() == Op::TypeRayQueryKHR, "point to a ray query").map(drop)
}

fn payload(site: Site<'_>, index: usize, classes: [StorageClass; 2]) -> Verdict {
    let given = site.definition(index)?;
    let is_it =
        given.op().is_variable() && given.storage_class().is_some_and(|it| classes.contains(&it));
    site.require(
        is_it,
        "storage-class",
        format_args!("needs a variable in {:?} storage", classes[0]),
    )
}
