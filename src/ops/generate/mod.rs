//! Writes `js/ops/` and the tables of `docs/ops.md` from the declarations of the ops.
//!
//! It runs as a test, which fails when those files are stale. With `WEFT_UPDATE=1` it rewrites them.

mod manual;
mod tests;
mod typescript;

use std::fs;
use std::path::Path;

use super::FAMILIES;

const UPDATE: &str = "WEFT_UPDATE=1 cargo test --package weftml --lib generate";

/// Of a family.
pub struct About {
    pub module: &'static str,
    pub doc: &'static str,
    /// Otherwise its ops are methods of the runtime.
    pub is_on_tensors: bool,
}

/// Of an op.
pub struct Signature {
    pub doc: &'static str,
    pub ggml: &'static str,
    pub aliases: &'static str,
    pub gives: Gives,
    pub writes: bool,
    pub has_overloads: bool,
    /// Whether it gives any number of tensors.
    pub is_list: bool,
    pub parameters: Vec<Parameter>,
    /// `None` for one tensor.
    pub results: Option<Interface>,
}

/// What is known of the array that reading a result gives, unless the op takes a `dtype`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gives {
    /// That of the tensor whose method it is.
    Same,
    /// Floats, if that tensor has floats.
    Promoted,
    Float,
    Bool,
    I32,
    I64,
    Any,
}

impl Gives {
    /// In terms of `V`, the array of the tensor whose method it is.
    fn typescript(self) -> &'static str {
        match self {
            Self::Same => "Tensor<V>",
            Self::Promoted => "Tensor<Promoted<V>>",
            Self::Float => "Tensor<Floats>",
            Self::Bool => "Tensor<Bytes>",
            Self::I32 => "Tensor<Ints>",
            Self::I64 => "Tensor<Longs>",
            Self::Any => "Tensor",
        }
    }
}

pub enum Parameter {
    Positional(Field),
    Option(Field),
    Options(Interface),
}

pub struct Interface {
    pub name: &'static str,
    pub doc: &'static str,
    pub members: Vec<Parameter>,
}

pub struct Field {
    pub name: &'static str,
    pub doc: &'static str,
    pub kind: Kind,
    pub is_optional: bool,
    /// As Rust spells it; empty for the type's own.
    pub default: &'static str,
}

/// How a value reaches the op, with its type in TypeScript.
#[derive(Clone, Copy)]
pub enum Kind {
    Tensor(&'static str),
    Tensors,
    Setting(&'static str),
}

impl Parameter {
    pub fn result(name: &'static str, doc: &'static str, gives: Gives) -> Self {
        Self::Option(Field { name, doc, kind: Kind::Tensor(gives.typescript()), is_optional: false, default: "" })
    }
}

/// The keys of an options object, those of its interfaces included.
fn options(parameters: &[Parameter]) -> Vec<&Field> {
    let keys = parameters.iter().flat_map(|parameter| match parameter {
        Parameter::Positional(_) => Vec::new(),
        Parameter::Option(field) => vec![field],
        Parameter::Options(interface) => options(&interface.members),
    });
    keys.collect()
}

impl Signature {
    fn aliases(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.aliases.split(", ").filter(|alias| !alias.is_empty())
    }

    fn dtype(&self) -> Option<&Field> {
        self.positional().chain(options(&self.parameters)).find(|field| field.name == "dtype")
    }

    fn positional(&self) -> impl Iterator<Item = &Field> {
        self.parameters.iter().filter_map(|it| if let Parameter::Positional(field) = it { Some(field) } else { None })
    }
}

impl Field {
    fn typescript(&self) -> &'static str {
        match self.kind {
            Kind::Setting(_) if self.name == "shape" => "Shape",
            Kind::Tensor(name) | Kind::Setting(name) => name,
            Kind::Tensors => "readonly Tensor[]",
        }
    }

    /// As JavaScript spells it, where it needs saying.
    fn default(&self) -> Option<String> {
        let rust = self.default.replace([' ', '_'], "");
        match rust.as_str() {
            "" => self.typescript().split(" | ").next().filter(|first| first.starts_with('\'')).map(String::from),
            "isize::MAX" => Some("Infinity".into()),
            _ => Some(match rust.split_once("::") {
                Some((_, choice)) => format!("'{}'", choice.to_lowercase()),
                None => rust.trim_end_matches(".0").into(),
            }),
        }
    }
}

#[test]
fn the_generated_files_are_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut files: Vec<_> =
        typescript::files().into_iter().map(|(name, text)| (root.join("js/ops").join(name), text)).collect();
    let page = root.join("docs/ops.md");
    files.push((page.clone(), manual::with_tables(&fs::read_to_string(page).unwrap())));

    let on_disk = fs::read_dir(root.join("js/ops")).unwrap().map(|entry| entry.unwrap().path());
    let strays: Vec<_> = on_disk.filter(|path| files.iter().all(|(known, _)| known != path)).collect();
    files.retain(|(path, text)| fs::read_to_string(path).ok().as_ref() != Some(text));
    if std::env::var_os("WEFT_UPDATE").is_some() {
        strays.iter().for_each(|path| fs::remove_file(path).unwrap());
        return files.iter().for_each(|(path, text)| fs::write(path, text).unwrap());
    }
    let stale: Vec<_> = files.iter().map(|(path, _)| path).chain(&strays).collect();
    assert!(stale.is_empty(), "{stale:?} are stale; run `{UPDATE}`");
}
