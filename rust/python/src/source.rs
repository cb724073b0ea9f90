//! What a module was read from, kept so that a diagnostic can point into it.

use std::sync::{Arc, OnceLock};

use spvkit_core::ir::Module;
use spvkit_core::source::SourceMap;

/// The caller's own object, which is shared and not copied.
pub type Text = Box<dyn AsRef<[u8]> + Send + Sync>;

pub struct Source {
    text: Option<Text>,
    instruction_count: usize,
    map: OnceLock<SourceMap>,
}

impl Source {
    /// For a module that has just been read: from `text`, or else from a binary.
    pub fn new(module: &Module, text: Option<Text>) -> Arc<Source> {
        Arc::new(Source { text, instruction_count: module.slot_count() - 1, map: OnceLock::new() })
    }

    pub fn map(&self, module: &Module) -> &SourceMap {
        let text = self.text.as_ref().map(|text| (**text).as_ref());
        self.map.get_or_init(|| SourceMap::new(text, module, self.instruction_count))
    }
}
