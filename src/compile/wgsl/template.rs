//! The WGSL preprocessor.
//!
//! | Line | Meaning |
//! |---|---|
//! | `#if A`, `#if !A`, `#if A > B`, `#if A == B`, then `#else`, `#end` | A name that is not a constant is 0 |
//! | `#for i in N` to `#end` | Unrolled, since drivers keep arrays indexed by a loop out of registers |
//! | `#include name` | Pastes a template of `shaders/lib`. The plain helpers there need no include |
//!
//! `$name` and `${name}` become a constant's value, or else whatever the caller makes of the name.

pub type Constants<'a> = Vec<(&'a str, usize)>;

macro_rules! libraries {
    ($($name:literal),*) => {
        &[$(($name, $crate::shader_file::shader_file!("lib/", $name))),*]
    };
}
pub(super) use libraries;

const LIBRARIES: &[(&str, &str)] = libraries!("attention_rules", "encode", "piles", "reduce", "row_store", "window");

fn library(name: &str) -> &'static str {
    LIBRARIES.iter().find(|(key, _)| *key == name).expect("every #include is listed in LIBRARIES").1
}

/// Runs the directives and fills in the constants.
pub fn expand(source: &'static str, constants: &mut Constants) -> String {
    let lines: Vec<&str> = source.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with("//")).collect();
    let mut expander = Expander { text: String::new(), constants };
    expander.block(&lines);
    expander.text
}

struct Expander<'a, 'b> {
    text: String,
    constants: &'a mut Constants<'b>,
}

impl Expander<'_, '_> {
    fn block(&mut self, mut lines: &[&'static str]) {
        while let Some((&line, rest)) = lines.split_first() {
            lines = rest;
            if let Some(condition) = line.strip_prefix("#if ") {
                let (then, otherwise) = take_body(&mut lines);
                self.block(if self.holds(condition) { then } else { otherwise });
            } else if let Some((name, count)) = line.strip_prefix("#for ").and_then(|it| it.split_once(" in ")) {
                let (body, _) = take_body(&mut lines);
                for index in 0..self.number(count) {
                    self.constants.push((name, index));
                    self.block(body);
                    self.constants.pop();
                }
            } else if let Some(name) = line.strip_prefix("#include ") {
                self.text += &expand(library(name), self.constants);
            } else {
                self.text += &substitute(line, &mut |name| self.constant(name).map(|value| value.to_string()));
                self.text.push('\n');
            }
        }
    }

    fn constant(&self, name: &str) -> Option<usize> {
        self.constants.iter().rev().find(|(key, _)| *key == name).map(|&(_, value)| value)
    }

    fn number(&self, term: &str) -> usize {
        term.parse().ok().or_else(|| self.constant(term)).unwrap_or(0)
    }

    fn holds(&self, condition: &str) -> bool {
        if let Some((a, b)) = condition.split_once(" > ") {
            self.number(a) > self.number(b)
        } else if let Some((a, b)) = condition.split_once(" == ") {
            self.number(a) == self.number(b)
        } else {
            condition.strip_prefix('!').map_or_else(|| self.number(condition) != 0, |name| self.number(name) == 0)
        }
    }
}

/// Takes the lines up to the matching `#end`, split at its `#else`.
fn take_body<'a>(lines: &mut &'a [&'static str]) -> (&'a [&'static str], &'a [&'static str]) {
    let (mut depth, mut split) = (1, None);
    let end = lines.iter().enumerate().position(|(index, &line)| {
        depth += usize::from(line.starts_with("#if ") || line.starts_with("#for "));
        depth -= usize::from(line == "#end");
        if line == "#else" && depth == 1 {
            split = Some(index);
        }
        depth == 0
    });
    let (body, rest) = lines.split_at(end.expect("every #if and #for has an #end"));
    *lines = &rest[1..];
    split.map_or((body, &[]), |at| (&body[..at], &body[at + 1..]))
}

/// Replaces each `$name` for which `meaning` has an answer.
pub fn substitute(text: &str, meaning: &mut dyn FnMut(&str) -> Option<String>) -> String {
    let mut pieces = text.split('$');
    let mut result = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, rest) = braced.unwrap_or_else(|| {
            piece
                .split_at(piece.bytes().position(|it| !it.is_ascii_alphanumeric() && it != b'_').unwrap_or(piece.len()))
        });
        match meaning(name) {
            Some(replacement) => result.extend([&replacement, rest]),
            None => result.extend(["$", piece]),
        }
    }
    result
}
