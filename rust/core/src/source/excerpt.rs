//! Shows what a diagnostic is about among its neighbours, with a marker.

use std::fmt::Write;

use super::{Lines, SourceMap};
use crate::Place;
use crate::ir::Instruction;
use crate::text::Names;

const NEIGHBOURS: usize = 2;
const WIDTH: usize = 120;
/// Longer neighbours show only their opcode, so that an excerpt costs little whatever is near.
const LONGEST_WORDS: usize = 64;
/// Finding a column takes a walk along its line, so an instruction past this is disassembled.
const FARTHEST_COLUMN: usize = 4096;

struct Row {
    gutter: String,
    text: String,
    /// The first character to underline, and how many.
    marked: Option<(usize, usize)>,
}

/// The file's own lines if the instruction stands in them, and otherwise its disassembly.
pub fn around_instruction(
    subject: Instruction<'_>,
    names: &Names,
    map: Option<&SourceMap>,
) -> String {
    let place = |found: Instruction<'_>| map.and_then(|map| map.place(found.slot()));
    if let (Some(lines), Some(Place::Text { line, column })) =
        (map.and_then(SourceMap::assembly), place(subject))
        && column <= FARTHEST_COLUMN
    {
        return around_text(lines, line, column, |rest| rest.len());
    }
    let earlier = std::iter::successors(Some(subject), |found| found.previous());
    let (distance, first) = earlier.enumerate().take(NEIGHBOURS + 1).last().unwrap_or((0, subject));
    let shown = std::iter::successors(Some(first), |found| found.next());
    let rows = shown.take(distance + 1 + NEIGHBOURS).map(|found| {
        let is_subject = found.slot() == subject.slot();
        let text = if is_subject || found.words().len() <= LONGEST_WORDS {
            clipped(text_of(names.instruction(found).as_bytes(), 0), 0)
        } else {
            format!("{} ...", found.op())
        };
        let gutter = match place(found) {
            Some(Place::Byte(number) | Place::Text { line: number, .. }) => number.to_string(),
            None => String::new(),
        };
        Row { gutter, marked: is_subject.then(|| (0, text.chars().count())), text }
    });
    render(&rows.collect::<Vec<_>>())
}

/// The lines around a token that could not be read.
pub fn around_token(lines: &Lines, line: usize, column: usize) -> String {
    around_text(lines, line, column, |rest| rest.iter().take_while(|&&next| next != ' ').count())
}

fn around_text(lines: &Lines, line: usize, column: usize, length: fn(&[char]) -> usize) -> String {
    let skipped = if column > WIDTH - 20 { column - WIDTH / 2 } else { 0 };
    let row = |number| {
        let text = clipped(text_of(lines.get(number)?, skipped), skipped);
        let marked = (number == line).then(|| {
            let start = column - 1 - skipped;
            let rest: Vec<char> = text.chars().skip(start).collect();
            (start, length(&rest).max(1))
        });
        Some(Row { gutter: number.to_string(), text, marked })
    };
    let mut rows: Vec<_> =
        (line.saturating_sub(NEIGHBOURS)..=line + NEIGHBOURS).filter_map(row).collect();
    while rows.last().is_some_and(|row| row.text.is_empty() && row.marked.is_none()) {
        rows.pop();
    }
    render(&rows)
}

/// Enough of a line to fill the width, after skipping some characters.
fn text_of(line: &[u8], skipped: usize) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(&line[..line.len().min(4 * (skipped + WIDTH + 1))])
}

/// Each character keeps its column, and none can drive a terminal.
fn clipped(text: impl AsRef<str>, skipped: usize) -> String {
    let mut shown = text.as_ref().chars().skip(skipped).map(|character| match character {
        '\t' | '\n' => ' ',
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    });
    let start: String = shown.by_ref().take(WIDTH).collect();
    if shown.next().is_some() { start + " ..." } else { start }
}

fn render(rows: &[Row]) -> String {
    let width = rows.iter().map(|row| row.gutter.len()).max().unwrap_or(0);
    let mut out = String::new();
    for Row { gutter, text, marked } in rows {
        let (marker, gap) =
            (if marked.is_some() { '>' } else { ' ' }, usize::from(!text.is_empty()));
        _ = writeln!(out, "{marker} {gutter:>width$} |{:gap$}{text}", "");
        if let Some((start, length)) = *marked {
            _ = writeln!(out, "  {:width$} | {:start$}{}", "", "", "^".repeat(length));
        }
    }
    out.pop();
    out
}
