//! The two things that model files need around serde_json.

use serde_json::Value;

/// How Python writes the floats that JSON lacks.
const PYTHON_FLOATS: [&str; 3] = ["-Infinity", "Infinity", "NaN"];

/// JSON as Python writes it. A float that is not finite becomes `null`.
pub fn parse_from_python(text: &str) -> serde_json::Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    let (mut standard, mut copied) = (String::with_capacity(text.len()), 0);
    for (at, _) in outside_strings(text) {
        if let Some(word) = PYTHON_FLOATS.iter().find(|word| at >= copied && text[at..].starts_with(**word)) {
            standard.extend([&text[copied..at], "null"]);
            copied = at + word.len();
        }
    }
    serde_json::from_str(&(standard + &text[copied..]))
}

/// How deep arrays and objects nest.
pub fn depth(text: &str) -> usize {
    let depths = outside_strings(text).scan(0usize, |depth, (_, character)| {
        match character {
            '[' | '{' => *depth += 1,
            ']' | '}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

fn outside_strings(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut quoted, mut escaped) = (false, false);
    text.char_indices().filter(move |&(_, character)| {
        quoted ^= character == '"' && !escaped;
        escaped = quoted && character == '\\' && !escaped;
        !quoted
    })
}
