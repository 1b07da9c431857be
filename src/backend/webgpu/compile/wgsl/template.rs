//! The WGSL preprocessor. Whatever it does not know is an error that names the file and line.
//!
//! | Line | Meaning |
//! |---|---|
//! | `#if A`, `#if !A`, `#if A > B`, `#if A == B`, then `#elif`, `#else`, `#end` | Of constants and whole numbers |
//! | `#for i in N` to `#end` | Unrolled, since drivers keep arrays indexed by a loop out of registers |
//! | `#include name` | Pastes a template of `shaders/lib`. The plain helpers there need no include |
//!
//! `$name` and `${name}` become a constant's value. A `$name` that the template declares, as a function, constant,
//! variable, struct or alias, is private to each copy of it. The caller must know the meaning of any other.

use std::fmt::Display;

use crate::backend::webgpu::shader_file::{Shader, shader};
use crate::error::{Error, Result, error};

pub type Constants = Vec<(&'static str, usize)>;

macro_rules! libraries {
    ($($name:literal),*) => { &[$(($name, shader!("lib/", $name))),*] };
}

const LIBRARIES: &[(&str, &Shader)] = libraries!(
    "arithmetic",
    "attention_rules",
    "block_products",
    "buckets",
    "encode",
    "folding",
    "held_line",
    "patches",
    "radix",
    "reduce",
    "row_store",
    "team",
    "team_floats",
    "token_tiles",
    "window"
);

/// A line of a template.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub path: &'static str,
    pub number: usize,
    text: &'static str,
}

impl Line {
    fn error(&self, message: impl Display) -> Error {
        error!(Gpu, "{}:{}: {message}", self.path, self.number)
    }
}

enum Node {
    Text(Line),
    /// Each branch's directive and body. The first whose condition holds is taken.
    Branches(Vec<(Line, Vec<Node>)>),
    Loop(Line, Vec<Node>),
    Include(&'static Shader),
}

enum Piece {
    Text(String),
    Private(String),
    /// A name for the caller to explain.
    Symbol(String, Line),
}

/// A template whose directives have run and whose constants are filled in.
pub struct Expanded(Vec<Piece>);

impl Expanded {
    pub fn new(shader: &'static Shader, constants: Constants) -> Result<Self> {
        let mut expander = Expander { constants, pieces: Vec::new(), declared: Vec::new() };
        expander.file(shader)?;
        let Expander { pieces, declared, .. } = expander;
        let resolve = |piece| match piece {
            Piece::Symbol(name, _) if declared.contains(&name) => Piece::Private(name),
            other => other,
        };
        Ok(Self(pieces.into_iter().map(resolve).collect()))
    }

    pub fn declares(&self, wanted: &str) -> bool {
        self.0.iter().any(|piece| matches!(piece, Piece::Private(name) if name == wanted))
    }

    /// The text of one copy, whose private names start with `prefix`.
    pub fn fill(&self, prefix: &str, meaning: &mut dyn FnMut(&str) -> Option<String>) -> Result<String> {
        let mut text = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(plain) => text += plain,
                Piece::Private(name) => text.extend([prefix, name]),
                Piece::Symbol(name, line) => {
                    text += &meaning(name).ok_or_else(|| line.error(format_args!("unknown name ${name}")))?;
                }
            }
        }
        Ok(text)
    }
}

/// The lines of a file that are not empty.
fn lines(shader: &'static Shader) -> impl Iterator<Item = Line> {
    let numbered = (1..).zip(shader.source.lines().map(str::trim));
    numbered.filter(|(_, text)| !text.is_empty()).map(|(number, text)| Line { path: shader.path, number, text })
}

/// The nodes up to a directive that ends a body, and that directive.
fn parse(lines: &mut dyn Iterator<Item = Line>) -> Result<(Vec<Node>, Option<Line>)> {
    let mut nodes = Vec::new();
    while let Some(line) = lines.next() {
        nodes.push(match line.text.split_once(' ').unwrap_or((line.text, "")) {
            ("#elif", _) | ("#else" | "#end", "") => return Ok((nodes, Some(line))),
            ("#if", _) => Node::Branches(parse_bodies(line, lines)?),
            ("#for", _) => Node::Loop(line, parse_bodies(line, lines)?.remove(0).1),
            ("#include", name) => {
                let found = LIBRARIES.iter().find(|(known, _)| *known == name);
                Node::Include(found.ok_or_else(|| line.error(format_args!("unknown library {name}")))?.1)
            }
            _ if line.text.starts_with('#') => return Err(line.error(format_args!("unknown directive {}", line.text))),
            _ => Node::Text(line),
        });
    }
    Ok((nodes, None))
}

/// The bodies from an opening directive to its `#end`, each with the directive before it.
fn parse_bodies(opening: Line, lines: &mut dyn Iterator<Item = Line>) -> Result<Vec<(Line, Vec<Node>)>> {
    let (mut bodies, mut head) = (Vec::new(), opening);
    loop {
        let (body, next) = parse(lines)?;
        bodies.push((head, body));
        match next.ok_or_else(|| opening.error("this has no #end"))? {
            next if next.text == "#end" => return Ok(bodies),
            next if head.text.starts_with("#if") || head.text.starts_with("#elif") => head = next,
            next => return Err(next.error(format_args!("{} cannot follow {}", next.text, head.text))),
        }
    }
}

struct Expander {
    constants: Constants,
    pieces: Vec<Piece>,
    declared: Vec<String>,
}

impl Expander {
    fn file(&mut self, shader: &'static Shader) -> Result<()> {
        match parse(&mut lines(shader))? {
            (nodes, None) => self.nodes(&nodes),
            (_, Some(stray)) => Err(stray.error(format_args!("{} has nothing to end", stray.text))),
        }
    }

    fn nodes(&mut self, nodes: &[Node]) -> Result<()> {
        for node in nodes {
            match node {
                Node::Text(line) => self.line(line),
                Node::Include(shader) => self.file(shader)?,
                Node::Branches(branches) => {
                    // Every condition is tried, so that a slip shows whichever branch is taken.
                    let verdicts = branches.iter().map(|(head, _)| self.holds(head)).collect::<Result<Vec<_>>>()?;
                    if let Some(taken) = verdicts.iter().position(|&holds| holds) {
                        self.nodes(&branches[taken].1)?;
                    }
                }
                Node::Loop(head, body) => {
                    let ["#for", name, "in", count] = head.text.split(' ').collect::<Vec<_>>()[..] else {
                        return Err(head.error("a loop is `#for name in count`"));
                    };
                    for index in 0..self.number(count, head)? {
                        self.constants.push((name, index));
                        self.nodes(body)?;
                        self.constants.pop();
                    }
                }
            }
        }
        Ok(())
    }

    fn constant(&self, name: &str) -> Option<usize> {
        self.constants.iter().rev().find(|(key, _)| *key == name).map(|&(_, value)| value)
    }

    fn number(&self, term: &str, line: &Line) -> Result<usize> {
        let value = term.parse().ok().or_else(|| self.constant(term));
        value.ok_or_else(|| line.error(format_args!("unknown constant {term}")))
    }

    fn holds(&self, head: &Line) -> Result<bool> {
        let number = |term| self.number(term, head);
        match head.text.split(' ').collect::<Vec<_>>()[..] {
            ["#else"] => Ok(true),
            [_, a, ">", b] => Ok(number(a)? > number(b)?),
            [_, a, "==", b] => Ok(number(a)? == number(b)?),
            [_, name] => Ok((number(name.trim_start_matches('!'))? == 0) == name.starts_with('!')),
            _ => Err(head.error("a condition is `A`, `!A`, `A > B` or `A == B`")),
        }
    }

    fn line(&mut self, line: &Line) {
        #[cfg(all(test, not(target_arch = "wasm32")))]
        super::coverage::reach(line);
        // Constants come first, since they may be part of a name, as in `$part${p}4`.
        let (mut filled, names) = split_at_names(line.text);
        for (name, after) in names {
            match self.constant(name) {
                Some(value) => filled.extend([&value.to_string(), after]),
                None => filled.extend(["$", name, after]),
            }
        }
        filled.push('\n');
        let (mut before, names) = split_at_names(&filled);
        for (name, after) in names {
            let is_variable = before.starts_with("var<") && before.ends_with("> ");
            if is_variable || ["fn ", "const ", "struct ", "alias "].contains(&before.as_str()) {
                self.declared.push(name.into());
            }
            self.text(&std::mem::replace(&mut before, after.into()));
            self.pieces.push(Piece::Symbol(name.into(), *line));
        }
        self.text(&before);
    }

    fn text(&mut self, more: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Text(text)) => *text += more,
            _ => self.pieces.push(Piece::Text(more.into())),
        }
    }
}

/// The text before the first `$name`, then each name with the text that follows it.
fn split_at_names(text: &str) -> (String, impl Iterator<Item = (&str, &str)>) {
    let mut pieces = text.split('$');
    let start = pieces.next().unwrap_or_default().into();
    let names = pieces.map(|piece| {
        let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let end = || piece.bytes().position(|it| !it.is_ascii_alphanumeric() && it != b'_').unwrap_or(piece.len());
        braced.unwrap_or_else(|| piece.split_at(end()))
    });
    (start, names)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(source: &'static str) -> Result<String> {
        let shader = Box::leak(Box::new(Shader { path: "test.wgsl", source }));
        let expanded = Expanded::new(shader, vec![("N", 2), ("OFF", 0)])?;
        expanded.fill("t_", &mut |name| name.strip_prefix("in").map(|rest| format!("load{rest}")))
    }

    #[test]
    fn directives_run_and_names_are_filled_in() {
        let source = "fn $f() {\n#for i in N\n#if OFF\nno\n#elif i > 0\n$f($in${i}_4);\n#else\nx$i\n#end\n#end\n}";
        assert_eq!(expand(source).unwrap(), "fn t_f() {\nx0\nt_f(load1_4);\n}\n");
    }

    #[test]
    fn a_slip_is_an_error_with_its_file_and_line() {
        for (source, message) in [
            ("a\n\nb $typo", "test.wgsl:3: unknown name $typo"),
            ("#if TYPO\n#end", "test.wgsl:1: unknown constant TYPO"),
            ("#if N\n#elif !TYPO\n#end", "test.wgsl:2: unknown constant TYPO"),
            ("#for i in TYPO\n#end", "test.wgsl:1: unknown constant TYPO"),
            ("#for i of N\n#end", "test.wgsl:1: a loop is"),
            ("#if N >= 1\n#end", "test.wgsl:1: a condition is"),
            ("#if OFF\n#endif\n#end", "test.wgsl:2: unknown directive #endif"),
            ("#include typo", "test.wgsl:1: unknown library typo"),
            ("a\n#if N\nb", "test.wgsl:2: this has no #end"),
            ("a\n#end", "test.wgsl:2: #end has nothing to end"),
            ("#if N\n#else\n#else\n#end", "test.wgsl:3: #else cannot follow #else"),
            ("#for i in N\n#else\n#end", "test.wgsl:2: #else cannot follow #for"),
        ] {
            let error = expand(source).unwrap_err().to_string();
            assert!(error.starts_with(message), "{error}");
        }
    }
}
