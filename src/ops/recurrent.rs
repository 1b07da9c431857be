//! Layers that carry a matrix of state from token to token.

use weftml_macros::{Results, ops};

use super::operands::as_floats;
use crate::error::{Result, ensure};
use crate::graph::{Primitive, Unary};
use crate::{DType, Tensor};

/// What a recurrent layer gives, both as `f32`.
#[derive(Clone, Debug, Results)]
#[non_exhaustive]
pub struct Scanned {
    /// `[batch, tokens, heads, headSize]`.
    pub output: Tensor,
    /// The state after the last token.
    pub state: Tensor,
}

/// The inputs of [`Primitive::Recurrence`] that both layers take as they are.
struct Recurrence<'a> {
    x: &'a Tensor,
    key: &'a Tensor,
    query: &'a Tensor,
    state: &'a Tensor,
}

/// Recurrent layers.
#[ops]
impl Tensor {
    /// Mamba's selective scan of `[batch, tokens, heads, headSize]`. With `d = softplus(dt)`, each token makes
    /// `state = state * exp(d * a) + d * x ⊗ b` and gives `state·c`.
    ///
    /// `dt` is `[batch, tokens, heads]`, `a` is `[heads, 1 or n]`, `b` and `c` are `[batch, tokens, groups, n]`,
    /// and `state` is `[batch, heads, headSize, n]`.
    #[op(ggml = "SSM_SCAN")]
    pub fn ssm_scan(&self, dt: &Tensor, a: &Tensor, b: &Tensor, c: &Tensor, state: &Tensor) -> Result<Scanned> {
        const OP: &str = "ssmScan";
        let layer = Recurrence { x: self, key: b, query: c, state }.checked(OP)?;
        let per_head = self.outer_shape(1);
        let rate = dt.broadcast(OP, per_head)?.as_type(OP, DType::F32)?.softplus()?;
        let decay = rate
            .reshaped(&[per_head, &[1]].concat())?
            .binary(OP, a.into(), as_floats, &|rate, a| (rate * a).apply(Unary::Exp))?;
        layer.run(OP, &decay, &rate, None)
    }

    /// The gated delta rule for these queries. Each token makes `state *= exp(gate)`, then
    /// `state += beta * (value - state·key) ⊗ key`, and gives `state·query / sqrt(keySize)`.
    ///
    /// Queries and `keys` are `[batch, tokens, keyHeads, keySize]`, `values` is `[batch, tokens, heads, headSize]`,
    /// `gate` is `[batch, tokens, heads, 1 or keySize]`, `beta` is `[batch, tokens, heads]`, and `state` is
    /// `[batch, heads, headSize, keySize]`. Neighbouring heads share a key head.
    #[op(ggml = "GATED_DELTA_NET")]
    pub fn gated_delta_net(
        &self,
        keys: &Tensor,
        values: &Tensor,
        gate: &Tensor,
        beta: &Tensor,
        state: &Tensor,
    ) -> Result<Scanned> {
        const OP: &str = "gatedDeltaNet";
        let layer = Recurrence { x: values, key: keys, query: self, state }.checked(OP)?;
        layer.run(OP, &gate.as_type(OP, DType::F32)?.exp()?, beta, Some((self.width() as f32).sqrt().recip()))
    }
}

impl Recurrence<'_> {
    fn checked(self, op: &str) -> Result<Self> {
        let (x, key, query) = (self.x.shape(), self.key.shape(), self.query.shape());
        ensure!(
            x.len() == 4
                && key.len() == 4
                && key == query
                && x[..2] == key[..2]
                && key[2] > 0
                && x[2].is_multiple_of(key[2]),
            InvalidArgument,
            "{op}: shapes {x:?}, {key:?} and {query:?} must be [batch, tokens, heads, size], the last two equal \
             and with heads that divide the first's"
        );
        Ok(self)
    }

    /// `delta_scale` chooses the delta rule, and multiplies its outputs.
    fn run(&self, name: &'static str, decay: &Tensor, rate: &Tensor, delta_scale: Option<f32>) -> Result<Scanned> {
        let (x, width, outputs) = (self.x.shape(), self.key.width(), self.x.len());
        let state = self.state.broadcast(name, &[x[0], x[2], x[3], width])?;
        let (decay, rate) = (decay.broadcast(name, &[x[0], x[1], x[2], width])?, rate.broadcast(name, &x[..3])?);
        let primitive =
            Primitive::Recurrence { delta: delta_scale.is_some(), scale: delta_scale.unwrap_or(1.0).into() };
        let inputs = [self.x, self.key, self.query, &state, &decay, &rate];
        let both = self.x.runtime().apply(name, primitive, &inputs, &[outputs + state.len()], DType::F32)?;
        Ok(Scanned {
            output: both.narrowed(0, 0, outputs).reshaped(x)?,
            state: both.narrowed(0, outputs, state.len()).reshaped(state.shape())?,
        })
    }
}
