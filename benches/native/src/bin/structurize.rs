//! Reads, structurizes and writes one module. Prints the least time in seconds and the output's
//! size in bytes, first for spvkit and then for spirt.

use std::error::Error;
use std::rc::Rc;
use std::time::Instant;
use std::{env, fs, thread};

use spvkit_core::{binary, check, rewrite};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ROUNDS: usize = 3;
/// spirt recurses along the graph.
const STACK: usize = 1 << 30;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> Outcome<()> {
    let bytes = fs::read(env::args_os().nth(1).ok_or("usage: structurize FILE")?)?;
    let both = move || measure(with_spvkit, &bytes).and_then(|()| measure(with_spirt, &bytes));
    thread::Builder::new().stack_size(STACK).spawn(both)?.join().map_err(|_| "it panicked")?
}

fn measure(work: fn(&[u8]) -> Outcome<Vec<u32>>, bytes: &[u8]) -> Outcome<()> {
    let (mut least, mut size) = (f64::INFINITY, 0);
    for _ in 0..ROUNDS {
        let started = Instant::now();
        size = work(bytes)?.len() * 4;
        least = least.min(started.elapsed().as_secs_f64());
    }
    println!("{least} {size}");
    Ok(())
}

fn with_spvkit(bytes: &[u8]) -> Outcome<Vec<u32>> {
    let mut module = binary::read_bytes(bytes).map_err(|error| error.message)?;
    let problems = check::check(&module);
    rewrite::structurize(&mut module, &problems).map_err(|refusal| refusal.code)?;
    Ok(binary::to_words(&module))
}

fn with_spirt(bytes: &[u8]) -> Outcome<Vec<u32>> {
    let context = Rc::new(spirt::Context::new());
    let mut module = spirt::Module::lower_from_spv_bytes(context, bytes.to_vec())?;
    spirt::passes::legalize::structurize_func_cfgs(&mut module);
    // What it cannot structure it leaves as it was.
    for export in module.exports.values() {
        if let spirt::Exportee::Func(function) = *export
            && let spirt::DeclDef::Present(body) = &module.funcs[function].def
            && body.unstructured_cfg.is_some()
        {
            return Err("spirt left it unstructured".into());
        }
    }
    Ok(module.lift_to_spv_module_emitter()?.words)
}
