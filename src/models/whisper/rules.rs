//! Which tokens Whisper may write. They are ruled out on the device, so that no step waits for the one before.
//!
//! Its vocabulary has text, the end of text, the tokens of a prompt, and then timestamps. Each stretch of text stands
//! between two timestamps, which never go back.

use crate::error::{Result, ensure};
use crate::models::config::{Config, Fields, ListOf, limit};
use crate::models::load::{Builder, SmallFile};
use crate::models::state::{RecurrentState, State};
use crate::{DType, Tensor};

const SETTINGS: &str = "generation_config.json";
/// A second, as in Whisper's own decoder.
const DEFAULT_LATEST_START: usize = 50;

pub fn settings_file() -> SmallFile {
    SmallFile { name: SETTINGS.into(), required: true }
}

pub struct Rules {
    end: i32,
    first_timestamp: i32,
    latest_start: i32,
    /// Tokens that are no speech, such as brackets.
    suppressed: Vec<usize>,
    /// Whether the token before the last was a timestamp or the prompt's, and the latest timestamp.
    memory: RecurrentState,
}

impl Rules {
    pub fn new(config: &Config, builder: &mut Builder, vocabulary: usize) -> Result<Self> {
        let fields: Fields = config.files.fields(SETTINGS)?.ok_or_else(|| config.fields.missing(SETTINGS))?;
        let token = || 0..=vocabulary - 1;
        let (end, first_timestamp) =
            (config.fields.need("eos_token_id", token())?, fields.need("no_timestamps_token_id", token())? + 1);
        ensure!(
            end < first_timestamp && first_timestamp < vocabulary,
            BadFile,
            "{}: the model has no timestamps",
            fields.label
        );
        let latest_start = fields.get("max_initial_timestamp_index", limit::WINDOW)?.unwrap_or(DEFAULT_LATEST_START);
        let mut suppressed = fields.get("suppress_tokens", ListOf(token()))?.unwrap_or_default();
        suppressed.extend(end + 1..first_timestamp);
        let [end, first_timestamp, latest_start] = [end, first_timestamp, latest_start].map(|it| it as i32);
        Ok(Self { end, first_timestamp, latest_start, suppressed, memory: RecurrentState::new(builder, &[2]) })
    }

    /// `logits` are `[1, vocabulary]`, of the token after `last`.
    pub fn apply(&self, logits: &Tensor, last: &Tensor, state: &State) -> Result<Tensor> {
        let (runtime, vocabulary, first) = (logits.runtime(), logits.width(), self.first_timestamp);
        let memory = self.memory.of(state);
        let is_timestamp = last.ge(first)?;
        let is_start = last.gt(self.end)?.logical_and(&last.lt(first)?)?;
        let opens = is_timestamp.logical_and(&memory.at(0, 0).gt(0)?)?;
        let closes = is_timestamp.ne(&opens)?;
        let latest =
            last.where_or(&is_timestamp, &memory.at(0, 1).cast(DType::I32)?.where_or(&last.le(self.end)?, 0)?)?;

        // One that closes a stretch may open the next too.
        let earliest =
            latest.add(1)?.sub(&closes.cast(DType::I32)?)?.maximum(&opens.cast(DType::I32)?.mul(vocabulary as i32)?)?;
        let text_from = closes.cast(DType::I32)?.mul(self.end)?.add(&is_start.cast(DType::I32)?.mul(first)?)?;
        let until =
            is_start.cast(DType::I32)?.mul(first + self.latest_start - vocabulary as i32)?.add(vocabulary as i32)?;
        let ids = runtime.arange(0.0, vocabulary as f64, 1.0, DType::I32)?;
        let allowed = ids.ge(&earliest.where_or(&ids.ge(first)?, &text_from)?)?.logical_and(&ids.le(&until)?)?;
        let mut is_speech = vec![1u8; vocabulary];
        self.suppressed.iter().for_each(|&token| is_speech[token] = 0);
        let is_speech = runtime.tensor_from_bytes(&is_speech, &[vocabulary], DType::Bool, "")?;
        let logits = logits.where_or(&allowed.logical_and(&is_speech)?, f32::NEG_INFINITY)?;
        memory.copy_from(&runtime.concat(&[last.gt(self.end)?.cast(DType::I32)?, latest], 0)?)?;

        // If all timestamps together are likelier than any text, one of them comes.
        let (text, timestamps) =
            (logits.narrowed(1, 0, first as usize), logits.slice(1, first as isize, isize::MAX, 1)?);
        let wants_text = text.max(&[1], true)?.ge(&timestamps.maximum(f32::MIN)?.logsumexp(&[1], true)?)?;
        logits.where_or(&wants_text.logical_or(&ids.ge(first)?)?, f32::NEG_INFINITY)
    }
}
