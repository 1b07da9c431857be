//! Adds the helpers of `shaders/lib` that a shader names, and no others: parsing is much of a pipeline's cost.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::backend::webgpu::shader_file::{Shader, shader};

macro_rules! files {
    ($($name:literal),*) => { &[$(shader!("lib/", $name)),*] };
}

/// The files with no `$` names. Each struct or function, with the constants before it, is one helper.
const FILES: &[&Shader] = files!(
    "activations",
    "codes",
    "division",
    "grids",
    "halves",
    "levels",
    "longs",
    "numbers",
    "order",
    "packed",
    "run",
    "special",
    "trigonometry"
);

/// Each helper's source, by the names that it declares.
static HELPERS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let helpers = FILES.iter().flat_map(|file| file.source.split_inclusive("\n}\n"));
    let declared = |line: &'static str| {
        ["fn ", "const ", "struct "].iter().find_map(|keyword| words(line.strip_prefix(keyword)?).next())
    };
    helpers.flat_map(|helper| helper.lines().filter_map(declared).map(move |name| (name, helper))).collect()
});

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(|word| word.len() > 2)
}

pub fn append_helpers(text: &mut String) {
    let (mut used, mut scanned) = (Vec::new(), 0);
    while scanned < text.len() {
        let known = used.len();
        for helper in words(&text[scanned..]).filter_map(|word| HELPERS.get(word)) {
            if !used.contains(helper) {
                used.push(*helper);
            }
        }
        scanned = text.len();
        let lines = used[known..].iter().flat_map(|helper| helper.lines()).map(str::trim);
        text.extend(lines.filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]));
    }
}
