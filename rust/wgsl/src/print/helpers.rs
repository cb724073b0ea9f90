//! The functions that the writer adds.

use super::predeclared;
use crate::tree::Helper;
use crate::types::Ty;

pub fn name(helper: Helper, ty: Ty) -> String {
    match helper {
        Helper::AtRunTime => format!("runtime_{}", predeclared(ty)),
        Helper::FloorModulo => format!("mod_{}", predeclared(ty)),
        Helper::Inverse => format!("inverse_{}", predeclared(ty)),
        Helper::WorkgroupAny => "workgroup_any".to_owned(),
    }
}

/// `vote` is the name for a workgroup variable.
pub fn definition(helper: Helper, ty: Ty, spelled: &str, name: &str, vote: &str) -> String {
    match helper {
        Helper::AtRunTime => format!("fn {name}(x: {spelled}) -> {spelled} {{ return x; }}\n"),
        Helper::FloorModulo => format!(
            "fn {name}(x: {spelled}, y: {spelled}) -> {spelled} {{ return x - y * floor(x / y); }}\n"
        ),
        Helper::Inverse => format!(
            "fn {name}(m: {spelled}) -> {spelled} {{\n{}  return adjugate * (1 / determinant(m));\n}}\n",
            adjugate(ty, spelled)
        ),
        // The uniform load has a barrier on each side, so no invocation resets the vote too early.
        Helper::WorkgroupAny => format!(
            "var<workgroup> {vote}: atomic<u32>;\n\n\
             fn {name}(is_true: bool) -> bool {{\n  \
               atomicStore(&{vote}, 0u);\n  \
               workgroupBarrier();\n  \
               if is_true {{ atomicStore(&{vote}, 1u); }}\n  \
               return workgroupUniformLoad(&{vote}) != 0u;\n\
             }}\n"
        ),
    }
}

/// The statements that set `adjugate` for the square matrix `m`.
fn adjugate(ty: Ty, spelled: &str) -> String {
    match ty {
        Ty::Matrix(_, 2, _) => {
            format!("  let adjugate = {spelled}(m[1].y, -m[0].y, -m[1].x, m[0].x);\n")
        }
        Ty::Matrix(_, 3, _) => format!(
            "  let adjugate = transpose({spelled}(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])));\n"
        ),
        _ => {
            let row = predeclared(ty.scalar().map_or(ty, |scalar| Ty::Vector(scalar, 4)));
            format!(
                "  let s = cross(m[0].xyz, m[1].xyz);\n  \
                   let t = cross(m[2].xyz, m[3].xyz);\n  \
                   let u = m[0].xyz * m[1].w - m[1].xyz * m[0].w;\n  \
                   let v = m[2].xyz * m[3].w - m[3].xyz * m[2].w;\n  \
                   let adjugate = transpose({spelled}(\n    \
                     {row}(cross(m[1].xyz, v) + t * m[1].w, -dot(m[1].xyz, t)),\n    \
                     {row}(cross(v, m[0].xyz) - t * m[0].w, dot(m[0].xyz, t)),\n    \
                     {row}(cross(m[3].xyz, u) + s * m[3].w, -dot(m[3].xyz, s)),\n    \
                     {row}(cross(u, m[2].xyz) - s * m[2].w, dot(m[2].xyz, s)),\n  \
                   ));\n"
            )
        }
    }
}
