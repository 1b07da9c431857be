//! Layers that carry a matrix of state from token to token.

use weftml_macros::{Results, ops};

use super::operands::as_floats;
use crate::error::{Result, ensure};
use crate::graph::{Primitive, StateRule, Unary};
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

/// The inputs of [`Primitive::Recurrence`] that all layers take as they are.
struct Recurrence<'a> {
    x: &'a Tensor,
    key: &'a Tensor,
    query: &'a Tensor,
    state: &'a Tensor,
}

/// Recurrent layers.
#[ops(gives = Float)]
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
        layer.run(OP, StateRule::Linear, &decay, &rate, &[], 1.0)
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
        layer.run(
            OP,
            StateRule::Delta,
            &gate.as_type(OP, DType::F32)?.exp()?,
            beta,
            &[],
            (self.width() as f32).sqrt().recip(),
        )
    }

    /// Gated linear attention for these queries. Each token makes `state = state * decay + value ⊗ key`, and gives
    /// `state·query * scale`.
    ///
    /// Shapes are those of `gatedDeltaNet`, with `decay` like its gate. `scale` defaults to `1 / sqrt(keySize)`.
    #[op(ggml = "GATED_LINEAR_ATTN")]
    pub fn gated_linear_attention(
        &self,
        keys: &Tensor,
        values: &Tensor,
        decay: &Tensor,
        state: &Tensor,
        #[arg(option)] scale: Option<f32>,
    ) -> Result<Scanned> {
        const OP: &str = "gatedLinearAttention";
        let layer = Recurrence { x: values, key: keys, query: self, state }.checked(OP)?;
        let scale = scale.unwrap_or((self.width() as f32).sqrt().recip());
        layer.run(OP, StateRule::Linear, decay, &self.runtime().scalar(1.0, DType::F32)?, &[], scale)
    }

    /// RWKV-6 for this receptance. Each token gives `(state + value ⊗ (bonus * key))·receptance`, and then makes
    /// `state = state * decay + value ⊗ key`.
    ///
    /// `bonus` is `[heads, keySize]`. The other shapes are those of `gatedLinearAttention`, with a key for each head.
    #[op(ggml = "RWKV_WKV6")]
    pub fn rwkv6(
        &self,
        keys: &Tensor,
        values: &Tensor,
        bonus: &Tensor,
        decay: &Tensor,
        state: &Tensor,
    ) -> Result<Scanned> {
        const OP: &str = "rwkv6";
        Recurrence { x: values, key: keys, query: self, state }.checked(OP)?;
        let (query, tokens) = (self.as_type(OP, DType::F32)?, self.shape()[1]);
        // A token reads the state that the one before it left.
        let Scanned { output, state: last } =
            query.roll(&[-1], &[1])?.gated_linear_attention(keys, values, decay, state, Some(1.0))?;
        let first = query.narrowed(1, 0, tokens.min(1)).raised(3).mul(&state.broadcast(OP, last.shape())?.raised(1))?;
        let past =
            self.runtime().concat(&[first.sum(&[-1], false)?, output.narrowed(1, 0, tokens.saturating_sub(1))], 1)?;
        let own = query.mul(&bonus.broadcast(OP, self.shape())?)?.mul(keys)?.sum(&[-1], true)?;
        Ok(Scanned { output: past.add(&own.mul(values)?)?, state: last })
    }

    /// RWKV-7 for this receptance. Each token makes `state = state * decay + value ⊗ key + (state·a) ⊗ b`, and gives
    /// `state·receptance`.
    ///
    /// `a` and `b` are like the keys. The other shapes are those of `gatedLinearAttention`.
    #[op(ggml = "RWKV_WKV7")]
    pub fn rwkv7(
        &self,
        keys: &Tensor,
        values: &Tensor,
        decay: &Tensor,
        a: &Tensor,
        b: &Tensor,
        state: &Tensor,
    ) -> Result<Scanned> {
        const OP: &str = "rwkv7";
        let layer = Recurrence { x: values, key: keys, query: self, state }.checked(OP)?;
        let low_rank = [&a.broadcast(OP, keys.shape())?, &b.broadcast(OP, keys.shape())?];
        layer.run(OP, StateRule::LowRank, decay, &self.runtime().scalar(1.0, DType::F32)?, &low_rank, 1.0)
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

    fn run(
        &self,
        name: &'static str,
        rule: StateRule,
        decay: &Tensor,
        rate: &Tensor,
        low_rank: &[&Tensor],
        scale: f32,
    ) -> Result<Scanned> {
        let (x, width, outputs) = (self.x.shape(), self.key.width(), self.x.len());
        let state = self.state.broadcast(name, &[x[0], x[2], x[3], width])?;
        let (decay, rate) = (decay.broadcast(name, &[x[0], x[1], x[2], width])?, rate.broadcast(name, &x[..3])?);
        let primitive = Primitive::Recurrence { rule, scale: scale.into() };
        let inputs = [&[self.x, self.key, self.query, &state, &decay, &rate], low_rank].concat();
        let both = self.x.runtime().apply(name, primitive, &inputs, &[outputs + state.len()], DType::F32)?;
        Ok(Scanned {
            output: both.narrowed(0, 0, outputs).reshaped(x)?,
            state: both.narrowed(0, outputs, state.len()).reshaped(state.shape())?,
        })
    }
}
