//! Activation functions, plain and gated.

use super::call::{Call, Entry, entry};
use super::elementwise::formulas;
use crate::Tensor;
use crate::error::{Result, ensure};

formulas! { UNARY: unary
    /// `max(x, 0)`.
    relu "relu" => "larger($x, vec4f())" | "max($x, vec4i())",
    /// 1 where `x > 0`, else 0.
    step "step" => "vec4f($x > vec4f())" | "vec4i($x > vec4i())",
    /// The hyperbolic tangent.
    tanh "tanh" => "bounded_tanh($x)",
    /// `1 / (1 + e^-x)`.
    sigmoid "sigmoid" => "sigmoid($x)",
    /// `x * sigmoid(x)`.
    silu "silu" => "swish($x, 1)",
    /// `log(1 + e^x)`.
    softplus "softplus" => "softplus($x)",
    /// `clamp(x / 6 + 1 / 2, 0, 1)`.
    hardsigmoid "hardsigmoid" => "hard_sigmoid($x)",
    /// `x * hardsigmoid(x)`.
    hardswish "hardswish" => "$x * hard_sigmoid($x)",
}

pub(super) const OPS: &[Entry] = &[
    entry!("gelu", |call| gelu_form(call, [Tensor::gelu, Tensor::gelu_tanh, Tensor::gelu_quick])?(call.tensor("x")?)),
    entry!("elu", |call| call.tensor("x")?.elu(call.or("alpha", 1.0)?)),
    entry!("leakyRelu", |call| call.tensor("x")?.leaky_relu(call.or("negativeSlope", 0.01)?)),
    entry!("xielu", |call| {
        let x = call.tensor("x")?;
        x.xielu(call.or("alphaN", 0.8)?, call.or("alphaP", 0.8)?, call.or("beta", 0.5)?, call.or("eps", -1e-6)?)
    }),
    entry!("reglu", |call| call.tensor("x")?.reglu(call.optional())),
    entry!("geglu", |call| {
        let op = gelu_form(call, [Tensor::geglu, Tensor::geglu_tanh, Tensor::geglu_quick])?;
        op(call.tensor("x")?, call.optional())
    }),
    entry!("swiglu", |call| call.tensor("x")?.swiglu(call.optional())),
    entry!("swigluOai", |call| {
        call.tensor("x")?.swiglu_oai(call.optional(), call.or("alpha", 1.702)?, call.or("limit", 7.0)?)
    }),
];

fn gelu_form<T: Copy>(call: &mut Call, [exact, tanh, quick]: [T; 3]) -> Result<T> {
    call.choice("approximate", &[("none", exact), ("tanh", tanh), ("quick", quick)])
}

impl Tensor {
    /// The Gaussian error linear unit, in its exact form.
    pub fn gelu(&self) -> Result<Self> {
        self.unary("gelu", ("gelu_erf($x)", None), &[])
    }

    /// The Gaussian error linear unit, in its tanh approximation.
    pub fn gelu_tanh(&self) -> Result<Self> {
        self.unary("gelu", ("gelu_tanh($x)", None), &[])
    }

    /// `x * sigmoid(1.702 x)`, another approximation of it.
    pub fn gelu_quick(&self) -> Result<Self> {
        self.unary("gelu", ("swish($x, 1.702)", None), &[])
    }

    /// `x` where it is positive, else `alpha * (e^x - 1)`.
    pub fn elu(&self, alpha: f32) -> Result<Self> {
        self.unary(
            "elu",
            ("select($alpha * exp_minus_one($x), $x, ($x > vec4f()) | is_nan($x))", None),
            &[("alpha", alpha)],
        )
    }

    /// `x` where it is positive, else `negative_slope * x`.
    pub fn leaky_relu(&self, negative_slope: f32) -> Result<Self> {
        self.unary("leakyRelu", ("select($slope * $x, $x, $x > vec4f())", None), &[("slope", negative_slope)])
    }

    /// `beta * x`, plus `alpha_p * x²` where `x` is positive, else `alpha_n * (expm1(min(x, eps)) - x)`.
    pub fn xielu(&self, alpha_n: f32, alpha_p: f32, beta: f32, eps: f32) -> Result<Self> {
        let expression =
            "$beta * $x + select($low * (exp_minus_one(min($x, vec4($eps))) - $x), $high * $x * $x, $x > vec4f())";
        self.unary("xielu", (expression, None), &[("low", alpha_n), ("high", alpha_p), ("beta", beta), ("eps", eps)])
    }

    /// `relu(x) * up`. Like each gated unit, without `up` it takes `x` and `up` from the halves of the last axis.
    pub fn reglu(&self, up: Option<&Tensor>) -> Result<Self> {
        self.gated("reglu", up, "larger($a, vec4f()) * $b", &[])
    }

    /// `gelu(x) * up`.
    pub fn geglu(&self, up: Option<&Tensor>) -> Result<Self> {
        self.gated("geglu", up, "gelu_erf($a) * $b", &[])
    }

    /// `gelu_tanh(x) * up`.
    pub fn geglu_tanh(&self, up: Option<&Tensor>) -> Result<Self> {
        self.gated("geglu", up, "gelu_tanh($a) * $b", &[])
    }

    /// `gelu_quick(x) * up`.
    pub fn geglu_quick(&self, up: Option<&Tensor>) -> Result<Self> {
        self.gated("geglu", up, "swish($a, 1.702) * $b", &[])
    }

    /// `silu(x) * up`.
    pub fn swiglu(&self, up: Option<&Tensor>) -> Result<Self> {
        self.gated("swiglu", up, "swish($a, 1) * $b", &[])
    }

    /// The unit of gpt-oss: `g * sigmoid(alpha * g) * (clamp(up, -limit, limit) + 1)` with `g = min(x, limit)`.
    pub fn swiglu_oai(&self, up: Option<&Tensor>, alpha: f32, limit: f32) -> Result<Self> {
        let expression =
            "swish(smaller($a, vec4($limit)), $alpha) * (smaller(larger($b, vec4(-$limit)), vec4($limit)) + 1)";
        self.gated("swigluOai", up, expression, &[("alpha", alpha), ("limit", limit)])
    }

    fn gated(
        &self,
        op: &'static str,
        up: Option<&Tensor>,
        expression: &'static str,
        params: &[(&'static str, f32)],
    ) -> Result<Self> {
        if let Some(up) = up {
            return self.binary(op, up.into(), (expression, None), params);
        }
        let (shape, half) = (self.shape(), self.width() / 2);
        ensure!(2 * half == self.width(), InvalidArgument, "{op}: without up, the last axis of {shape:?} must be even");
        let [gate, up] = [0, half].map(|start| self.narrowed(self.rank() - 1, start, half));
        gate.gated(op, Some(&up), expression, params)
    }
}
