//! How a model makes one vector of a text: from the files of sentence-transformers, or from GGUF metadata.

use serde_json::Value;

use super::{Config, Fields, Flag, Sizes, Text, limit, quoted};
use crate::error::{Result, ensure, error};
use crate::models::layers::Activation;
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
    /// Goes before every text that is given no other.
    pub prompt: String,
    /// Each with its name.
    pub prompts: Vec<(String, String)>,
    /// Where a text is cut, if before the end of the context.
    pub most_tokens: Option<usize>,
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
        wanted.extend(module_folders(files, "Dense")?.iter().map(|folder| module_settings(folder)));
    }
    Ok(wanted)
}

/// Few decoders embed, so only the list of modules is asked for at first. One with other modules still generates.
pub fn decoder_sentence_files(files: &ModelFiles) -> Result<Vec<SmallFile>> {
    let list = || vec![SmallFile { name: MODULES.into(), required: false }];
    Ok(sentence_files(files).ok().filter(|_| has_modules(files)).unwrap_or_else(list))
}

pub fn has_modules(files: &ModelFiles) -> bool {
    files.json(MODULES).is_some()
}

fn module_settings(folder: &str) -> SmallFile {
    SmallFile { name: format!("{folder}/config.json"), required: true }
}

/// The folders of the modules of one class.
fn module_folders(files: &ModelFiles, wanted: &str) -> Result<Vec<String>> {
    let (Some((label, list)), mut folders) = (files.json(MODULES), Vec::new()) else { return Ok(Vec::new()) };
    let mut is_normalized = false;
    for module in list.as_array().ok_or_else(|| error!(BadFile, "{label} must be a list"))? {
        ensure!(module.is_object(), BadFile, "{label}: each module must be an object");
        let module = Fields::new(label, module)?;
        let class = module.need("type", Text)?;
        match class.rsplit('.').next() {
            Some("Normalize") => is_normalized = true,
            Some("Transformer" | "Pooling" | "Dense") if !is_normalized => {}
            _ => return Err(module.unsupported("module", class.trim_start_matches("sentence_transformers."))),
        }
        folders.extend(class.ends_with(wanted).then(|| module.need("path", Text)).transpose()?);
    }
    Ok(folders)
}

/// It is required where the list of modules promises it.
fn pooling_file(files: &ModelFiles) -> Result<SmallFile> {
    let usual = SmallFile { required: false, ..module_settings(USUAL_POOLING_FOLDER) };
    Ok(module_folders(files, "Pooling")?.last().map_or(usual, |folder| module_settings(folder)))
}

/// The weights of the dense layers after the pooling, in their order.
pub fn dense_files(files: &ModelFiles) -> Vec<String> {
    module_folders(files, "Dense").iter().flatten().map(|folder| format!("{folder}/model.safetensors")).collect()
}

/// The size of each one's result, and its activation.
pub fn dense_modules(files: &ModelFiles) -> Result<Vec<(usize, Option<Activation>)>> {
    let read = |folder: &String| {
        let name = module_settings(folder).name;
        let fields = files.fields(&name)?.ok_or_else(|| error!(BadFile, "{name} is missing"))?;
        fields.only("use_residual", false)?;
        let class = fields.get("activation_function", Text)?;
        let activation = match class.as_deref().and_then(|class| class.rsplit('.').next()) {
            None | Some("Tanh") => Some(Activation::Tanh),
            Some("ReLU") => Some(Activation::Relu),
            Some("GELU") => Some(Activation::Gelu),
            Some("Identity") => None,
            Some(other) => return Err(fields.unsupported("activation", other)),
        };
        Ok((fields.need("out_features", limit::WIDTH)?, activation))
    };
    module_folders(files, "Dense")?.iter().map(read).collect()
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
            "mean_sqrt_len" | "mean_sqrt_len_tokens" if dense_files(config.files).is_empty() => Ok(Some(Pooling::Mean)),
            "mean" | "mean_tokens" => Ok(Some(Pooling::Mean)),
            "cls" | "cls_token" => Ok(Some(Pooling::First)),
            "lasttoken" => Ok(Some(Pooling::Last)),
            other => Err(fields.unsupported("pooling", other)),
        }
    }

    pub fn read(config: &Config) -> Result<Self> {
        let files = config.files;
        let flag = |file: &str, key| files.fields(file)?.map_or(Ok(None), |fields| fields.get(key, Flag));
        let named = files.fields(MODEL_SETTINGS)?.map(|fields| fields.child("prompts")).transpose()?;
        let prompts = named
            .iter()
            .flat_map(|all| all.keys().map(|name| Ok((name.into(), all.get(name, Text)?.unwrap_or_default()))));
        Ok(Self {
            prompts: prompts.collect::<Result<_>>()?,
            most_tokens: Self::max_length(config)?,
            prompt: files.fields(MODEL_SETTINGS)?.map_or(Ok(String::new()), |fields| default_prompt(&fields))?,
            skips_prompt: flag(&pooling_file(files)?.name, "include_prompt")? == Some(false),
            lowercase: flag(ENCODER_SETTINGS, "do_lower_case")? == Some(true),
        })
    }

    /// With the context of sentence-transformers.
    pub fn cut_to_length(config: &Config, sizes: Sizes) -> Result<Sizes> {
        Ok(Sizes { context: Self::max_length(config)?.map_or(sizes.context, |most| most.min(sizes.context)), ..sizes })
    }

    /// Where sentence-transformers cuts a text, unless the caller has chosen a context.
    fn max_length(config: &Config) -> Result<Option<usize>> {
        if config.wanted_context.is_some() {
            return Ok(None);
        }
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
