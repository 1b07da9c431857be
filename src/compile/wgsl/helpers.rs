//! Adds the helpers of `shaders/lib` that a shader names, and no others: parsing is much of a pipeline's cost.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::template::{expand, libraries};

/// The files with no `$` names. Each function, with the constants and structs before it, is one helper.
const FILES: &[(&str, &str)] = libraries!(
    "activations",
    "codes",
    "grids",
    "levels",
    "longs",
    "numbers",
    "order",
    "packed",
    "run",
    "special",
    "waves"
);

/// Each helper's source, by the names that it declares.
static HELPERS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let helpers = FILES.iter().flat_map(|(_, source)| source.split_inclusive("\n}\n"));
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
        text.extend(used[known..].iter().map(|helper| expand(helper, &mut Vec::new())));
    }
}
