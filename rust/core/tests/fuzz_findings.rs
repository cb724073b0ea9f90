//! Replays the inputs on which a fuzzer once failed.

#[path = "../../../fuzz/src/invariants/mod.rs"]
mod invariants;

use std::fs;
use std::path::Path;

#[test]
fn every_finding_keeps_every_invariant() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fuzz/findings");
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        println!("{}", path.display());
        let mut data = fs::read(path).unwrap();
        for target in [invariants::binary, invariants::assembly, invariants::hex] {
            target(&data);
        }
        // With every rewrite, so that adding one does not change what an old input tests.
        for choice in 0..16 {
            data.get_mut(8).into_iter().for_each(|byte| *byte = choice);
            invariants::rewrites(&data);
        }
    }
}
