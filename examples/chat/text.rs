//! A model's tokenizer and chat template, from either format.

use std::fs;
use std::path::{Path, PathBuf};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind};
use serde_json::{Value, json};

pub type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Many models end a turn with one of these, and name only another token as their end.
const END_OF_TURN: [&str; 4] = ["<|im_end|>", "<|eot_id|>", "<|end|>", "<end_of_turn>"];

enum Tokenizer {
    Json(Box<tokenizers::Tokenizer>),
    Gguf(Box<shimmytok::Tokenizer>),
}

pub struct Text {
    tokenizer: Tokenizer,
    template: String,
    bos_token: String,
    eos_token: String,
}

impl Text {
    /// Takes a path that `Model::open` has accepted.
    pub fn open(path: &Path) -> Outcome<Self> {
        let is_checkpoint =
            ["model.safetensors", "model.safetensors.index.json"].iter().any(|it| path.join(it).exists());
        if is_checkpoint { Self::from_checkpoint(path) } else { Self::from_gguf(&first_gguf(path)?) }
    }

    fn from_checkpoint(folder: &Path) -> Outcome<Self> {
        let read = |name| fs::read_to_string(folder.join(name)).map_err(|cause| format!("{name}: {cause}"));
        let settings: Value = serde_json::from_str(&read("tokenizer_config.json")?)?;
        let token = |key: &str| settings[key].as_str().or(settings[key]["content"].as_str()).unwrap_or_default().into();
        let template = read("chat_template.jinja").ok().or(settings["chat_template"].as_str().map(String::from));
        Ok(Self {
            tokenizer: Tokenizer::Json(Box::new(read("tokenizer.json")?.parse()?)),
            template: template.ok_or("the model has no chat template")?,
            bos_token: token("bos_token"),
            eos_token: token("eos_token"),
        })
    }

    fn from_gguf(file: &Path) -> Outcome<Self> {
        let tokenizer = shimmytok::Tokenizer::from_gguf_file(file)?;
        Ok(Self {
            template: tokenizer.chat_template().ok_or("the model has no chat template")?.into(),
            bos_token: tokenizer.token_to_piece(tokenizer.bos_token())?,
            eos_token: tokenizer.token_to_piece(tokenizer.eos_token())?,
            tokenizer: Tokenizer::Gguf(Box::new(tokenizer)),
        })
    }

    /// The tokens of a chat, ready for the assistant's turn. The template is set up as transformers does it.
    pub fn prompt(&self, messages: &[Value]) -> Outcome<Vec<u32>> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| -> Result<(), minijinja::Error> {
            Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        let variables = json!({
            "messages": messages, "add_generation_prompt": true, "tools": null,
            "bos_token": self.bos_token, "eos_token": self.eos_token,
        });
        self.encode(&environment.render_str(&self.template, Serde(variables))?)
    }

    fn encode(&self, text: &str) -> Outcome<Vec<u32>> {
        Ok(match &self.tokenizer {
            Tokenizer::Json(tokenizer) => tokenizer.encode(text, false)?.get_ids().to_vec(),
            Tokenizer::Gguf(tokenizer) => {
                tokenizer.encode_with_options(text, &shimmytok::EncodeOptions::with_parse_special(false, true))?
            }
        })
    }

    pub fn decode(&self, tokens: &[u32]) -> Outcome<String> {
        Ok(match &self.tokenizer {
            Tokenizer::Json(tokenizer) => tokenizer.decode(tokens, false)?,
            Tokenizer::Gguf(tokenizer) => tokenizer.decode(tokens, false)?,
        })
    }

    /// Whether a message could open or close a turn.
    pub fn has_special_token(&self, message: &str) -> Outcome<bool> {
        Ok(self.encode(message)?.into_iter().any(|token| match &self.tokenizer {
            Tokenizer::Json(tokenizer) => {
                tokenizer.get_added_vocabulary().get_added_tokens_decoder().get(&token).is_some_and(|it| it.special)
            }
            Tokenizer::Gguf(tokenizer) => tokenizer.is_special_token(token),
        }))
    }

    pub fn ends_turn(&self, token: u32) -> bool {
        let piece = match &self.tokenizer {
            Tokenizer::Json(tokenizer) => tokenizer.id_to_token(token),
            Tokenizer::Gguf(tokenizer) => tokenizer.token_to_piece(token).ok(),
        };
        piece.is_some_and(|piece| piece == self.eos_token || END_OF_TURN.contains(&piece.as_str()))
    }
}

/// The first part of a split model holds its vocabulary.
fn first_gguf(path: &Path) -> Outcome<PathBuf> {
    if !path.is_dir() {
        return Ok(path.into());
    }
    let files = fs::read_dir(path)?.flatten().map(|entry| entry.path());
    let first = files.filter(|file| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("gguf"))).min();
    Ok(first.ok_or("the folder has no GGUF file")?)
}
