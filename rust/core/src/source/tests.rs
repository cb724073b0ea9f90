use proptest::prelude::*;

use super::*;
use crate::binary::{to_bytes, to_words};

const SHADER: &str = r#"; SPIR-V
; Version: 1.0
; Generator: Khronos Glslang Reference Front End; 10
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
%void = OpTypeVoid
%type = OpTypeFunction %void
%float = OpTypeFloat 32
%small = OpConstant %float -1.5e-3
%main = OpFunction %void None %type
%entry = OpLabel
%call = OpFunctionCall %void %callee
OpReturn
OpFunctionEnd
%callee = OpFunction %void None %type
%body = OpLabel
OpReturn
OpFunctionEnd
"#;

fn shader() -> Module {
    text::assemble(SHADER, AssembleOptions::default()).unwrap()
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<u32>, ReadError> {
    load(bytes.as_ref(), AssembleOptions::default()).map(|module| to_words(&module))
}

fn words(spell: fn(u32) -> String, separator: &str) -> String {
    to_words(&shader()).into_iter().map(spell).collect::<Vec<_>>().join(separator)
}

fn bytes(spell: fn(u8) -> String, separator: &str) -> String {
    to_bytes(&shader()).into_iter().map(spell).collect::<Vec<_>>().join(separator)
}

fn hex_list() -> String {
    words(|word| format!("{word:#010x}"), ",\n")
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

/// The forms that compilers write, in each encoding.
fn usual_files() -> Vec<Vec<u8>> {
    let byte_list = bytes(|byte| format!("{byte:#04x}"), ", ");
    let texts = [
        SHADER.to_owned(),
        hex_list(),
        format!("{{{}}}\n", hex_list()),
        format!("#pragma once\nconst uint32_t shader[] = {{\n{}\n}};\n", hex_list()),
        format!("unsigned char a_spv[] = {{\n{byte_list}\n}};\nunsigned int a_spv_len = 1;\n"),
    ];
    let big_endian = to_words(&shader()).into_iter().flat_map(u32::to_be_bytes).collect();
    let mut files = vec![to_bytes(&shader()), big_endian];
    for text in texts {
        let marked = format!("\u{feff}{text}");
        files.extend([text.replace('\n', "\r\n").into(), text.replace('\n', "\r").into()]);
        for text in [text, marked] {
            files.extend([utf16(&text, u16::to_le_bytes), utf16(&text, u16::to_be_bytes)]);
            files.push(text.into());
        }
    }
    files
}

#[test]
fn every_form_gives_the_same_words() {
    let others = [
        [to_bytes(&shader()), vec![0; 13]].concat(),
        [b"; caf\xe9\n", SHADER.as_bytes(), b"\x1a\0\0"].concat(),
        format!("\t// 16.6.0\n{}, /* end */\n", hex_list()).into(),
        format!("const A: [u32; 9] = [{}];", words(|word| format!("{word:#x}u32"), ",")).into(),
        format!("namespace a {{ int b[9] {{{}}}; }}", words(|word| format!("{word}U"), ",")).into(),
        format!("#if 0\n{SHADER}#endif\nchar a[] = {{{}}};", bytes(|b| b.to_string(), ",")).into(),
        words(|word| format!("{word:08X}"), " ").into(),
        words(|word| format!("x{:08x}", word.swap_bytes()), " ").into(),
        bytes(|byte| format!("{byte:02x}"), " ").into(),
        bytes(|byte| format!("{byte:02x}"), "").into(),
    ];
    for file in usual_files().into_iter().chain(others) {
        assert_eq!(read(&file), Ok(to_words(&shader())), "{}", file.escape_ascii());
    }
}

#[test]
fn every_cut_is_reported_unless_nothing_is_lost() {
    let whole = to_words(&shader());
    for file in usual_files() {
        // Up to here there may be only a byte order mark and half a character.
        for length in 4..file.len() {
            match read(&file[..length]) {
                Ok(words) => assert_eq!(words, whole),
                Err(error) => {
                    assert_eq!(error.code, "truncated", "{}", file[..length].escape_ascii())
                }
            }
        }
    }
}

#[test]
fn other_files_are_named() {
    let cases: &[(&[u8], &str, &str)] = &[
        (b"", "empty", "empty"),
        (b" \r\n; nothing\n", "empty", "empty"),
        (b"// nothing\n", "empty", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 9\n", "lfs-pointer", "Git LFS pointer"),
        (b"// float4\n#version 450\nvoid main() {}", "glsl", "GLSL source"),
        (b"void main() { gl_Position = vec4(0); }", "glsl", "GLSL source"),
        (b"[numthreads(1, 1, 1)] void main() {}", "hlsl", "HLSL source"),
        (b"void main(out float4 c : SV_Target) {}", "hlsl", "HLSL source"),
        (b"@compute @workgroup_size(1) fn main() {}", "wgsl", "WGSL source"),
        (b"#include <metal_stdlib>\nkernel void f() {}", "metal", "Metal source"),
        (b"kernel void f(global float4 *a) {}", "opencl-c", "OpenCL C source"),
        (b"DXBC\x01\x02", "dxbc", "DXBC"),
        (b"BC\xc0\xde\x35", "llvm", "LLVM bitcode"),
        (b"; ModuleID = 'a.c'\nsource_filename = \"a.c\"\n", "llvm", "LLVM IR"),
        (b"\x1f\x8b\x08\0", "compressed", "gzip"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not-spirv", "not SPIR-V"),
        (b"{\"name\": 1}", "not-spirv", "not SPIR-V"),
        (b"int table[] = {1, 2, 3};", "not-spirv", "not SPIR-V"),
    ];
    for &(file, code, name) in cases {
        let error = read(file).unwrap_err();
        assert_eq!(error.code, code, "{}", file.escape_ascii());
        assert!(error.message.contains(name) && error.hint.is_some(), "{error}");
    }
}

#[test]
fn damaged_binaries_are_explained() {
    let binary = to_bytes(&shader());
    let converted = binary.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
    let characters: String = binary.iter().map(|&byte| char::from(byte)).collect();
    let redirected = utf16(&format!("\u{feff}{characters}"), u16::to_le_bytes);
    let decoded = String::from_utf8_lossy(&binary).into_owned().into_bytes();
    for file in [converted, redirected, decoded] {
        assert_eq!(read(file).unwrap_err().code, "mangled");
    }
    for copies in [2, 100] {
        let error = read(binary.repeat(copies)).unwrap_err();
        assert_eq!((error.code, error.place), ("several-modules", Place::Byte(binary.len())));
    }
}

#[test]
fn doubtful_lists_are_refused_at_their_place() {
    let (list, count) = (hex_list(), to_words(&shader()).len());
    let with_bound = |bound: &str| list.replacen("0x0000000a,", bound, 1);
    for (text, code, line) in [
        (format!("int a[] = {{{list}}};\nint b[] = {{{list}}};"), "several-modules", count + 1),
        (format!("int a[] = {{1, 2}};\nint b[] = {{{list}}};"), "several-modules", 2),
        (format!("{list},\n{list}"), "several-modules", count + 1),
        (with_bound("0x10000000a,"), "syntax", 4),
        (with_bound("10,"), "syntax", 4),
        (with_bound(",,"), "syntax", 4),
        (with_bound("#if A"), "syntax", 4),
        (list.replacen("0x00020011", "0x00000011", 1), "malformed", 6),
        (format!("// comment\n{SHADER}"), "syntax", 1),
    ] {
        let error = read(&text).unwrap_err();
        assert_eq!(error.code, code, "{text}");
        assert!(matches!(error.place, Place::Text { line: found, .. } if found == line), "{error}");
    }
}

proptest! {
    #[test]
    fn what_loads_after_damage_loads_again(
        mut file in prop::sample::select(usual_files()),
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        for (index, byte) in changes {
            *index.get_mut(&mut file) = byte;
        }
        if let Ok(module) = load(&file, AssembleOptions::default()) {
            prop_assert_eq!(read(to_bytes(&module)), Ok(to_words(&module)));
        }
    }
}
