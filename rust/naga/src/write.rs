//! naga's IR into WGSL, which is then read back as wgpu would read it.

use naga::back::wgsl::{WriterFlags, write_string};
use naga::valid::{ModuleInfo, ValidationFlags};
use naga::{Expression, SourceLocation, front};
use spvkit_core::Diagnostic;
use spvkit_core::ir::Module;

use crate::blame::{causes, refusal};
use crate::{compile, exchange, features, layout, names, size_limits, statements};

const SHOWN_CHARACTERS: usize = 200;
/// Vulkan allows them, but a browser rejects any that it cannot prove to be in uniform flow.
const ALLOW_DIVERGENT_DERIVATIVES: &str = "diagnostic(off, derivative_uniformity);\n";

pub fn write(
    module: &Module,
    mut shader: naga::Module,
    info: &ModuleInfo,
) -> Result<String, Diagnostic> {
    size_limits::check_spelling(module)?;
    for (_, function) in shader.functions.iter_mut() {
        statements::shorten_expressions(function);
    }
    let mut text = write_string(&shader, info, WriterFlags::empty()).map_err(|error| {
        refusal("wgsl-unsupported", None, format!("it has no WGSL form: {}", causes(&error)))
    })?;
    if takes_derivatives(&shader) {
        text.insert_str(0, ALLOW_DIVERGENT_DERIVATIVES);
    }
    text = exchange::retry_spurious_failures(text);
    let entry_names = names::of_entry_points(&shader);
    text = names::restore(text, &entry_names);
    let (written, written_info) = read_back(&text)?;
    layout::compare(module, &shader, &written)?;
    compile::compile(module, &written, &written_info)?;
    // The host's report has promised these names.
    if !written.entry_points.iter().map(|one| &one.name).eq(entry_names.iter().map(|one| &one.kept))
    {
        return Err(rejection(&text, "an entry point has an unforeseen name", None));
    }
    Ok(text)
}

fn takes_derivatives(shader: &naga::Module) -> bool {
    let mut expressions = shader.functions.iter().flat_map(|(_, found)| found.expressions.iter());
    expressions.any(|(_, expression)| match *expression {
        Expression::ImageSample { level, .. } => level.implicit_derivatives(),
        _ => matches!(expression, Expression::Derivative { .. }),
    })
}

fn read_back(text: &str) -> Result<(naga::Module, ModuleInfo), Diagnostic> {
    let shader = front::wgsl::parse_str(text)
        .map_err(|error| rejection(text, &causes(&error), error.location(text)))?;
    let info = features::validate(&shader, ValidationFlags::all()).map_err(|error| {
        let innermost = error.spans().last().map(|(span, _)| span.location(text));
        rejection(text, &causes(&error), innermost)
    })?;
    Ok((shader, info))
}

fn rejection(text: &str, causes: &str, place: Option<SourceLocation>) -> Diagnostic {
    let mut message = format!("WebGPU rejects the WGSL that naga writes for it: {causes}");
    if let Some(line) = place.and_then(|place| text.lines().nth(place.line_number as usize - 1)) {
        let shown: String = line.trim().chars().take(SHOWN_CHARACTERS).collect();
        message += &format!(", in `{shown}`");
    }
    refusal("wgsl-invalid", None, message)
}
