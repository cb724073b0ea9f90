//! Analyses that are made when first asked for, and expire when their subject changes.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::{CallGraph, Cfg, Constructs, Dominators, ENTRY, Liveness, LoopForest};
use crate::ir::{MAX_NESTING, Module, Slot};

/// The analyses of one function as it was when this was made.
pub struct FunctionAnalyses {
    pub cfg: Cfg,
    dominators: OnceLock<Dominators>,
    post_dominators: OnceLock<Dominators>,
    loops: OnceLock<LoopForest>,
    constructs: OnceLock<Constructs>,
    liveness: OnceLock<Liveness>,
}

impl FunctionAnalyses {
    pub fn new(module: &Module, function: Slot) -> FunctionAnalyses {
        FunctionAnalyses {
            cfg: Cfg::new(module, function),
            dominators: OnceLock::new(),
            post_dominators: OnceLock::new(),
            loops: OnceLock::new(),
            constructs: OnceLock::new(),
            liveness: OnceLock::new(),
        }
    }

    pub fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(self.cfg.graph(), ENTRY))
    }

    pub fn post_dominators(&self) -> &Dominators {
        self.post_dominators.get_or_init(|| Dominators::post(self.cfg.graph()))
    }

    /// A loop at SPIR-V's nesting limit stands for all those inside it, which bounds the work.
    pub fn loops(&self) -> &LoopForest {
        let absorbs = |depth, _: &[_]| depth >= MAX_NESTING;
        self.loops.get_or_init(|| LoopForest::new(self.cfg.graph(), ENTRY, absorbs))
    }

    pub fn constructs(&self) -> &Constructs {
        self.constructs.get_or_init(|| Constructs::new(&self.cfg))
    }

    pub fn liveness(&self, module: &Module) -> &Liveness {
        self.liveness.get_or_init(|| Liveness::new(module, &self.cfg))
    }
}

/// The analyses of one module, each kept with the revision that it describes.
#[derive(Default)]
pub struct AnalysisCache {
    functions: FxHashMap<Slot, Option<(u64, Arc<FunctionAnalyses>)>>,
    calls: Option<(u64, Arc<CallGraph>)>,
}

impl AnalysisCache {
    pub fn function(&mut self, module: &Module, function: Slot) -> Arc<FunctionAnalyses> {
        let entry = self.functions.entry(function).or_default();
        let revision = module.function_revision(function);
        Self::refresh(entry, revision, || FunctionAnalyses::new(module, function))
    }

    pub fn calls(&mut self, module: &Module) -> Arc<CallGraph> {
        Self::refresh(&mut self.calls, module.revision(), || CallGraph::new(module))
    }

    /// The entry's value, made again unless it is of this revision.
    pub fn refresh<T>(
        entry: &mut Option<(u64, Arc<T>)>,
        revision: u64,
        make: impl FnOnce() -> T,
    ) -> Arc<T> {
        entry.take_if(|(made_at, _)| *made_at != revision);
        Arc::clone(&entry.get_or_insert_with(|| (revision, Arc::new(make()))).1)
    }
}
