//! Removes the white space that separates no tokens.

/// The text must have no comments.
pub fn without_spaces(text: &str) -> String {
    let is_word = |char: char| char.is_ascii_alphanumeric() || char == '_';
    let is_operator = |char: char| "+-*/%&|^<>=!".contains(char);
    let mut out = String::with_capacity(text.len());
    for piece in text.split_ascii_whitespace() {
        let ends = out.chars().next_back().zip(piece.chars().next());
        let would_join = |(last, first)| {
            is_word(last) && is_word(first) || is_operator(last) && is_operator(first)
        };
        if ends.is_some_and(would_join) {
            out.push(' ');
        }
        out += piece;
    }
    out + "\n"
}
