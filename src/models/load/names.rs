//! Layers know tensors by their GGUF names. This gives those for the tensors of a checkpoint.

use crate::models::architecture::{Architecture, Names};

/// What classes that wrap a model put before its tensors' names.
const WRAPPERS: [&str; 9] =
    ["model", "language_model", "text_model", "transformer", "bert", "roberta", "mpnet", "distilbert", "encoder"];
/// The dense layers of sentence-transformers, as the loader names them.
const DENSE: Names = &[("dense.{}", "dense.{}.linear")];
/// What files of any architecture hold and no forward pass reads: buffers that follow from the settings, the set of
/// LongRoPE's factors that is not in use, and the value head that TRL trains beside a model.
const NEVER_NEEDED: [&str; 7] =
    ["position_ids", "token_type_ids", "rotary_emb", "inv_freq", "rope_factors_long", "rope_factors_short", "v_head"];

/// The GGUF name, and which expert the tensor is if GGUF stacks it with others.
pub fn gguf_name(architecture: &Architecture, name: &str) -> Option<(String, Option<usize>)> {
    let (module, kind) = match name.rsplit_once('.') {
        Some((module, "weight" | "gamma")) => (module, "weight"),
        Some((module, "bias" | "beta")) => (module, "bias"),
        _ => (name, "weight"),
    };
    let numbers: Vec<usize> = module.split('.').filter_map(|part| part.parse().ok()).collect();
    let parts: Vec<_> = module.split('.').map(|part| if part.parse::<usize>().is_ok() { "{}" } else { part }).collect();
    // Transformers 5 dropped the inner of these two.
    let parts: Vec<_> =
        parts.into_iter().map(|part| if part == "vision_tower" { "vision_model" } else { part }).collect();
    let wrappers = parts.iter().take_while(|part| WRAPPERS.contains(part)).count();
    let (stem, _) = (0..=wrappers).find_map(|skipped| {
        let pattern = parts[skipped..].join(".").replace("vision_model.vision_model", "vision_model");
        architecture.names.iter().copied().chain([DENSE]).flatten().find(|(_, checkpoint)| *checkpoint == pattern)
    })?;
    let layer = numbers.first().map(usize::to_string).unwrap_or_default();
    Some((with_kind(&stem.replace("{}", &layer), kind), numbers.get(1).copied()))
}

/// Ends a name with `kind`, unless it has one of its own.
pub fn with_kind(name: &str, kind: &str) -> String {
    match name.rsplit('.').next() {
        Some("weight" | "bias" | "scale") => name.into(),
        _ => format!("{name}.{kind}"),
    }
}

/// Whether a tensor, by its file's name, lies in one of these modules.
pub fn is_within(name: &str, modules: &[&str]) -> bool {
    name.split('.').any(|part| modules.contains(&part))
}

pub fn is_known_to_be_unused(architecture: &Architecture, name: &str) -> bool {
    name.starts_with("dense.") || is_within(name, &NEVER_NEEDED) || is_within(name, architecture.unused)
}
