//! The names that entry points have in WGSL.

use naga::keywords::wgsl::{BUILTIN_IDENTIFIER_SET, RESERVED_SET};
use naga::proc::{CaseInsensitiveKeywordSet, NameKey, Namer};
use naga::{FastHashMap, FastHashSet};
use spvkit_core::ir::{Annotations, Module};
use spvkit_core::model::EntryPoint;

use crate::read::execution_model;

pub struct EntryName {
    /// What naga's writer calls it.
    pub written: String,
    /// What the finished text calls it.
    pub kept: String,
}

/// Names everything as naga's writer does, which takes far less time than writing.
pub fn of_entry_points(shader: &naga::Module) -> Vec<EntryName> {
    if let [only] = &shader.entry_points[..]
        && is_left_alone(&only.name, shader)
    {
        return vec![EntryName { written: only.name.clone(), kept: only.name.clone() }];
    }
    let (mut names, none) = (FastHashMap::default(), CaseInsensitiveKeywordSet::empty());
    let (reserved, built_in) = (&RESERVED_SET, &BUILTIN_IDENTIFIER_SET);
    Namer::default().reset(shader, reserved, built_in, none, &["__", "_naga"], &mut names);
    let taken: FastHashSet<&str> = names.values().map(String::as_str).collect();
    let is_free =
        |name: &str| !(reserved.contains(name) || built_in.contains(name) || taken.contains(name));
    let name_of = |(index, entry): (usize, &naga::EntryPoint)| {
        let written = names.get(&NameKey::EntryPoint(index as _)).cloned().unwrap_or_default();
        // naga adds `_` to a name that ends in a digit. The host asks for the old name.
        let is_restored = written.strip_suffix('_') == Some(&entry.name) && is_free(&entry.name);
        EntryName { kept: if is_restored { entry.name.clone() } else { written.clone() }, written }
    };
    shader.entry_points.iter().enumerate().map(name_of).collect()
}

/// The names that the entry points keep, in the module's order. naga has that of their functions.
pub fn in_declared_order(module: &Module, shader: &naga::Module) -> Vec<String> {
    let keys = shader.entry_points.iter().map(|one| (execution_model(one), one.name.clone()));
    let mut names: FastHashMap<_, _> = keys.zip(of_entry_points(shader)).collect();
    let mut kept = |entry: &EntryPoint| Some(names.remove(&(entry.model?, entry.name()))?.kept);
    let annotations = Annotations::default();
    let declared = EntryPoint::all(module, &annotations);
    declared.iter().map(|entry| kept(entry).unwrap_or_else(|| entry.name())).collect()
}

/// Gives the entry points in naga's text the names that they keep.
pub fn restore(text: String, names: &[EntryName]) -> String {
    let changed = names.iter().filter(|name| name.written != name.kept);
    let kept: FastHashMap<&str, &str> = changed.map(|name| (&*name.written, &*name.kept)).collect();
    if kept.is_empty() {
        return text;
    }
    let mut restored = String::with_capacity(text.len());
    for piece in text.split_inclusive("\nfn ") {
        let name = piece.split_once('(').map_or("", |(name, _)| name);
        restored += kept.get(name).unwrap_or(&name);
        restored += &piece[name.len()..];
    }
    restored
}

/// A quick test, which most names pass. Only types are named before entry points.
fn is_left_alone(name: &str, shader: &naga::Module) -> bool {
    let mut type_names = shader.types.iter().filter_map(|(_, found)| found.name.as_ref());
    let is_word = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_taken = RESERVED_SET.contains(name) || BUILTIN_IDENTIFIER_SET.contains(name);
    // naga calls a type by these if it has no name, or none that it can spell.
    let is_fallback = name.ends_with("Output") || name == "unnamed";
    is_word && !is_taken && !is_fallback && !type_names.any(|other| other.contains(name))
}
