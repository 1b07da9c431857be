//! The settings of rotary position embeddings, in each form that transformers and llama.cpp write.
//!
//! Every way of stretching RoPE to a longer context comes down to a divisor for each frequency, and one magnitude.

use std::f64::consts::TAU;

use super::limit::{CONTEXT, HEAD_SIZE, NOT_NEGATIVE, POSITIVE, SHARE};
use super::{Config, Fields, Flag, ListOf, Sizes, Text};
use crate::RopeOptions;
use crate::error::{Result, ensure};

/// That of the RoFormer paper.
pub const DEFAULT_ROPE_BASE: f64 = 1e4;
/// The YaRN paper's bounds, in rotations over the original context, between which a pair is stretched in part.
const YARN_BETA_FAST: f64 = 32.0;
const YARN_BETA_SLOW: f64 = 1.0;
/// The YaRN paper's slope of the magnitude against the logarithm of the factor.
const YARN_MAGNITUDE_SLOPE: f64 = 0.1;
/// The width that transformers gives a ramp whose ends meet.
const NARROWEST_RAMP: f64 = 0.001;
/// The divisor of a pair that does not turn, as GGUF files have it.
const STILL: f32 = 1e30;

#[derive(Clone, Debug, PartialEq)]
pub struct RopeSettings {
    pub options: RopeOptions,
    /// The tensors in which a GGUF file may keep further divisors. The first that it has applies.
    pub factor_tensors: Vec<&'static str>,
}

impl RopeSettings {
    /// For the layers that attend to all tokens. `default_base` is that of the architecture's checkpoints.
    pub fn read(config: &Config, sizes: &Sizes, default_base: f64) -> Result<Self> {
        if config.is_gguf() {
            return Self::from_gguf(&config.fields, sizes);
        }
        let nested = config.fields.child("rope_parameters")?.get("rope_theta", POSITIVE)?;
        let base = nested.or(config.fields.get("rope_theta", POSITIVE)?).unwrap_or(default_base);
        Self::from_checkpoint(&config.fields, &global_scaling(&config.fields)?, sizes, base)
    }

    /// For architectures whose default is a scaling of their own. Their checkpoints state it.
    pub fn read_stated(config: &Config, sizes: &Sizes, default_base: f64) -> Result<Self> {
        if !config.is_gguf() && global_scaling(&config.fields)?.keys().next().is_none() {
            return Err(config.fields.missing("rope_parameters"));
        }
        Self::read(config, sizes, default_base)
    }

    /// For the layers with a window, in a model that gives them settings of their own.
    pub fn read_local(config: &Config, sizes: &Sizes) -> Result<Self> {
        let fields = &config.fields;
        let base = fields.get(config.key(("rope.freq_base_swa", "rope_local_base_freq")), POSITIVE)?;
        let base = base.unwrap_or(DEFAULT_ROPE_BASE);
        if config.is_gguf() {
            let dims = fields.get("rope.dimension_count_swa", HEAD_SIZE)?;
            return Self::plain(fields, sizes, base, dims.map_or_else(|| gguf_dims(fields, sizes), Ok)?);
        }
        Self::from_checkpoint(fields, &fields.child("rope_parameters")?.child("sliding_attention")?, sizes, base)
    }

    fn plain(fields: &Fields, sizes: &Sizes, base: f64, dims: usize) -> Result<Self> {
        let (label, head_size) = (fields.label, sizes.head_size);
        ensure!(
            dims.is_multiple_of(2) && dims <= head_size,
            BadFile,
            "{label}: RoPE cannot rotate {dims} dimensions of a head of size {head_size}"
        );
        Ok(Self { options: RopeOptions { base, dims: Some(dims), ..Default::default() }, factor_tensors: Vec::new() })
    }

    fn from_gguf(fields: &Fields, sizes: &Sizes) -> Result<Self> {
        let get = |key| unless_zero(fields, key);
        let base = fields.get("rope.freq_base", POSITIVE)?.unwrap_or(DEFAULT_ROPE_BASE);
        let mut rope = Self::plain(fields, sizes, base, gguf_dims(fields, sizes)?)?;
        let original = fields.get("rope.scaling.original_context_length", CONTEXT)?.unwrap_or(sizes.trained_context);
        let factor = get("rope.scaling.factor")?.or(get("rope.scale_linear")?).unwrap_or(1.0);
        match fields.get("rope.scaling.type", Text)?.as_deref().unwrap_or("linear") {
            "none" | "longrope" => {}
            "linear" => rope.stretch_evenly(factor),
            "yarn" => {
                let betas = [get("rope.scaling.yarn_beta_fast")?, get("rope.scaling.yarn_beta_slow")?];
                rope.stretch_as_yarn(factor, original as f64, betas, true);
            }
            other => return Err(fields.unsupported("RoPE scaling", other)),
        }
        rope.options.magnitude *= get("rope.scaling.attn_factor")?.unwrap_or(1.0);
        let by_context = if sizes.context > original { "rope_factors_long" } else { "rope_factors_short" };
        rope.factor_tensors = vec!["rope_freqs", by_context];
        Ok(rope)
    }

    fn from_checkpoint(config: &Fields, scaling: &Fields, sizes: &Sizes, default_base: f64) -> Result<Self> {
        let (get, need) = (|key| scaling.get(key, POSITIVE), |key| scaling.need(key, POSITIVE));
        let share = scaling.get("partial_rotary_factor", SHARE)?.or(config.get("partial_rotary_factor", SHARE)?);
        let dims = (sizes.head_size as f64 * share.unwrap_or(1.0)) as usize;
        let mut rope = Self::plain(config, sizes, get("rope_theta")?.unwrap_or(default_base), dims)?;
        let (original, factor) = original_and_factor(config, scaling, sizes.trained_context)?;
        match scaling_type(scaling)?.as_str() {
            // Dynamic scaling only begins past the trained context.
            "default" | "dynamic" => {}
            "linear" => rope.stretch_evenly(need("factor")?),
            "proportional" => {
                // Pairs and their frequencies are those of the whole head, and only the first of them turn.
                let factor = get("factor")?.unwrap_or(1.0) as f32;
                rope = Self::plain(config, sizes, rope.options.base, sizes.head_size)?;
                let factors = (0..rope.pairs()).map(|pair| if pair < dims / 2 { factor } else { STILL });
                rope.options.factors = Some(factors.collect());
            }
            "llama3" => {
                // Waves that rotate fewer than `low` times in the original context are stretched; those past `high` stay.
                let (low, high) = (need("low_freq_factor")?, need("high_freq_factor")?);
                let base = rope.options.base;
                let rotations = |pair: f64| original / (TAU * base.powf(2.0 * pair / dims as f64));
                rope.stretch(need("factor")?, &|pair| ramp(-rotations(pair), -high, -low));
            }
            "yarn" => {
                let truncate = scaling.get("truncate", Flag)?.unwrap_or(true);
                rope.stretch_as_yarn(factor, original, [get("beta_fast")?, get("beta_slow")?], truncate);
                let weights = unless_zero(scaling, "mscale")?.zip(unless_zero(scaling, "mscale_all_dim")?);
                let weighted = weights.map(|(own, all)| yarn_magnitude(factor, own) / yarn_magnitude(factor, all));
                rope.options.magnitude = get("attention_factor")?.or(weighted).unwrap_or(rope.options.magnitude);
            }
            "longrope" | "su" => {
                let key = if sizes.context as f64 > original { "long_factor" } else { "short_factor" };
                let factors = scaling.need(key, ListOf(POSITIVE))?;
                ensure!(factors.len() == dims / 2, BadFile, "{}: {key} must have {} values", scaling.label, dims / 2);
                rope.options.factors = Some(factors.into_iter().map(|factor| factor as f32).collect());
                let by_growth = (1.0 + factor.max(1.0).ln() / original.ln()).sqrt();
                rope.options.magnitude = get("attention_factor")?.unwrap_or(by_growth);
            }
            other => return Err(scaling.unsupported("RoPE scaling", other)),
        }
        Ok(rope)
    }

    pub fn pairs(&self) -> usize {
        self.options.dims.unwrap_or(0) / 2
    }

    /// Moves each pair's frequency a share, from 0 to 1, of the way to itself over `factor`.
    fn stretch(&mut self, factor: f64, share: &dyn Fn(f64) -> f64) {
        let shares = (0..self.pairs()).map(|pair| share(pair as f64));
        self.options.factors = Some(shares.map(|share| (1.0 / (1.0 - share + share / factor)) as f32).collect());
    }

    fn stretch_evenly(&mut self, factor: f64) {
        if factor != 1.0 {
            self.stretch(factor, &|_| 1.0);
        }
    }

    /// `truncate` makes the ramp start and end at whole pairs.
    fn stretch_as_yarn(&mut self, factor: f64, original: f64, [fast, slow]: [Option<f64>; 2], truncate: bool) {
        let (dims, base) = (2.0 * self.pairs() as f64, self.options.base);
        let pair_that_rotates = |times: f64| dims * (original / (TAU * times)).ln() / (2.0 * base.ln());
        let start = pair_that_rotates(fast.unwrap_or(YARN_BETA_FAST));
        let end = pair_that_rotates(slow.unwrap_or(YARN_BETA_SLOW));
        let (start, end) = if truncate { (start.floor(), end.ceil()) } else { (start, end) };
        self.stretch(factor, &|pair| ramp(pair, start.max(0.0), end.min(dims - 1.0)));
        self.options.magnitude = yarn_magnitude(factor, 1.0);
    }
}

/// YaRN in a checkpoint reaches past the context that the file states.
pub fn longest_context(config: &Config, trained: usize) -> Result<usize> {
    let scaling = global_scaling(&config.fields)?;
    if scaling_type(&scaling)? != "yarn" {
        return Ok(trained);
    }
    let (original, factor) = original_and_factor(&config.fields, &scaling, trained)?;
    Ok(((original * factor) as usize).clamp(trained, *CONTEXT.end()))
}

/// A number for which 0 means "not set".
fn unless_zero(fields: &Fields, key: &str) -> Result<Option<f64>> {
    Ok(fields.get(key, NOT_NEGATIVE)?.filter(|&value| value > 0.0))
}

fn gguf_dims(fields: &Fields, sizes: &Sizes) -> Result<usize> {
    Ok(fields.get("rope.dimension_count", HEAD_SIZE)?.unwrap_or(sizes.head_size))
}

fn global_scaling<'a>(config: &Fields<'a>) -> Result<Fields<'a>> {
    let all = config.child(if config.raw("rope_scaling").is_some() { "rope_scaling" } else { "rope_parameters" })?;
    if all.raw("full_attention").is_some() { all.child("full_attention") } else { Ok(all) }
}

fn scaling_type(scaling: &Fields) -> Result<String> {
    Ok(scaling.get("rope_type", Text)?.or(scaling.get("type", Text)?).unwrap_or_else(|| "default".into()))
}

/// The context before it was stretched, and by how much it was.
fn original_and_factor(config: &Fields, scaling: &Fields, trained: usize) -> Result<(f64, f64)> {
    const KEY: &str = "original_max_position_embeddings";
    let original = config.get(KEY, CONTEXT)?.map(|it| it as f64).or(scaling.get(KEY, POSITIVE)?);
    let original = original.unwrap_or(trained as f64);
    Ok((original, scaling.get("factor", POSITIVE)?.unwrap_or(trained as f64 / original)))
}

/// 0 up to `start`, and 1 from `end`.
fn ramp(value: f64, start: f64, end: f64) -> f64 {
    ((value - start) / if start == end { NARROWEST_RAMP } else { end - start }).clamp(0.0, 1.0)
}

fn yarn_magnitude(factor: f64, weight: f64) -> f64 {
    1.0 + YARN_MAGNITUDE_SLOPE * weight * factor.max(1.0).ln()
}
