//! Embeddings of positions: rotary ones, and the sines and cosines of a time step.

use std::f64::consts::TAU;

use super::call::{Call, Entry, entry};
use super::elementwise::float_type;
use super::rows::check_indices;
use crate::error::{Result, ensure};
use crate::graph::shader;
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("rope", |call| call.tensor("x")?.rope(call.tensor("positions")?, &RopeOptions::from_call(call)?)),
    entry!("timestepEmbedding", |call| {
        call.tensor("x")?.timestep_embedding(call.required("size")?, call.or("maxPeriod", 10_000.0)?)
    }),
];

const MAX_ROTATED_DIMS: usize = 1 << 16;

/// Settings for [`Tensor::rope`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RopeOptions {
    /// Pair `i` turns by `position * base^(-2i / dims)`. 10,000 by default.
    pub base: f64,
    /// How many leading columns turn; all by default.
    pub dims: Option<usize>,
    /// Whether pairs are adjacent columns, as in GGUF llama files, rather than one from each half.
    pub interleaved: bool,
    /// One divisor for each pair's frequency.
    pub factors: Option<Vec<f32>>,
    /// Multiplies the positions: 0.25 stretches the context four times.
    pub scale: f64,
    /// Applies `scale` to the slow pairs only, and multiplies the result by `1 - 0.1 ln(scale)`.
    pub yarn: Option<Yarn>,
    /// Multiplies the turned columns.
    pub magnitude: f64,
}

/// The YaRN way of stretching a context.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Yarn {
    /// The context length that the model was trained on.
    pub original_context: usize,
    /// Pairs that make more turns than this over the original context are not scaled.
    pub beta_fast: f64,
    /// Pairs that make fewer turns than this are scaled in full.
    pub beta_slow: f64,
}

impl Yarn {
    /// With the usual betas, 32 and 1.
    pub fn new(original_context: usize) -> Self {
        Self { original_context, beta_fast: 32.0, beta_slow: 1.0 }
    }
}

impl Default for RopeOptions {
    fn default() -> Self {
        Self { base: 10_000.0, dims: None, interleaved: false, factors: None, scale: 1.0, yarn: None, magnitude: 1.0 }
    }
}

impl RopeOptions {
    fn from_call(call: &mut Call) -> Result<Self> {
        let (default, mut yarn) = (Self::default(), call.option("yarnContext")?.map(Yarn::new));
        if let Some(yarn) = &mut yarn {
            yarn.beta_fast = call.or("yarnBetaFast", yarn.beta_fast)?;
            yarn.beta_slow = call.or("yarnBetaSlow", yarn.beta_slow)?;
        }
        Ok(Self {
            base: call.or("base", default.base)?,
            dims: call.option("dims")?,
            interleaved: call.or("interleaved", default.interleaved)?,
            factors: call.option("factors")?,
            scale: call.or("scale", default.scale)?,
            magnitude: call.or("magnitude", default.magnitude)?,
            yarn,
        })
    }

    /// Radians a position.
    fn frequency(&self, pair: usize, dims: usize) -> f64 {
        let factor = self.factors.as_ref().map_or(1.0, |factors| f64::from(factors[pair]));
        let unscaled = self.base.powf(-2.0 * pair as f64 / dims as f64) / factor;
        let scaled_share = self.yarn.map_or(1.0, |yarn| {
            let pair_making =
                |turns: f64| dims as f64 * (yarn.original_context as f64 / (turns * TAU)).ln() / (2.0 * self.base.ln());
            let (low, high) = (pair_making(yarn.beta_fast).floor().max(0.0), pair_making(yarn.beta_slow).ceil());
            ((pair as f64 - low) / (high.min(dims as f64 - 1.0) - low).max(0.001)).clamp(0.0, 1.0)
        });
        unscaled * (1.0 + scaled_share * (self.scale - 1.0))
    }
}

impl Tensor {
    /// Turns pairs of columns by angles that grow with the position.
    ///
    /// `positions` broadcasts over all axes but the last: `[tokens]` for `[batch, heads, tokens, headSize]`, and
    /// `[tokens, 1]` for `[tokens, heads, headSize]`.
    pub fn rope(&self, positions: &Tensor, options: &RopeOptions) -> Result<Self> {
        check_indices("rope", positions)?;
        let dims = options.dims.unwrap_or(self.width());
        ensure!(
            dims.is_multiple_of(2) && dims <= self.width().min(MAX_ROTATED_DIMS),
            InvalidArgument,
            "rope: dims must be even, and at most {MAX_ROTATED_DIMS} and the last axis of {:?}, but is {dims}",
            self.shape()
        );
        let given = options.factors.as_ref().map_or(dims / 2, Vec::len);
        ensure!(
            given == dims / 2,
            InvalidArgument,
            "rope: factors must have {} values, one a pair, not {given}",
            dims / 2
        );
        let frequencies: Vec<_> = (0..dims / 2).map(|pair| options.frequency(pair, dims)).collect();
        let magnitude = options.magnitude * if options.yarn.is_some() { 1.0 - 0.1 * options.scale.ln() } else { 1.0 };
        ensure!(
            options.base > 0.0 && magnitude.is_finite() && frequencies.iter().all(|it| it.is_finite() && *it >= 0.0),
            InvalidArgument,
            "rope: base, scale and factors must be positive and finite, and magnitude finite"
        );
        // Turns a position, as a fraction in fixed point: the shader's product then wraps round exactly.
        let fixed_point = frequencies.iter().map(|frequency| (frequency / TAU).fract() * 2f64.powi(32));
        let table = fixed_point.flat_map(|turns| [turns as u32 as i32, (turns.fract() * 65536.0) as i32]);

        let op = self.runtime().op("rope").input("x", self);
        op.int_input("positions", &positions.broadcast("rope", self.outer_shape(1))?)
            .int_input("rates", &self.runtime().constant_table(table.collect())?)
            .constant("WIDTH", self.width().max(1))
            .constant("DIMS", dims)
            .flag("INTERLEAVED", options.interleaved)
            .flag("QUADS", self.width().is_multiple_of(4) && dims.is_multiple_of(8))
            .param("magnitude", magnitude as f32)
            .indexed(shader!("rope"), self.shape(), float_type(self.dtype()))
    }

    /// A diffusion model's embedding of time steps, on a new last axis: cosines, then sines, of falling frequencies.
    pub fn timestep_embedding(&self, size: usize, max_period: f32) -> Result<Self> {
        const OP: &str = "timestepEmbedding";
        ensure!(max_period > 0.0, InvalidArgument, "{OP}: maxPeriod must be above 0, not {max_period}");
        let shape = [self.shape(), &[size]].concat();
        self.runtime().check_new_tensor(OP, &shape, DType::F32)?;
        let times = self.reshaped(&[self.shape(), &[1]].concat())?.broadcast(OP, &shape)?;
        let op = self.runtime().op(OP).input("x", &times).param("size", size);
        let op = op.param("rate", -max_period.log2() / (size / 2).max(1) as f32);
        op.elementwise("wave_embedding($x, $index % $size, $size / 2, $rate)", &shape, DType::F32)
    }
}
