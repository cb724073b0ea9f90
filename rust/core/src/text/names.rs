//! Friendly names for ids, chosen as `spirv-dis` chooses them.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable, hash_table::Entry};
use spirv::{BuiltIn, Decoration};

use super::float::Format;
use super::integer::{write_prefix, write_word};
use super::lexer::is_name_byte;
use super::literal;
use super::symbols::numeric_id;
use crate::grammar::{EnumKind, Op};
use crate::ir::{Field, Id, IdMap, Instruction, Module, NumberType};

/// An id with a longer name keeps its number. A type's name holds those of its parts, so without
/// a limit it could double at each level.
const LONGEST_NAME: usize = 1024;
/// Once all names together are this long, the other ids keep their numbers.
const MOST_BYTES: usize = 32 << 20;

/// How each id of a module is printed. No two are alike, and no name reads as a number.
#[derive(Clone, Default)]
pub struct Names {
    text: Vec<u8>,
    /// An empty span settles that the id keeps its number.
    spans: IdMap<Span>,
}

#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    end: u32,
}

impl Span {
    #[inline]
    fn length(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline]
    fn of(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..self.end as usize]
    }
}

impl Names {
    /// Names from `OpName`, built-in decorations, types and constants. The first one found wins.
    pub fn new(module: &Module) -> Names {
        let expected = module.slot_count().min(1024);
        let mut namer = Namer {
            names: Names { text: Vec::with_capacity(8 * expected), spans: module.id_map() },
            taken: HashTable::with_capacity(expected / 2),
            hasher: DefaultHashBuilder::default(),
            draft: Vec::with_capacity(128),
        };
        module.instructions().for_each(|instruction| namer.visit(instruction));
        namer.names
    }

    /// Every id by its number.
    pub fn raw() -> Names {
        Names::default()
    }

    /// Exactly these names, which must be legal and distinct.
    pub(super) fn given<'n>(module: &Module, pairs: impl Iterator<Item = (Id, &'n str)>) -> Names {
        let mut names = Names { text: Vec::new(), spans: module.id_map() };
        for (id, name) in pairs {
            let start = names.text.len() as u32;
            names.text.extend_from_slice(name.as_bytes());
            names.spans.insert(id, Span { start, end: names.text.len() as u32 });
        }
        names
    }

    /// The id as text, such as `%main` or `%12`.
    pub fn id(&self, id: Id) -> String {
        let name = self.span(id).map(|span| span.of(&self.text).escape_ascii());
        name.map_or_else(|| id.to_string(), |name| format!("%{name}"))
    }

    #[inline]
    pub(super) fn write(&self, out: &mut Vec<u8>, id: Id) {
        out.push(b'%');
        self.write_bare(out, id);
    }

    /// The number of bytes that [`Self::write`] adds.
    #[inline]
    pub(super) fn length(&self, id: Id) -> usize {
        1 + self.span(id).map_or_else(|| id.0.max(1).ilog10() as usize + 1, Span::length)
    }

    #[inline(always)]
    fn write_bare(&self, out: &mut Vec<u8>, id: Id) {
        let Some(span) = self.span(id) else { return write_word(out, id.0) };
        match self.text[span.start as usize..].first_chunk::<32>() {
            Some(chunk) if span.length() <= chunk.len() => write_prefix(out, chunk, span.length()),
            _ => out.extend_from_slice(span.of(&self.text)),
        }
    }

    #[inline]
    fn span(&self, id: Id) -> Option<Span> {
        self.spans.get(id).filter(|span| span.length() > 0)
    }
}

struct Namer {
    names: Names,
    /// Each name in use, with the next suffix to try for another id that wants it.
    taken: HashTable<(Span, u32)>,
    hasher: DefaultHashBuilder,
    draft: Vec<u8>,
}

impl Namer {
    #[inline]
    fn visit(&mut self, instruction: Instruction<'_>) {
        let id = match instruction.op() {
            Op::Name => Some(instruction.id(Field::Target)),
            Op::Decorate if instruction.sets(Decoration::BuiltIn) => instruction
                .decoration_value()
                .and_then(built_in_name)
                .map(|_| instruction.id(Field::Target)),
            _ => instruction.result(),
        };
        if let Some(id) = id.filter(|&id| self.names.spans.get(id).is_none()) {
            self.draft.clear();
            self.propose(instruction);
            let span = if self.draft.is_empty() { None } else { self.adopt(id) };
            self.names.spans.insert(id, span.unwrap_or_default());
        }
    }

    /// Drafts a name for the instruction's subject, if there is a better one than its number.
    fn propose(&mut self, instruction: Instruction<'_>) {
        let (first, second) = (instruction.word(2), instruction.word(3));
        let class = EnumKind::StorageClass;
        match instruction.op() {
            Op::Name => self.string(instruction),
            Op::Decorate => {
                let (prefix, name) = built_in_name(second).unwrap_or_default();
                self.text(prefix).text(name)
            }
            Op::TypeVoid => self.text("void"),
            Op::TypeBool => self.text("bool"),
            Op::TypeInt | Op::TypeFloat => self.number_type(instruction),
            Op::TypeVector => self.text("v").number(second).name(first),
            Op::TypeMatrix => self.text("mat").number(second).name(first),
            Op::TypeArray => self.text("_arr_").name(first).text("_").name(second),
            Op::TypeRuntimeArray => self.text("_runtimearr_").name(first),
            Op::TypeNodePayloadArrayAMDX => self.text("_payloadarr_").name(first),
            Op::TypePointer => self.text("_ptr_").enumerant(class, first).text("_").name(second),
            Op::TypeUntypedPointerKHR => self.text("_ptr_").enumerant(class, first),
            Op::TypeStruct => self.text("_struct_").number(instruction.word(1)),
            Op::TypeOpaque => self.text("Opaque_").string(instruction),
            Op::TypePipe => self.text("Pipe").enumerant(EnumKind::AccessQualifier, first),
            Op::TypeEvent => self.text("Event"),
            Op::TypeDeviceEvent => self.text("DeviceEvent"),
            Op::TypeReserveId => self.text("ReserveId"),
            Op::TypeQueue => self.text("Queue"),
            Op::TypePipeStorage => self.text("PipeStorage"),
            Op::TypeNamedBarrier => self.text("NamedBarrier"),
            Op::ConstantTrue => self.text("true"),
            Op::ConstantFalse => self.text("false"),
            Op::Constant => self.name(instruction.word(1)).text("_").value(instruction),
            _ => self,
        };
    }

    /// Makes the draft a legal name that no other id has, and stores it.
    fn adopt(&mut self, id: Id) -> Option<Span> {
        if self.draft.len() > LONGEST_NAME || self.names.text.len() > MOST_BYTES {
            return None;
        }
        self.draft.iter_mut().filter(|byte| !is_name_byte(**byte)).for_each(|byte| *byte = b'_');
        match numeric_id(&self.draft) {
            Some(number) if number == id.0 => return None,
            Some(_) => self.draft.insert(0, b'_'),
            None => {}
        }
        let stem = self.draft.len();
        loop {
            self.draft.truncate(stem);
            let suffix = match self.claim() {
                Ok(span) => return Some(span),
                Err(next_suffix) => std::mem::replace(next_suffix, *next_suffix + 1),
            };
            if let Ok(span) = self.text("_").number(suffix).claim() {
                return Some(span);
            }
        }
    }

    /// Stores the draft if it is free, or else gives its next suffix.
    fn claim(&mut self) -> Result<Span, &mut u32> {
        let Namer { names: Names { text, .. }, taken, hasher, draft } = self;
        let is_draft = |(span, _): &(Span, u32)| span.of(text) == draft;
        let hash = |(span, _): &(Span, u32)| hasher.hash_one(span.of(text));
        match taken.entry(hasher.hash_one(&draft[..]), is_draft, hash) {
            Entry::Occupied(entry) => Err(&mut entry.into_mut().1),
            Entry::Vacant(entry) => {
                let span =
                    Span { start: text.len() as u32, end: (text.len() + draft.len()) as u32 };
                text.extend_from_slice(draft);
                entry.insert((span, 0));
                Ok(span)
            }
        }
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.draft.extend_from_slice(text.as_bytes());
        self
    }

    fn number(&mut self, number: u32) -> &mut Self {
        write_word(&mut self.draft, number);
        self
    }

    fn name(&mut self, id: u32) -> &mut Self {
        self.names.write_bare(&mut self.draft, Id(id));
        self
    }

    fn enumerant(&mut self, kind: EnumKind, value: u32) -> &mut Self {
        match kind.enumerant(value) {
            Some(enumerant) => self.text(enumerant.name),
            None => self.text(kind.info().name).number(value),
        }
    }

    fn string(&mut self, instruction: Instruction<'_>) -> &mut Self {
        let start = self.draft.len();
        self.draft.extend(instruction.words().iter().skip(2).flat_map(|word| word.to_le_bytes()));
        let length = self.draft[start..].iter().take_while(|&&byte| byte != 0).count();
        self.draft.truncate(start + length);
        if length == 0 { self.text("_") } else { self }
    }

    fn number_type(&mut self, declaration: Instruction<'_>) -> &mut Self {
        match NumberType::declared_by(declaration.words()) {
            Some(NumberType::Integer { width, signed }) => {
                self.text(if signed { "" } else { "u" });
                match width {
                    8 => self.text("char"),
                    16 => self.text("short"),
                    32 => self.text("int"),
                    64 => self.text("long"),
                    _ => self.text(if signed { "i" } else { "" }).number(width),
                }
            }
            Some(NumberType::Float { width, encoding }) => match Format::of(width, encoding) {
                Some(format) => self.text(format.name),
                None => self.text("fp").number(width),
            },
            None => self,
        }
    }

    fn value(&mut self, constant: Instruction<'_>) -> &mut Self {
        if let (Some(number), Some(words)) = (constant.literal_type(), constant.words().get(3..)) {
            literal::write(&mut self.draft, words, number);
        }
        self.draft.iter_mut().filter(|byte| **byte == b'-').for_each(|byte| *byte = b'n');
        self
    }
}

/// A prefix and a name, for the built-ins that have a friendly one: GLSL's, else the grammar's.
fn built_in_name(value: u32) -> Option<(&'static str, &'static str)> {
    use BuiltIn::*;
    let name = EnumKind::BuiltIn.enumerant(value)?.name;
    Some(match BuiltIn::from_u32(value)? {
        VertexId => ("gl_", "VertexID"),
        InstanceId => ("gl_", "InstanceID"),
        PrimitiveId => ("gl_", "PrimitiveID"),
        InvocationId => ("gl_", "InvocationID"),
        SampleId => ("gl_", "SampleID"),
        NumWorkgroups => ("gl_", "NumWorkGroups"),
        WorkgroupSize => ("gl_", "WorkGroupSize"),
        WorkgroupId => ("gl_", "WorkGroupID"),
        LocalInvocationId => ("gl_", "LocalInvocationID"),
        GlobalInvocationId => ("gl_", "GlobalInvocationID"),
        Position | PointSize | ClipDistance | CullDistance | Layer | ViewportIndex
        | TessLevelOuter | TessLevelInner | TessCoord | PatchVertices | FragCoord | PointCoord
        | FrontFacing | SamplePosition | SampleMask | FragDepth | HelperInvocation
        | LocalInvocationIndex | VertexIndex | InstanceIndex | BaseInstance => ("gl_", name),
        WorkDim | GlobalSize | EnqueuedWorkgroupSize | GlobalOffset | GlobalLinearId => ("", name),
        SubgroupSize | SubgroupMaxSize | SubgroupId | SubgroupLocalInvocationId => ("", name),
        NumSubgroups | NumEnqueuedSubgroups => ("", name),
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
            (name, "KHR")
        }
        _ => return None,
    })
}
