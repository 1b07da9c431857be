//! Activation functions, plain and gated.

use weftml_macros::{Options, ops};

use super::argument::choices;
use super::operands::{as_floats, float_type, number_type};
use crate::Tensor;
use crate::error::{Result, ensure};
use crate::graph::{Expr, Unary};

/// The slope at which `x * sigmoid(slope * x)` is closest to GELU, from Hendrycks and Gimpel.
const QUICK_GELU_SLOPE: f32 = 1.702;

/// From Klambauer et al., who derive them.
const SELU_ALPHA: f32 = 1.673_263_2;
const SELU_SCALE: f32 = 1.050_701;

choices!(Approximation { Exact = "none", Tanh = "tanh", Quick = "quick" });

/// Options of `gelu` and `geglu`.
#[derive(Options)]
struct GeluOptions {
    /// `'none'` is the erf form, and `'quick'` is `x * sigmoid(1.702 * x)`.
    #[arg(default)]
    approximate: Approximation,
}

impl Approximation {
    fn gelu(self, x: Expr) -> Expr {
        match self {
            Self::Exact => x.apply(Unary::Gelu),
            Self::Tanh => x.apply(Unary::GeluTanh),
            Self::Quick => swish(x, QUICK_GELU_SLOPE),
        }
    }
}

fn silu(x: Expr) -> Expr {
    x.clone() * x.apply(Unary::Sigmoid)
}

fn swish(x: Expr, slope: f32) -> Expr {
    x.clone() * (x * slope).apply(Unary::Sigmoid)
}

fn hard_sigmoid(x: Expr) -> Expr {
    (x / 6.0 + 0.5).max(0).min(1)
}

fn is_positive(x: &Expr) -> Expr {
    x.clone().above(0)
}

fn elu(x: Expr, alpha: f32) -> Expr {
    is_positive(&x).select(x.clone(), x.apply(Unary::Expm1) * alpha)
}

/// Activations. Without `up`, a gated one takes `x` and `up` from the halves of the last axis.
#[ops(gives = Float)]
impl Tensor {
    /// `max(x, 0)`.
    #[op(ggml = "RELU", gives = Promoted)]
    pub fn relu(&self) -> Result<Self> {
        self.unary("relu", number_type, &|x| x.max(0))
    }

    /// `clamp(x, 0, 6)`.
    #[op(gives = Promoted)]
    pub fn relu6(&self) -> Result<Self> {
        self.unary("relu6", number_type, &|x| x.max(0).min(6))
    }

    /// `clamp(x, minVal, maxVal)`.
    #[op]
    pub fn hardtanh(&self, #[arg(default = -1.0)] min_val: f32, #[arg(default = 1.0)] max_val: f32) -> Result<Self> {
        self.unary("hardtanh", float_type, &|x| x.max(min_val).min(max_val))
    }

    /// 1 where `x > 0`, else 0.
    #[op(ggml = "STEP", gives = Promoted)]
    pub fn step(&self) -> Result<Self> {
        self.unary("step", number_type, &|x| is_positive(&x))
    }

    /// The hyperbolic tangent.
    #[op(ggml = "TANH")]
    pub fn tanh(&self) -> Result<Self> {
        self.function("tanh", Unary::Tanh)
    }

    /// `1 / (1 + exp(-x))`.
    #[op(ggml = "SIGMOID")]
    pub fn sigmoid(&self) -> Result<Self> {
        self.function("sigmoid", Unary::Sigmoid)
    }

    /// `x * sigmoid(x)`.
    #[op(ggml = "SILU")]
    pub fn silu(&self) -> Result<Self> {
        self.unary("silu", float_type, &silu)
    }

    /// `log(1 + exp(x))`.
    #[op(ggml = "SOFTPLUS")]
    pub fn softplus(&self) -> Result<Self> {
        self.function("softplus", Unary::Softplus)
    }

    /// `log(sigmoid(x))`, accurate where that underflows.
    #[op(alias = "logsigmoid")]
    pub fn log_sigmoid(&self) -> Result<Self> {
        self.unary("logSigmoid", float_type, &|x| -(-x).apply(Unary::Softplus))
    }

    /// `x * tanh(softplus(x))`.
    #[op]
    pub fn mish(&self) -> Result<Self> {
        self.unary("mish", float_type, &|x| x.clone() * x.apply(Unary::Softplus).apply(Unary::Tanh))
    }

    /// `x / (1 + abs(x))`.
    #[op]
    pub fn softsign(&self) -> Result<Self> {
        self.unary("softsign", float_type, &|x| x.clone() / (x.abs() + 1))
    }

    /// `clamp(x / 6 + 1 / 2, 0, 1)`.
    #[op(ggml = "HARDSIGMOID")]
    pub fn hardsigmoid(&self) -> Result<Self> {
        self.unary("hardsigmoid", float_type, &hard_sigmoid)
    }

    /// `x * hardsigmoid(x)`.
    #[op(ggml = "HARDSWISH")]
    pub fn hardswish(&self) -> Result<Self> {
        self.unary("hardswish", float_type, &|x| x.clone() * hard_sigmoid(x))
    }

    /// The Gaussian error linear unit.
    #[op(name = "gelu", ggml = "GELU_ERF, GELU, GELU_QUICK")]
    fn gelu_as(&self, #[arg(options)] options: GeluOptions) -> Result<Self> {
        self.unary("gelu", float_type, &|x| options.approximate.gelu(x))
    }

    /// The Gaussian error linear unit, in its exact form.
    pub fn gelu(&self) -> Result<Self> {
        self.gelu_as(GeluOptions { approximate: Approximation::Exact })
    }

    /// The Gaussian error linear unit, in its tanh approximation.
    pub fn gelu_tanh(&self) -> Result<Self> {
        self.gelu_as(GeluOptions { approximate: Approximation::Tanh })
    }

    /// `x * sigmoid(1.702 x)`, another approximation of it.
    pub fn gelu_quick(&self) -> Result<Self> {
        self.gelu_as(GeluOptions { approximate: Approximation::Quick })
    }

    /// `x` where it is positive, else `alpha * expm1(x)`.
    #[op(ggml = "ELU")]
    pub fn elu(&self, #[arg(option, default = 1.0)] alpha: f32) -> Result<Self> {
        self.unary("elu", float_type, &|x| elu(x, alpha))
    }

    /// `elu` with the constants that keep a mean of 0 and a variance of 1.
    #[op]
    pub fn selu(&self) -> Result<Self> {
        self.unary("selu", float_type, &|x| elu(x, SELU_ALPHA) * SELU_SCALE)
    }

    /// `alpha * elu(x / alpha)`.
    #[op]
    pub fn celu(&self, #[arg(option, default = 1.0)] alpha: f32) -> Result<Self> {
        ensure!(alpha > 0.0, InvalidArgument, "celu: alpha must be above 0, not {alpha}");
        self.unary("celu", float_type, &|x| elu(x / alpha, 1.0) * alpha)
    }

    /// `leakyRelu` with one slope, or one for each channel of `[batch, channels, ...]`.
    #[op]
    pub fn prelu(&self, weight: &Tensor) -> Result<Self> {
        let slopes = if weight.len() == 1 { weight.reshaped(&[])? } else { weight.per_channel("prelu", self)? };
        self.binary("prelu", (&slopes).into(), as_floats, &|x, slope| is_positive(&x).select(x.clone(), x * slope))
    }

    /// `x` where it is positive, else `x` times the negative slope.
    #[op(ggml = "LEAKY_RELU")]
    pub fn leaky_relu(&self, #[arg(option, default = 0.01)] negative_slope: f32) -> Result<Self> {
        self.unary("leakyRelu", float_type, &|x| is_positive(&x).select(x.clone(), x * negative_slope))
    }

    /// `beta * x`, plus `alphaP * x²` where `x` is positive, else `alphaN * (expm1(min(x, eps)) - x)`.
    #[op(ggml = "XIELU")]
    pub fn xielu(
        &self,
        #[arg(option, default = 0.8)] alpha_n: f32,
        #[arg(option, default = 0.8)] alpha_p: f32,
        #[arg(option, default = 0.5)] beta: f32,
        #[arg(option, default = -1e-6)] eps: f32,
    ) -> Result<Self> {
        self.unary("xielu", float_type, &|x| {
            let below = (x.clone().min(eps).apply(Unary::Expm1) - x.clone()) * alpha_n;
            is_positive(&x).select(x.clone() * alpha_p * x.clone(), below) + x * beta
        })
    }

    /// The first half of an axis times the sigmoid of the second.
    #[op]
    pub fn glu(&self, #[arg(default = -1)] axis: isize) -> Result<Self> {
        let unit = |x: Expr, gate: Expr| x * gate.apply(Unary::Sigmoid);
        self.transpose(axis, -1)?.gated("glu", None, &unit)?.transpose(axis, -1)?.contiguous()
    }

    /// `relu(x) * up`. Like each gated unit, without `up` it takes `x` and `up` from the halves of the last axis.
    #[op(ggml = "REGLU")]
    pub fn reglu(&self, up: Option<&Tensor>) -> Result<Self> {
        self.gated("reglu", up, &|x, up| x.max(0) * up)
    }

    /// `gelu(x) * up`.
    #[op(name = "geglu", ggml = "GEGLU_ERF, GEGLU, GEGLU_QUICK")]
    fn geglu_as(&self, up: Option<&Tensor>, #[arg(options)] options: GeluOptions) -> Result<Self> {
        self.gated("geglu", up, &|x, up| options.approximate.gelu(x) * up)
    }

    /// `gelu(x) * up`.
    pub fn geglu(&self, up: Option<&Tensor>) -> Result<Self> {
        self.geglu_as(up, GeluOptions { approximate: Approximation::Exact })
    }

    /// `gelu_tanh(x) * up`.
    pub fn geglu_tanh(&self, up: Option<&Tensor>) -> Result<Self> {
        self.geglu_as(up, GeluOptions { approximate: Approximation::Tanh })
    }

    /// `gelu_quick(x) * up`.
    pub fn geglu_quick(&self, up: Option<&Tensor>) -> Result<Self> {
        self.geglu_as(up, GeluOptions { approximate: Approximation::Quick })
    }

    /// `silu(x) * up`.
    #[op(ggml = "SWIGLU")]
    pub fn swiglu(&self, up: Option<&Tensor>) -> Result<Self> {
        self.gated("swiglu", up, &|x, up| silu(x) * up)
    }

    /// The unit of gpt-oss: `g * sigmoid(alpha * g) * (clamp(up, -limit, limit) + 1)` with `g = min(x, limit)`.
    #[op(ggml = "SWIGLU_OAI")]
    pub fn swiglu_oai(
        &self,
        up: Option<&Tensor>,
        #[arg(option, default = 1.702)] alpha: f32,
        #[arg(option, default = 7.0)] limit: f32,
    ) -> Result<Self> {
        self.gated("swigluOai", up, &|x, up| swish(x.min(limit), alpha) * (up.max(-limit).min(limit) + 1))
    }

    fn gated(&self, op: &'static str, up: Option<&Tensor>, unit: &dyn Fn(Expr, Expr) -> Expr) -> Result<Self> {
        if let Some(up) = up {
            return self.binary(op, up.into(), as_floats, unit);
        }
        let (shape, half) = (self.shape(), self.width() / 2);
        ensure!(2 * half == self.width(), InvalidArgument, "{op}: without up, the last axis of {shape:?} must be even");
        let [gate, up] = [0, half].map(|start| self.narrowed(self.rank() - 1, start, half));
        gate.gated(op, Some(&up), unit)
    }
}
