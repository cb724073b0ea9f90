//! Parses and writes the modules in each given folder, with spvkit and with rspirv.

use std::hint::black_box;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, io};

use criterion::{Criterion, SamplingMode};
use rspirv::binary::Assemble;
use spvkit_core::binary;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type RoundTrip = fn(&[u8]) -> Option<Vec<u32>>;

const SIDES: [(&str, RoundTrip); 2] = [
    ("spvkit", |bytes| Some(binary::to_words(&binary::read_bytes(bytes).ok()?))),
    ("rspirv", |bytes| Some(rspirv::dr::load_bytes(bytes).ok()?.assemble())),
];

fn main() -> io::Result<()> {
    // rspirv panics on some valid modules, which are left out.
    std::panic::set_hook(Box::new(|_| {}));
    let mut criterion = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    for folder in env::args_os().skip(1).map(PathBuf::from) {
        let files = fs::read_dir(&folder)?.map(|entry| fs::read(entry?.path()));
        let mut modules = files.collect::<io::Result<Vec<_>>>()?;
        modules.retain(|bytes| both_take(bytes));
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let mut group = criterion.benchmark_group(name);
        group.sampling_mode(SamplingMode::Flat);
        group.throughput(criterion::Throughput::Elements(modules.len() as u64));
        for (side, round_trip) in SIDES {
            group.bench_function(side, |bencher| {
                bencher
                    .iter(|| modules.iter().for_each(|bytes| drop(black_box(round_trip(bytes)))));
            });
        }
    }
    Ok(())
}

fn both_take(bytes: &[u8]) -> bool {
    SIDES.iter().all(|(_, round_trip)| {
        std::panic::catch_unwind(|| round_trip(bytes)).is_ok_and(|words| words.is_some())
    })
}
