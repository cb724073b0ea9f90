#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| spvkit_fuzz::invariants::assembly(data));
