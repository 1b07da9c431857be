//! What a host has read of a model, short of its weights.

use serde_json::{Map, Value};

use crate::error::{Result, ensure, error};
use crate::formats::{self, Header, TensorInfo, gguf, json_text};
use crate::models::architecture::Architecture;
use crate::models::config::{Config, Fields, Format, ListOf, Text, dense_files, describe, limit, quoted};
use crate::models::vision::processor_files;
use crate::models::{ARCHITECTURES, LoadOptions};

/// A checkpoint's settings.
pub const CONFIG_FILE: &str = "config.json";
/// Ten times the largest real one. Its tree stays in the wasm heap, which never shrinks.
pub const MAX_SETTINGS_BYTES: usize = 16 << 20;

/// A JSON file in the model's folder.
#[derive(serde::Serialize)]
pub struct SmallFile {
    pub name: String,
    pub required: bool,
}

struct WeightFile {
    label: String,
    tensors: Vec<TensorInfo>,
}

#[derive(Default)]
pub struct ModelFiles {
    /// By name, with each one's label. A file that does not exist is `None`.
    json: Vec<(String, Option<(String, Value)>)>,
    weights: Vec<WeightFile>,
    /// That of the first GGUF file, as an object for each first part of a key.
    metadata: Option<Value>,
}

impl ModelFiles {
    /// Takes `config.json`, or a file that [`wanted`](Self::wanted) named. A label is how messages name a file.
    pub fn add_json(&mut self, name: &str, label: &str, text: Option<&str>) -> Result<()> {
        let parse = |text: &str| {
            ensure!(
                text.len() <= MAX_SETTINGS_BYTES,
                BadFile,
                "{label} is past the limit of {MAX_SETTINGS_BYTES} bytes"
            );
            let value = json_text::parse_from_python(text);
            Ok((label.into(), value.map_err(|cause| error!(BadFile, "{label} is not valid JSON: {cause}"))?))
        };
        self.json.push((name.into(), text.map(parse).transpose()?));
        Ok(())
    }

    /// Takes the header of a weight file, with the bytes that it was parsed from. The first part goes first.
    pub fn add_header(&mut self, label: &str, prefix: &str, mut header: Header, bytes: &[u8]) {
        header.tensors.iter_mut().for_each(|tensor| tensor.name.insert_str(0, prefix));
        if self.weights.is_empty() && bytes.starts_with(gguf::MAGIC) {
            self.metadata = Some(settings_of(&header, bytes));
        }
        self.weights.push(WeightFile { label: label.into(), tensors: header.tensors });
    }

    /// The small files that a checkpoint still needs; call it until there are none. It needs no header, and refuses a
    /// model that is not supported.
    pub fn wanted(&self) -> Result<Vec<SmallFile>> {
        let (architecture, config) = self.identify(&LoadOptions::default())?;
        let mut all = if config.is_gguf() { Vec::new() } else { (architecture.small_files)(self)? };
        all.extend(architecture.vision_of(&config).iter().flat_map(|_| processor_files()));
        Ok(all.into_iter().filter(|file| !self.has_asked_for(&file.name)).collect())
    }

    /// Whether the model sees or hears. A page fetches the code for that only then.
    pub fn has_senses(&self) -> Result<bool> {
        let (architecture, config) = self.identify(&LoadOptions::default())?;
        Ok(architecture.name == "whisper" || architecture.vision_of(&config).is_some())
    }

    /// The further weight files of a model whose small files are all there, each with what its tensors' names get before
    /// them: sentence-transformers gives the same names to those of each dense layer.
    pub fn module_weights(&self) -> Vec<(String, String)> {
        dense_files(self).into_iter().enumerate().map(|(nth, name)| (name, format!("dense.{nth}."))).collect()
    }

    pub fn has_asked_for(&self, name: &str) -> bool {
        self.json.iter().any(|(known, _)| known == name)
    }

    /// A small file's label and contents.
    pub fn json(&self, name: &str) -> Option<(&str, &Value)> {
        let (label, value) = self.json.iter().find(|(known, _)| known == name)?.1.as_ref()?;
        Some((label, value))
    }

    pub fn fields(&self, name: &str) -> Result<Option<Fields<'_>>> {
        self.json(name).map(|(label, value)| Fields::new(label, value)).transpose()
    }

    /// Every tensor, with the label of its file.
    pub fn tensors(&self) -> impl Iterator<Item = (&str, &TensorInfo)> {
        self.weights.iter().flat_map(|file| file.tensors.iter().map(|tensor| (file.label.as_str(), tensor)))
    }

    /// How messages name the weights as a whole.
    pub fn label(&self) -> &str {
        self.weights.first().map_or("the model", |file| &file.label)
    }

    pub fn identify(&self, options: &LoadOptions) -> Result<(&'static Architecture, Config<'_>)> {
        let (format, model_type, fields) = match (self.fields(CONFIG_FILE)?, &self.metadata) {
            (Some(fields), _) => (Format::Checkpoint, model_type(&fields)?, fields),
            (None, Some(metadata)) => {
                let all = Fields::new(self.label(), metadata)?;
                let name = all.child("general")?.need("architecture", Text)?;
                (Format::Gguf, name.clone(), all.child(&name)?)
            }
            (None, None) => return Err(error!(BadFile, "{} needs a {CONFIG_FILE} beside it", self.label())),
        };
        let refuse = |name: &str| {
            let known: Vec<_> = ARCHITECTURES.iter().map(|architecture| architecture.name).collect();
            let (label, name, known) = (fields.label, quoted(name), known.join(", "));
            error!(Unsupported, "{label}: the architecture {name} is not supported; these are: {known}")
        };
        let is_named = |architecture: &&Architecture| match format {
            Format::Gguf => architecture.name == model_type,
            Format::Checkpoint => architecture.model_types.contains(&model_type.as_str()),
        };
        let architecture = ARCHITECTURES.iter().find(is_named).ok_or_else(|| refuse(&model_type))?;
        if fields.get("expert_count", limit::EXPERTS)?.unwrap_or(0) > 0 && !architecture.has_experts {
            return Err(refuse(&format!("{model_type} with experts")));
        }
        ensure!(
            fields.raw("quantization_config").is_none(),
            Unsupported,
            "{}: weights quantised by {} are not supported; use float weights or a GGUF file",
            fields.label,
            fields.child("quantization_config")?.raw("quant_method").map_or("an unnamed method".into(), describe)
        );
        Ok((architecture, Config { format, model_type, fields, files: self, wanted_context: options.context_length }))
    }
}

/// Old checkpoints name only their class, such as `LlamaForCausalLM`.
fn model_type(fields: &Fields) -> Result<String> {
    if let Some(stated) = fields.get("model_type", Text)? {
        return Ok(stated);
    }
    let classes = fields.get("architectures", ListOf(Text))?.unwrap_or_default();
    let class = classes.first().ok_or_else(|| fields.missing("model_type"))?;
    let family = class.split_once("For").map_or(class.trim_end_matches("Model"), |(family, _task)| family);
    Ok(family.replace("Moe", "_moe").to_ascii_lowercase())
}

/// GGUF metadata in the form of a `config.json`. The tokenizer's keys are the host's business.
fn settings_of(header: &Header, bytes: &[u8]) -> Value {
    let mut groups = Value::Object(Map::new());
    for (key, value) in &header.metadata {
        let (Some((group, key)), formats::Value::Stored { kind, count, bytes: range }) = (key.split_once('.'), value)
        else {
            continue;
        };
        if group == "tokenizer" || count.is_some_and(|count| count > *limit::LAYERS.end()) {
            continue;
        }
        let value = gguf::decode(*kind, *count, &bytes[range.clone()]);
        // A list that has one value for all layers counts as that value, but a pattern that is a number is a period.
        let uniform = value.as_array().filter(|items| items.windows(2).all(|pair| pair[0] == pair[1]));
        let single = uniform.filter(|_| !key.ends_with("_pattern")).and_then(|items| items.first().cloned());
        groups[group][key] = single.unwrap_or(value);
    }
    groups
}
