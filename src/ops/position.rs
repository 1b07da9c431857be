//! Embeddings of positions: rotary ones, and the sines and cosines of a time step.

use std::f64::consts::TAU;

use weftml_macros::ops;

use super::operands::{check_indices, float_type};
use crate::error::{Result, ensure};
use crate::graph::{Binary, Comparison, Expr, Primitive, Real, Rotation, Unary};
use crate::{DType, Tensor};

/// Bounds the table of frequencies that a call computes.
const MAX_ROTATED_DIMS: usize = 1 << 16;
/// From the YaRN paper: the slope of the magnitude in the logarithm of the stretch, and the usual betas.
const YARN_MAGNITUDE_SLOPE: f64 = 0.1;
const YARN_BETAS: (f64, f64) = (32.0, 1.0);

/// Settings for [`Tensor::rope`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RopeOptions {
    /// Pair `i` rotates by `position * base^(-2i / dims)`. 10,000 by default.
    pub base: f64,
    /// How many leading columns rotate; all by default.
    pub dims: Option<usize>,
    /// Whether pairs are adjacent columns, as in GGUF llama files, rather than one from each half.
    pub interleaved: bool,
    /// One divisor for each pair's frequency.
    pub factors: Option<Vec<f32>>,
    /// Multiplies the positions: 0.25 stretches the context four times.
    pub scale: f64,
    /// Applies `scale` to the slow pairs only, and multiplies the result by `1 - 0.1 ln(scale)`.
    pub yarn: Option<Yarn>,
    /// Multiplies the rotated columns.
    pub magnitude: f64,
}

/// The YaRN way of stretching a context.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Yarn {
    /// The context length that the model was trained on.
    pub original_context: usize,
    /// Pairs that make more revolutions than this over the original context are not scaled.
    pub beta_fast: f64,
    /// Pairs that make fewer revolutions than this are scaled in full.
    pub beta_slow: f64,
}

impl Yarn {
    /// With the usual betas, 32 and 1.
    pub fn new(original_context: usize) -> Self {
        Self { original_context, beta_fast: YARN_BETAS.0, beta_slow: YARN_BETAS.1 }
    }
}

impl Default for RopeOptions {
    fn default() -> Self {
        Self { base: 10_000.0, dims: None, interleaved: false, factors: None, scale: 1.0, yarn: None, magnitude: 1.0 }
    }
}

/// The options as a call by name gives them.
mod named {
    use weftml_macros::Options;

    /// Options of `rope`.
    #[derive(Options)]
    pub struct RopeOptions {
        /// The base of the frequencies.
        #[arg(default = 10_000.0)]
        pub base: f64,
        /// How many leading columns rotate. Defaults to all.
        pub dims: Option<usize>,
        /// Whether pairs are adjacent columns, as in GGUF llama files, rather than one from each half.
        #[arg(default)]
        pub interleaved: bool,
        /// One divisor for each pair's frequency.
        pub factors: Option<Vec<f32>>,
        /// Multiplies the positions: 0.25 stretches the context four times.
        #[arg(default = 1.0)]
        pub scale: f64,
        /// Multiplies the rotated columns.
        #[arg(default = 1.0)]
        pub magnitude: f64,
        /// The context length that the model was trained on. Turns on YaRN, which applies `scale` to slow pairs only.
        pub yarn_context: Option<usize>,
        /// Pairs that make more revolutions than this over `yarnContext` are not scaled. Defaults to 32.
        pub yarn_beta_fast: Option<f64>,
        /// Pairs that make fewer revolutions than this are scaled in full. Defaults to 1.
        pub yarn_beta_slow: Option<f64>,
    }
}

impl RopeOptions {
    /// Radians a position.
    fn frequency(&self, pair: usize, dims: usize) -> f64 {
        let factor = self.factors.as_ref().map_or(1.0, |factors| f64::from(factors[pair]));
        let unscaled = self.base.powf(-2.0 * pair as f64 / dims as f64) / factor;
        let scaled_share = self.yarn.map_or(1.0, |yarn| {
            let pair_making = |revolutions: f64| {
                dims as f64 * (yarn.original_context as f64 / (revolutions * TAU)).ln() / (2.0 * self.base.ln())
            };
            let (low, high) = (pair_making(yarn.beta_fast).floor().max(0.0), pair_making(yarn.beta_slow).ceil());
            ((pair as f64 - low) / (high.min(dims as f64 - 1.0) - low).max(0.001)).clamp(0.0, 1.0)
        });
        unscaled * (1.0 + scaled_share * (self.scale - 1.0))
    }
}

/// Position encodings.
#[ops(gives = Float)]
impl Tensor {
    /// Rotary position encoding: rotates pairs of columns by angles that grow with the position.
    ///
    /// `positions` broadcasts over all axes but the last: `[tokens]` for `[batch, heads, tokens, headSize]`, and
    /// `[tokens, 1]` for `[tokens, heads, headSize]`.
    #[op(name = "rope", ggml = "ROPE")]
    fn rope_as(&self, positions: &Tensor, #[arg(options)] options: named::RopeOptions) -> Result<Self> {
        let named::RopeOptions { base, dims, interleaved, factors, scale, magnitude, .. } = options;
        let (fast, slow) = (options.yarn_beta_fast, options.yarn_beta_slow);
        ensure!(
            options.yarn_context.is_some() || fast.or(slow).is_none(),
            InvalidArgument,
            "rope: yarnBetaFast and yarnBetaSlow need yarnContext"
        );
        let (beta_fast, beta_slow) = (fast.unwrap_or(YARN_BETAS.0), slow.unwrap_or(YARN_BETAS.1));
        let yarn = options.yarn_context.map(|original_context| Yarn { original_context, beta_fast, beta_slow });
        self.rope(positions, &RopeOptions { base, dims, interleaved, factors, scale, yarn, magnitude })
    }

    /// Rotates pairs of columns by angles that grow with the position.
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
        let frequencies: Vec<_> = (0..dims / 2).map(|pair| Real(options.frequency(pair, dims))).collect();
        let magnitude =
            options.magnitude * options.yarn.map_or(1.0, |_| 1.0 - YARN_MAGNITUDE_SLOPE * options.scale.ln());
        ensure!(
            options.base > 0.0 && magnitude.is_finite() && frequencies.iter().all(|it| it.0.is_finite() && it.0 >= 0.0),
            InvalidArgument,
            "rope: base, scale and factors must be positive and finite, and magnitude finite"
        );
        let rotation = Rotation { frequencies, interleaved: options.interleaved, magnitude: Real(magnitude) };
        let inputs = [self, &positions.broadcast("rope", self.outer_shape(1))?];
        self.runtime().apply(
            "rope",
            Primitive::Rotate(Box::new(rotation)),
            &inputs,
            self.shape(),
            float_type(self.dtype()),
        )
    }

    /// A diffusion model's embedding of time steps, on a new last axis: cosines, then sines, of falling frequencies.
    #[op(ggml = "TIMESTEP_EMBEDDING")]
    pub fn timestep_embedding(&self, size: usize, #[arg(option, default = 10_000.0)] max_period: f32) -> Result<Self> {
        const OP: &str = "timestepEmbedding";
        ensure!(max_period > 0.0, InvalidArgument, "{OP}: maxPeriod must be above 0, not {max_period}");
        let shape = [self.shape(), &[size]].concat();
        self.runtime().check_new_tensor(OP, &shape, DType::F32)?;
        let times = self.reshaped(&[self.shape(), &[1]].concat())?.broadcast(OP, &shape)?;
        let (half, column) = ((size / 2) as i64, || Expr::Coordinate(self.rank()));
        let rank = column().combine(Binary::Remainder, half).cast(DType::F32);
        let angle = times.as_input(0, DType::F32) * (rank * (-max_period.ln() / half.max(1) as f32)).apply(Unary::Exp);
        // An odd size leaves one last column, of zeros.
        let sine = column().compare(Comparison::Less, 2 * half).select(angle.clone().apply(Unary::Sin), 0);
        times.map(OP, &[], column().compare(Comparison::Less, half).select(angle.apply(Unary::Cos), sine), DType::F32)
    }
}
