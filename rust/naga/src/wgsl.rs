//! WGSL into naga, as wgpu reads it.

use naga::valid::{ModuleInfo, ValidationFlags};
use naga::{SourceLocation, front};
use spvkit_core::Diagnostic;

use crate::blame::{causes, refusal};
use crate::features;

const SHOWN_CHARACTERS: usize = 200;

pub fn read(text: &str) -> Result<(naga::Module, ModuleInfo), Diagnostic> {
    let shader = front::wgsl::parse_str(text)
        .map_err(|error| rejection(text, &causes(&error), error.location(text)))?;
    let info = features::validate(&shader, ValidationFlags::all()).map_err(|error| {
        let innermost = error.spans().last().map(|(span, _)| span.location(text));
        rejection(text, &causes(&error), innermost)
    })?;
    Ok((shader, info))
}

fn rejection(text: &str, causes: &str, place: Option<SourceLocation>) -> Diagnostic {
    let mut message = format!("wgpu rejects its WGSL: {causes}");
    if let Some(line) = place.and_then(|place| text.lines().nth(place.line_number as usize - 1)) {
        let shown: String = line.trim().chars().take(SHOWN_CHARACTERS).collect();
        message += &format!(", in `{shown}`");
    }
    refusal("wgsl-invalid", None, message)
}
