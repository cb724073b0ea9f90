//! Leads edges through another block on the way to their target. Phis are kept aside and written
//! once at the end, so moving many edges of one wide join stays linear.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{phi_slots, retarget_block};
use crate::analysis::Cfg;
use crate::grammar::Op;
use crate::ir::{Field, Id, LimitError, Module, Slot};
use crate::rewrite::Editor;

#[derive(Clone)]
struct Phi {
    type_id: Id,
    result: Id,
    /// By predecessor. Nothing reads the phi on a path that has no value.
    values: FxHashMap<Id, Option<Id>>,
    /// The value for the predecessors that are not listed.
    otherwise: Option<Id>,
}

impl Phi {
    fn take(&mut self, source: Id) -> Option<Id> {
        self.values.remove(&source).unwrap_or(self.otherwise)
    }

    /// The value that it has on every path, if it has just one.
    fn only_value(&self) -> Option<Option<Id>> {
        let mut values = self.values.values().copied().chain(self.otherwise.map(Some));
        let first = values.next().flatten();
        values.all(|value| value == first).then_some(first)
    }
}

/// Blocks are named by their labels' ids.
#[derive(Default)]
pub struct Junctions {
    phis: BTreeMap<Id, Vec<Phi>>,
}

impl Junctions {
    /// Points the edges from `sources` to `target` at `via`, which must go on to `target`. Where
    /// `via` has other ways in too, a value may be left with uses that it does not dominate.
    pub fn divert(
        &mut self,
        editor: &mut Editor<'_>,
        sources: &[Id],
        target: Id,
        via: Id,
    ) -> Result<(), LimitError> {
        let (mut outer, mut inner) =
            (self.take(editor.module, target), self.take(editor.module, via));
        let positions: FxHashMap<Id, usize> =
            inner.iter().enumerate().map(|(position, phi)| (phi.result, position)).collect();
        for phi in &mut outer {
            let before = phi.take(via);
            let mut carrier = match before.and_then(|value| positions.get(&value)) {
                Some(&position) => inner[position].clone(),
                None => Phi { values: FxHashMap::default(), otherwise: before, ..*phi },
            };
            carrier.values.extend(sources.iter().map(|&source| (source, phi.take(source))));
            let value = match carrier.only_value() {
                Some(value) => value,
                None => {
                    let result = editor.module.fresh_id()?;
                    editor.annotations.forward(editor.module, phi.result, result)?;
                    inner.push(Phi { result, ..carrier });
                    Some(result)
                }
            };
            phi.values.insert(via, value);
        }
        self.phis.extend([(target, outer), (via, inner)]);
        for &source in sources {
            retarget_block(editor.module, source, |old| (old == target).then_some(via));
        }
        Ok(())
    }

    /// Gives a block a phi that tells whether control came from one of `sources`.
    pub fn add_flag(
        &mut self,
        editor: &mut Editor<'_>,
        block: Id,
        sources: &[Id],
    ) -> Result<Id, LimitError> {
        let Editor { module, globals, .. } = editor;
        let type_id = globals.bool_type(module)?;
        let yes = globals.declare(module, Op::ConstantTrue, &[type_id.0])?;
        let no = globals.declare(module, Op::ConstantFalse, &[type_id.0])?;
        let (result, mut phis) = (module.fresh_id()?, self.take(module, block));
        let values = sources.iter().map(|&source| (source, Some(yes))).collect();
        phis.push(Phi { type_id, result, values, otherwise: Some(no) });
        self.phis.insert(block, phis);
        Ok(result)
    }

    /// Writes the phis, once the function's branches are all in place.
    pub fn finish(self, editor: &mut Editor<'_>, function: Slot) -> Result<(), LimitError> {
        let cfg = Cfg::new(editor.module, function);
        for (label, phis) in self.phis {
            let Some(node) = cfg.node(label) else { continue };
            for mut phi in phis {
                let (type_id, result) = (phi.type_id, phi.result);
                let sources = cfg.graph().predecessors(node).iter().map(|&from| cfg.block(from).id);
                let incoming = sources.map(|source| (phi.take(source), source));
                let operands = editor.phi_operands(type_id, result, incoming)?;
                match editor.module.definition(result).map(|found| found.slot()) {
                    Some(slot) => editor.module.replace(slot, Op::Phi, &operands)?,
                    None => {
                        _ = editor.module.insert_after(cfg.block(node).label, Op::Phi, &operands)?
                    }
                }
            }
        }
        Ok(())
    }

    fn take(&mut self, module: &Module, block: Id) -> Vec<Phi> {
        self.phis.remove(&block).unwrap_or_else(|| {
            phi_slots(module, block)
                .into_iter()
                .map(|slot| module.get(slot))
                .map(|phi| Phi {
                    type_id: phi.id(Field::ResultType),
                    result: phi.result_id(),
                    values: phi.incoming().map(|(value, source)| (source, Some(value))).collect(),
                    otherwise: None,
                })
                .collect()
        })
    }
}
