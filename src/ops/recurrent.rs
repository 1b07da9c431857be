//! Layers that carry a matrix of state from token to token.

use super::call::Entry;
use crate::error::{Result, ensure};
use crate::graph::{Grid, shader};
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[
    ("ssmScan", |call| {
        let (x, dt, a) = (call.tensor("x")?, call.tensor("dt")?, call.tensor("a")?);
        Ok(x.ssm_scan(dt, a, call.tensor("b")?, call.tensor("c")?, call.tensor("state")?)?.into())
    }),
    ("gatedDeltaNet", |call| {
        let (q, k, v, gate) = (call.tensor("x")?, call.tensor("keys")?, call.tensor("values")?, call.tensor("gate")?);
        Ok(q.gated_delta_net(k, v, gate, call.tensor("beta")?, call.tensor("state")?)?.into())
    }),
];

/// A thread holds one row of state.
const MAX_STATE_WIDTH: usize = 512;

/// What a recurrent layer gives, both as `f32`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scanned {
    /// `[batch, tokens, heads, headSize]`.
    pub output: Tensor,
    /// The state after the last token.
    pub state: Tensor,
}

impl From<Scanned> for Vec<Tensor> {
    fn from(scanned: Scanned) -> Self {
        vec![scanned.output, scanned.state]
    }
}

/// The inputs of `recurrence.wgsl`.
struct Recurrence<'a> {
    x: &'a Tensor,
    key: &'a Tensor,
    query: &'a Tensor,
    state: &'a Tensor,
}

impl Tensor {
    /// Mamba's selective scan of `[batch, tokens, heads, headSize]`. With `d = softplus(dt)`, each token makes
    /// `state = state * exp(d * a) + d * x ⊗ b` and gives `state·c`.
    ///
    /// `dt` is `[batch, tokens, heads]`, `a` is `[heads, 1 or n]`, `b` and `c` are `[batch, tokens, groups, n]`,
    /// and `state` is `[batch, heads, headSize, n]`.
    pub fn ssm_scan(&self, dt: &Tensor, a: &Tensor, b: &Tensor, c: &Tensor, state: &Tensor) -> Result<Scanned> {
        const OP: &str = "ssmScan";
        let layer = Recurrence { x: self, key: b, query: c, state }.checked(OP)?;
        let per_head = self.outer_shape(1);
        let rate = dt.broadcast(OP, per_head)?.as_type(OP, DType::F32)?.softplus()?;
        let decay =
            rate.reshaped(&[per_head, &[1]].concat())?.binary(OP, a.into(), ("total_exp($a * $b)", None), &[])?;
        layer.run(OP, &decay, &rate, None)
    }

    /// The gated delta rule for these queries. Each token makes `state *= exp(gate)`, then
    /// `state += beta * (value - state·key) ⊗ key`, and gives `state·query / sqrt(keySize)`.
    ///
    /// Queries and `keys` are `[batch, tokens, keyHeads, keySize]`, `values` is `[batch, tokens, heads, headSize]`,
    /// `gate` is `[batch, tokens, heads, 1 or keySize]`, `beta` is `[batch, tokens, heads]`, and `state` is
    /// `[batch, heads, headSize, keySize]`. Neighbouring heads share a key head.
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
        ensure!(
            (1..=MAX_STATE_WIDTH).contains(&key[3]),
            Unsupported,
            "{op}: a row of state must have 1 to {MAX_STATE_WIDTH} values, not {}",
            key[3]
        );
        Ok(self)
    }

    /// `delta_scale` chooses the delta rule, and multiplies its outputs.
    fn run(&self, name: &'static str, decay: &Tensor, rate: &Tensor, delta_scale: Option<f32>) -> Result<Scanned> {
        let (x, width, key_heads) = (self.x.shape(), self.key.width(), self.key.shape()[2]);
        let state = self.state.broadcast(name, &[x[0], x[2], x[3], width])?;
        let (decay, rate) = (decay.broadcast(name, &[x[0], x[1], x[2], width])?, rate.broadcast(name, &x[..3])?);
        let op = self.x.runtime().op(name).input("x", self.x).input("state", &state).input("rate", &rate).reread(true);
        let op = op.input("key", self.key).reread(true).input("query", self.query).reread(true);
        let (items, outputs) = (state.row_count(), self.x.len());
        let grid = Grid { work: 3 * outputs as u64 * width as u64, ..Grid::new(items.div_ceil(64), 64) };
        let both = (op.input("decay", &decay).reread(x[3] > 1))
            .flag("DELTA", delta_scale.is_some())
            .constant("WIDTH", width)
            .constant("QUADS", width.div_ceil(4))
            .param("scale", delta_scale.unwrap_or(1.0))
            .param("items", items)
            .param("tokens", x[1])
            .param("heads", x[2])
            .param("rows", x[3])
            .param("key_heads", key_heads)
            .kernel(shader!("recurrence"), grid, &[outputs + state.len()], DType::F32)?;
        Ok(Scanned {
            output: both.narrowed(0, 0, outputs).reshaped(x)?,
            state: both.narrowed(0, outputs, state.len()).reshaped(state.shape())?,
        })
    }
}
