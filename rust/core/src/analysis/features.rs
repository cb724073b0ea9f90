//! Which capabilities and extensions the opcodes and enumerants of a module call for.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::grammar::{EnumKind, Kind, Op, REQUIREMENTS, Requirement};
use crate::ir::{Field, Module};

/// An enumerant, or with no kind an opcode.
type Subject = (Option<EnumKind>, u32);

static BY_SUBJECT: LazyLock<FxHashMap<Subject, Vec<&Requirement>>> = LazyLock::new(|| {
    let mut table = FxHashMap::<_, Vec<_>>::default();
    REQUIREMENTS.iter().for_each(|one| table.entry((one.kind, one.value)).or_default().push(one));
    table
});

/// The capabilities and extensions that anything in the grammar calls for.
static KNOWN: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| REQUIREMENTS.iter().flat_map(alternatives).flatten().collect());

/// The capabilities, and the extensions, of which any one offers an enumerant or an opcode.
pub fn requirements_of(
    kind: Option<EnumKind>,
    value: u32,
) -> (&'static [u32], &'static [&'static str]) {
    let found = BY_SUBJECT.get(&(kind, value)).and_then(|all| all.first());
    found.map_or((&[], &[]), |one| (one.capabilities, one.extensions))
}

/// Each capability that the module has, itself or by implication, and each extension that it
/// declares, with whether anything calls for it. That is `None` if nothing in the grammar could.
/// What one of the `preferred` offers calls for no other.
pub fn feature_use(module: &Module, preferred: &[String]) -> Vec<(String, Option<bool>)> {
    let present = opcodes_and_enumerants(module);
    let capabilities = EnumKind::Capability.info().enumerants.iter();
    let capabilities = capabilities.filter(|one| module.summary().has_capability_value(one.value));
    let extensions = module.globals().filter(|found| found.op() == Op::Extension);
    let declared: Vec<String> = capabilities
        .map(|one| one.name.to_owned())
        .chain(extensions.map(|found| found.string(Field::Name)))
        .collect();
    let is_preferred = |name: &str| {
        preferred.iter().any(|one| one == name) && declared.iter().any(|one| one == name)
    };
    let mut called_for = FxHashSet::default();
    let requirements = present.iter().filter_map(|key| BY_SUBJECT.get(key)).flatten();
    for names in requirements.flat_map(|&requirement| alternatives(requirement)) {
        let has_preferred = names.iter().any(|name| is_preferred(name));
        called_for.extend(names.into_iter().filter(|name| !has_preferred || is_preferred(name)));
    }
    let verdict = |name: &str| KNOWN.contains(name).then(|| called_for.contains(name));
    declared.iter().map(|name| (name.clone(), verdict(name))).collect()
}

fn alternatives(requirement: &Requirement) -> [Vec<&'static str>; 2] {
    let known = requirement.capabilities.iter().filter_map(|&v| EnumKind::Capability.enumerant(v));
    [known.map(|capability| capability.name).collect(), requirement.extensions.to_vec()]
}

fn opcodes_and_enumerants(module: &Module) -> FxHashSet<Subject> {
    let mut present = FxHashSet::default();
    for found in module.instructions() {
        present.insert((None, u32::from(found.op().0)));
        found.each_operand(|operand| match (operand.kind, operand.words) {
            (Kind::Enum(kind), &[mask]) if kind.info().is_mask => {
                let bits = (0..u32::BITS).map(|bit| 1 << bit).filter(|bit| mask & bit != 0);
                present.extend(bits.map(|bit| (Some(kind), bit)));
            }
            (Kind::Enum(kind), &[value]) => present.extend([(Some(kind), value)]),
            (Kind::SpecOpcode, &[opcode]) => present.extend([(None, opcode)]),
            _ => {}
        });
    }
    present
}
