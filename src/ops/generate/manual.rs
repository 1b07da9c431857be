//! The tables of `docs/ops.md`.

use super::{FAMILIES, Field, Signature, UPDATE, options};

const MARK: &str = "<!-- Generated";

/// The page, with all from its mark on written anew.
pub fn with_tables(page: &str) -> String {
    let mut text = format!("{}{MARK} from src/ops by `{UPDATE}`. -->\n", page.split_once(MARK).unwrap().0);
    for family in FAMILIES {
        let (title, note) = family.about.doc.split_once('.').unwrap();
        let note = if note.is_empty() { String::new() } else { format!("{}\n\n", note.trim()) };
        text += &format!("\n### {title}\n\n{note}| Op | What it gives | ggml |\n|---|---|---|\n");
        for op in family.ops {
            let signature = (op.describe)();
            let summary = signature.doc.split("\n\n").next().unwrap().replace('\n', " ");
            let (arguments, ggml) = (arguments(&signature), signature.ggml);
            let aliases: String = signature.aliases().map(|alias| format!(", `{alias}`")).collect();
            text += &format!("| `{}({arguments})`{aliases} | {summary} | {ggml} |\n", op.name);
        }
    }
    text
}

fn arguments(signature: &Signature) -> String {
    let show = |field: &Field| match field.default() {
        Some(default) => format!("{} = {default}", field.name),
        None => format!("{}{}", field.name, if field.is_optional { "?" } else { "" }),
    };
    let keys: Vec<_> = options(&signature.parameters).into_iter().map(show).collect();
    let object = (!keys.is_empty()).then(|| format!("{{ {} }}", keys.join(", ")));
    signature.positional().map(show).chain(object).collect::<Vec<_>>().join(", ")
}
