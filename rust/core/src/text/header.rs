//! The comments that stand for a module's header.

use super::integer::write_decimal;
use crate::grammar::generators;
use crate::ir::{Header, Version};
use crate::{Place, ReadError};

pub const TITLE: &str = "; SPIR-V";

pub fn write(out: &mut Vec<u8>, header: Header) {
    out.extend_from_slice(TITLE.as_bytes());
    write_field(out, "\n; Version: ", header.version.major().into());
    write_field(out, ".", header.version.minor().into());
    out.extend_from_slice(b"\n; Generator: ");
    write_tool(out, (header.generator >> 16) as u16);
    write_field(out, "; ", header.generator & 0xffff);
    write_field(out, "\n; Bound: ", header.bound);
    write_field(out, "\n; Schema: ", header.schema);
    out.push(b'\n');
}

fn write_field(out: &mut Vec<u8>, label: &str, value: u32) {
    out.extend_from_slice(label.as_bytes());
    write_decimal(out, value);
}

fn write_tool(out: &mut Vec<u8>, tool: u16) {
    // A name that two tools share stands for the first.
    let entry = generators().iter().find(|&&(number, _)| number == tool);
    match entry.filter(|(_, name)| tool_number(name) == Some(tool)) {
        Some((_, name)) => out.extend_from_slice(name.as_bytes()),
        None => {
            write_field(out, "Unknown(", tool.into());
            out.push(b')');
        }
    }
}

/// What the comments before the first instruction state.
#[derive(Default)]
pub struct Stated {
    /// With the offset of its comment.
    version: Option<(Version, usize)>,
    pub generator: Option<u32>,
    pub bound: Option<u32>,
    pub has_title: bool,
}

impl Stated {
    pub fn read(comments: &[u8]) -> Stated {
        let mut stated = Stated::default();
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', comments).chain([comments.len()]) {
            let line = str::from_utf8(comments[start..end].trim_ascii()).unwrap_or_default();
            stated.has_title |= line == TITLE;
            if let Some((key, value)) = line.trim_start_matches(';').split_once(':') {
                stated.record(key.trim(), value.trim(), start);
            }
            start = end + 1;
        }
        stated
    }

    fn record(&mut self, key: &str, value: &str, offset: usize) {
        match key {
            "Version" => {
                // Without the title, a "Version: 2.0" is more likely a licence's or the shader's.
                let version = parse_version(value).filter(|v| self.has_title || is_known(*v));
                self.version = self.version.or(version.map(|version| (version, offset)));
            }
            "Generator" => self.generator = self.generator.or_else(|| parse_generator(value)),
            "Bound" => self.bound = self.bound.or(value.parse().ok()),
            _ => {}
        }
    }

    pub fn version(&self) -> Result<Option<Version>, ReadError> {
        match self.version {
            Some((version, offset)) if !is_known(version) => {
                let message =
                    format!("the header states SPIR-V {version}, and spvkit reads 1.0 to 1.6");
                Err(ReadError::new("unsupported-version", Place::Byte(offset), message))
            }
            stated => Ok(stated.map(|(version, _)| version)),
        }
    }
}

fn is_known(version: Version) -> bool {
    (Version::new(1, 0)..=Version::new(1, 6)).contains(&version)
}

fn parse_version(text: &str) -> Option<Version> {
    let (major, minor) = text.split_once('.')?;
    Some(Version::new(major.parse().ok()?, minor.parse().ok()?))
}

fn parse_generator(text: &str) -> Option<u32> {
    let (name, revision) = text.rsplit_once(';')?;
    let revision: u16 = revision.trim().parse().ok()?;
    Some(u32::from(tool_number(name.trim())?) << 16 | u32::from(revision))
}

fn tool_number(name: &str) -> Option<u16> {
    match name.strip_prefix("Unknown(") {
        Some(number) => number.strip_suffix(')')?.parse().ok(),
        None => generators().iter().find(|&&(_, known)| known == name).map(|&(number, _)| number),
    }
}
