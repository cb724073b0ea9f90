//! Names the files that get mistaken for SPIR-V, and says how to get SPIR-V from each.

use super::c_tokens::{Token, tokens};
use super::encoding::is_text;
use crate::{Place, ReadError};

struct Format {
    code: &'static str,
    name: &'static str,
    hint: &'static str,
}

impl Format {
    fn error(&self, offset: usize) -> ReadError {
        let message = format!("the file is {}, not SPIR-V", self.name);
        ReadError::new(self.code, Place::Byte(offset), message).with_hint(self.hint)
    }
}

const DIRECTX: Format = Format {
    code: "dxbc",
    name: "a DirectX shader (DXBC or DXIL)",
    hint: "compile its HLSL with `dxc -spirv`",
};
const LLVM_BITCODE: Format =
    Format { code: "llvm", name: "LLVM bitcode", hint: "translate it with `llvm-spirv`" };
const LLVM_TEXT: Format =
    Format { code: "llvm", name: "LLVM IR", hint: "translate it with `llvm-as` and `llvm-spirv`" };
const LFS_POINTER: Format = Format {
    code: "lfs-pointer",
    name: "a Git LFS pointer",
    hint: "fetch the real file with `git lfs pull`",
};
const GLSL: Format =
    Format { code: "glsl", name: "GLSL source", hint: "compile it with `glslang -V` or `glslc`" };
const HLSL: Format =
    Format { code: "hlsl", name: "HLSL source", hint: "compile it with `dxc -spirv`" };
const WGSL: Format =
    Format { code: "wgsl", name: "WGSL source", hint: "compile it with `naga` or `tint`" };
const METAL: Format = Format {
    code: "metal",
    name: "Metal source",
    hint: "if it was generated, use the SPIR-V that it was made from",
};
const OPENCL: Format = Format {
    code: "opencl-c",
    name: "OpenCL C source",
    hint: "compile it with `clspv` or `clang --target=spirv64`",
};

const fn archive(name: &'static str) -> Format {
    Format { code: "compressed", name, hint: "unpack it first" }
}

const SIGNATURES: &[(&[u8], Format)] = &[
    (b"DXBC", DIRECTX),
    (b"DXIL", DIRECTX),
    (b"BC\xc0\xde", LLVM_BITCODE),
    (b"\xde\xc0\x17\x0b", LLVM_BITCODE),
    (b"\x1f\x8b", archive("compressed (gzip)")),
    (b"PK\x03\x04", archive("a compressed archive (zip)")),
    (b"\x28\xb5\x2f\xfd", archive("compressed (zstd)")),
    (b"\xfd7zXZ\0", archive("compressed (xz)")),
    (b"BZh", archive("compressed (bzip2)")),
    (b"7z\xbc\xaf\x27\x1c", archive("a compressed archive (7z)")),
    (b"\x04\x22\x4d\x18", archive("compressed (LZ4)")),
    (b"LOMS", archive("compressed (SMOL-V)")),
];

pub fn binary_format(bytes: &[u8]) -> Option<ReadError> {
    let found = SIGNATURES.iter().find(|(signature, _)| bytes.starts_with(signature));
    found.map(|(_, format)| format.error(0))
}

/// LLVM's text has the comments and ids of assembly, so this is asked once assembling has failed.
pub fn llvm_text(text: &[u8]) -> Option<ReadError> {
    let marks = [&b"; ModuleID = "[..], b"target triple = ", b"target datalayout = "];
    let mut lines = text.split(|&byte| byte == b'\n');
    lines.any(|line| marks.iter().any(|mark| line.starts_with(mark))).then(|| LLVM_TEXT.error(0))
}

/// The place in the error is that of the word that gives the language away.
pub fn text_format(text: &[u8]) -> Option<ReadError> {
    if text.trim_ascii_start().starts_with(b"version https://git-lfs") {
        return Some(LFS_POINTER.error(0));
    }
    if !is_text(text) {
        return None;
    }
    let search = |clue: fn(Token<'_>, &[u8]) -> Option<&'static Format>| {
        let following = tokens(text).skip(1).map(|token| token.text).chain([&b""[..]]);
        let mut pairs = tokens(text).zip(following);
        pairs.find_map(|(token, next)| Some(clue(token, next)?.error(token.offset)))
    };
    search(certain_clue).or_else(|| search(likely_clue)).or_else(|| llvm_text(text))
}

/// Words that only one language has.
fn certain_clue(token: Token<'_>, next: &[u8]) -> Option<&'static Format> {
    if token.is_directive() {
        let directive = token.text[1..].trim_ascii_start();
        let is_glsl = directive.starts_with(b"version ") || directive.starts_with(b"extension GL_");
        let is_metal = directive.ends_with(b"<metal_stdlib>");
        return is_glsl.then_some(&GLSL).or(is_metal.then_some(&METAL));
    }
    match (token.text, next) {
        (b"layout", b"(") => Some(&GLSL),
        (b"numthreads" | b"register", b"(") | (b"cbuffer", _) => Some(&HLSL),
        (b":", [b'S' | b's', b'V' | b'v', b'_', ..]) => Some(&HLSL),
        (b"@", b"compute" | b"vertex" | b"fragment" | b"group" | b"location") => Some(&WGSL),
        (b"namespace", b"metal") | (b"thread_position_in_grid" | b"stage_in", _) => Some(&METAL),
        (b"__kernel" | b"__global" | b"get_global_id", _) => Some(&OPENCL),
        _ => None,
    }
}

/// Words that other languages borrow, in generated code above all.
fn likely_clue(token: Token<'_>, next: &[u8]) -> Option<&'static Format> {
    match (token.text, next) {
        (b"vec2" | b"vec3" | b"vec4" | b"array" | b"var", b"<") => Some(&WGSL),
        (b"vec2" | b"vec3" | b"vec4" | b"mat4" | [b'g', b'l', b'_', ..], _) => Some(&GLSL),
        (b"kernel", b"void") => Some(&OPENCL),
        (b"float2" | b"float3" | b"float4" | b"float4x4" | b"Texture2D", _) => Some(&HLSL),
        (b"StructuredBuffer" | b"RWStructuredBuffer" | b"RWByteAddressBuffer", _) => Some(&HLSL),
        (b"void", b"main") => Some(&GLSL),
        _ => None,
    }
}

pub fn unrecognized() -> ReadError {
    let message = "the file is not SPIR-V: it has no magic number, and is not assembly";
    ReadError::new("not-spirv", Place::Byte(0), message)
        .with_hint("give a SPIR-V binary, SPIR-V assembly, or a module's words as a hex list")
}
