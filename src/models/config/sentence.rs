//! How a model makes one vector of a text: from the files of sentence-transformers, or from GGUF metadata.

use serde_json::Value;

use super::{Config, Fields, Flag, Text, limit, quoted};
use crate::error::{Result, ensure, error};
use crate::models::load::{ModelFiles, SmallFile};

const MODULES: &str = "modules.json";
const ENCODER_SETTINGS: &str = "sentence_bert_config.json";
const MODEL_SETTINGS: &str = "config_sentence_transformers.json";
const TOKENIZER_SETTINGS: &str = "tokenizer_config.json";
/// Where sentence-transformers saves the pooling.
const USUAL_POOLING_FOLDER: &str = "1_Pooling";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pooling {
    #[default]
    Mean,
    First,
    Last,
}

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SentenceEmbedding {
    #[serde(skip)]
    pub pooling: Pooling,
    /// Goes before every text.
    pub prompt: String,
    /// Whether the pooling leaves out the prompt's tokens.
    pub skips_prompt: bool,
    pub lowercase: bool,
}

/// The files to read, as far as those already read tell.
pub fn sentence_files(files: &ModelFiles) -> Result<Vec<SmallFile>> {
    let optional = |name: &str| SmallFile { name: name.into(), required: false };
    let mut wanted = Vec::from([MODULES, ENCODER_SETTINGS, MODEL_SETTINGS, TOKENIZER_SETTINGS].map(optional));
    if files.has_asked_for(MODULES) {
        wanted.push(pooling_file(files)?);
    }
    Ok(wanted)
}

/// It is required where the list of modules promises it.
fn pooling_file(files: &ModelFiles) -> Result<SmallFile> {
    let mut folder = None;
    if let Some((label, list)) = files.json(MODULES) {
        for module in list.as_array().ok_or_else(|| error!(BadFile, "{label} must be a list"))? {
            ensure!(module.is_object(), BadFile, "{label}: each module must be an object");
            let module = Fields::new(label, module)?;
            let class = module.need("type", Text)?;
            match class.rsplit('.').next() {
                Some("Pooling") => folder = Some(module.need("path", Text)?),
                Some("Transformer" | "Normalize") => {}
                _ => return Err(module.unsupported("module", class.trim_start_matches("sentence_transformers."))),
            }
        }
    }
    let name = format!("{}/config.json", folder.as_deref().unwrap_or(USUAL_POOLING_FOLDER));
    Ok(SmallFile { name, required: folder.is_some() })
}

impl SentenceEmbedding {
    /// `None` if the files name no pooling.
    pub fn read_pooling(config: &Config) -> Result<Option<Pooling>> {
        if config.is_gguf() {
            // The numbers of llama.cpp's `llama_pooling_type`.
            return match config.fields.get("pooling_type", limit::COUNT)? {
                None | Some(0) => Ok(None),
                Some(1) => Ok(Some(Pooling::Mean)),
                Some(2) => Ok(Some(Pooling::First)),
                Some(3) => Ok(Some(Pooling::Last)),
                Some(4) => {
                    Err(error!(Unsupported, "{}: pooling type 4, a reranker's, is not supported", config.fields.label))
                }
                Some(other) => {
                    Err(error!(Unsupported, "{}: pooling type {other} is not supported", config.fields.label))
                }
            };
        }
        let Some(fields) = config.files.fields(&pooling_file(config.files)?.name)? else { return Ok(None) };
        let set = fields.keys().filter(|key| fields.raw(key) == Some(&Value::Bool(true)));
        let flags: Vec<_> = set.filter_map(|key| key.strip_prefix("pooling_mode_")).collect();
        match fields.get("pooling_mode", Text)?.unwrap_or_else(|| flags.join(" + ")).as_str() {
            // Dividing by the root of the length gives the same direction as the mean.
            "mean" | "mean_tokens" | "mean_sqrt_len" | "mean_sqrt_len_tokens" => Ok(Some(Pooling::Mean)),
            "cls" | "cls_token" => Ok(Some(Pooling::First)),
            "lasttoken" => Ok(Some(Pooling::Last)),
            other => Err(fields.unsupported("pooling", other)),
        }
    }

    pub fn read(config: &Config, pooling: Pooling) -> Result<Self> {
        let files = config.files;
        let flag = |file: &str, key| files.fields(file)?.map_or(Ok(None), |fields| fields.get(key, Flag));
        Ok(Self {
            pooling,
            prompt: files.fields(MODEL_SETTINGS)?.map_or(Ok(String::new()), |fields| default_prompt(&fields))?,
            skips_prompt: flag(&pooling_file(files)?.name, "include_prompt")? == Some(false),
            lowercase: flag(ENCODER_SETTINGS, "do_lower_case")? == Some(true),
        })
    }

    /// Where sentence-transformers cuts a text, if before the end of the model's positions.
    pub fn read_max_length(config: &Config) -> Result<Option<usize>> {
        let length = |file, key| config.files.fields(file)?.map_or(Ok(None), |fields| fields.get(key, 1..=usize::MAX));
        match length(ENCODER_SETTINGS, "max_seq_length")? {
            None => length(TOKENIZER_SETTINGS, "model_max_length"),
            stated => Ok(stated),
        }
    }
}

fn default_prompt(settings: &Fields) -> Result<String> {
    let Some(name) = settings.get("default_prompt_name", Text)? else { return Ok(String::new()) };
    match settings.child("prompts")?.get(&name, Text)? {
        // sentence-transformers gives every model these two, empty.
        None if name == "query" || name == "document" => Ok(String::new()),
        None => Err(error!(
            BadFile,
            "{}: default_prompt_name is {}, which is not in prompts",
            settings.label,
            quoted(&name)
        )),
        Some(prompt) => Ok(prompt),
    }
}
