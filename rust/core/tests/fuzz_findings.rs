//! Replays the inputs on which a fuzzer once failed.

#[path = "../../../fuzz/src/invariants.rs"]
mod invariants;

use std::fs;
use std::path::Path;

#[test]
fn every_finding_keeps_every_invariant() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fuzz/findings");
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        println!("{}", path.display());
        let data = fs::read(path).unwrap();
        for target in
            [invariants::binary, invariants::assembly, invariants::hex, invariants::rewrites]
        {
            target(&data);
        }
    }
}
