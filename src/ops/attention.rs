//! Scaled dot-product attention that never stores its scores.

use super::attention_launch::{Launch, MAX_HEAD_SIZE, Sizes};
use super::call::{Call, Entry, entry};
use super::rows::check_indices;
use crate::error::{Result, ensure};
use crate::graph::{Scalar, broadcast_shapes, check_shape, shader};
use crate::runtime::OpBuilder;
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[entry!("attention", |call| {
    call.tensor("queries")?.attention(call.tensor("keys")?, call.tensor("values")?, &AttentionOptions::from_call(call)?)
})];

/// Settings for [`Tensor::attention`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AttentionOptions {
    /// Whether a query sees only the keys up to its own position.
    pub causal: bool,
    /// How many keys are filled: one integer, or one for each batch. All by default.
    pub key_length: Option<Tensor>,
    /// The position of the first query, likewise. By default the last query is at the last filled key.
    pub query_start: Option<Tensor>,
    /// Broadcast to `[batch, heads, queries, keys]`. A `bool` mask keeps; a float mask adds.
    pub mask: Option<Tensor>,
    /// Multiplies the scores; `1 / sqrt(headSize)` by default.
    pub scale: Option<f32>,
    /// Bounds the scores by `softcap * tanh(score / softcap)`, before the mask.
    pub softcap: Option<f32>,
    /// A query sees only keys less than this far from its position.
    pub window: Option<usize>,
    /// ALiBi's maximum bias, usually 8: each head subtracts its own slope times the distance.
    pub alibi: Option<f32>,
    /// One score for each head, which joins the softmax and has no value.
    pub sinks: Option<Tensor>,
}

impl AttentionOptions {
    fn from_call(call: &mut Call) -> Result<Self> {
        Ok(Self {
            mask: call.optional().cloned(),
            key_length: call.optional().cloned(),
            query_start: call.optional().cloned(),
            sinks: call.optional().cloned(),
            causal: call.or("causal", false)?,
            scale: call.option("scale")?,
            softcap: call.option("softcap")?,
            window: call.option("window")?,
            alibi: call.option("alibi")?,
        })
    }
}

impl Tensor {
    /// Attention of these queries over `keys` and `values`, all `[batch, heads, tokens, headSize]`, as `f32`.
    ///
    /// Keys and values may have fewer heads, and be in any type. A query that sees no key gives zeros.
    /// The result is laid out token by token, so `transpose(1, 2)` and a reshape that joins the heads cost nothing.
    pub fn attention(&self, keys: &Tensor, values: &Tensor, options: &AttentionOptions) -> Result<Self> {
        let sizes = Sizes::of(self, keys, values)?;
        let Launch { kernel, grid, constants, blocks, splits } = Launch::choose(&sizes);
        let op = declare(self, keys, values, options, &sizes)?.constant("SPLITS", splits).param("blocks", blocks);
        let op = constants.into_iter().fold(op, |op, (name, value)| op.constant(name, value));
        let Sizes { batches, heads, tokens, value_size, .. } = sizes;

        // The next op is nearly always a projection of each token's heads, so they are stored side by side.
        let shape = [batches, tokens, heads, value_size];
        let result = if splits == 1 {
            op.kernel(kernel, grid, &shape, DType::F32)?
        } else {
            let parts = op.kernel(
                kernel,
                grid,
                &[batches * heads * tokens, splits, value_size.next_multiple_of(4) + 4],
                DType::F32,
            )?;
            let merge = self.runtime().op("mergeSplits").input("parts", &parts).reread(true).constant("SPLITS", splits);
            let merge = merge.constant("VALUE_SIZE", value_size).flag("QUADS", value_size.is_multiple_of(4));
            merge.indexed(shader!("attention_merge"), &shape, DType::F32)?
        };
        result.transpose(1, 2)
    }
}

impl Sizes {
    fn of(queries: &Tensor, keys: &Tensor, values: &Tensor) -> Result<Self> {
        let (q, k, v) = (queries.shape(), keys.shape(), values.shape());
        ensure!(
            q.len() == 4 && k.len() == 4 && v.len() == 4 && k[..3] == v[..3] && q[3] == k[3],
            InvalidArgument,
            "attention: queries {q:?}, keys {k:?} and values {v:?} must be [batch, heads, tokens, headSize], with keys the size of queries and one value a key"
        );
        ensure!(
            k[1] > 0 && q[1].is_multiple_of(k[1]),
            InvalidArgument,
            "attention: the {} query heads must be a multiple of the {} key heads",
            q[1],
            k[1]
        );
        ensure!(
            [q[3], v[3]].iter().all(|size| (1..=MAX_HEAD_SIZE).contains(size)),
            Unsupported,
            "attention: head sizes must be from 1 to {MAX_HEAD_SIZE}, but are {} and {}",
            q[3],
            v[3]
        );
        let batches = broadcast_shapes("attention", &q[..1], &k[..1])?[0];
        check_shape("attention", &[batches, q[1], q[2], q[3].max(v[3])])?;
        Ok(Self { batches, heads: q[1], key_heads: k[1], tokens: q[2], keys: k[2], key_size: q[3], value_size: v[3] })
    }
}

/// The inputs and rules that both kernels share, for `lib/attention_rules.wgsl`.
fn declare(
    queries: &Tensor,
    keys: &Tensor,
    values: &Tensor,
    options: &AttentionOptions,
    sizes: &Sizes,
) -> Result<OpBuilder> {
    const OP: &str = "attention";
    let &Sizes { batches, heads, key_heads, tokens, .. } = sizes;
    let batched = |x: &Tensor| x.broadcast(OP, &[&[batches], &x.shape()[1..]].concat());
    let spread = |x: &Option<Tensor>, shape: &[usize]| x.as_ref().map(|x| x.broadcast(OP, shape)).transpose();
    for count in [&options.key_length, &options.query_start].into_iter().flatten() {
        check_indices(OP, count)?;
    }
    let mask = spread(&options.mask, &[batches, heads, tokens, sizes.keys])?;
    let keeps = mask.as_ref().is_some_and(|mask| mask.dtype() == DType::Bool);
    ensure!(
        keeps || mask.as_ref().is_none_or(|mask| Scalar::of(mask.dtype()) == Scalar::Float),
        InvalidArgument,
        "attention: a mask must be bool or float"
    );
    ensure!(
        options.softcap.is_none_or(|cap| cap > 0.0 && cap.is_finite()) && options.window != Some(0),
        InvalidArgument,
        "attention: softcap and window must be above 0"
    );

    let op = queries.runtime().op(OP).input("q", &batched(queries)?);
    let op = op.input("k", &batched(keys)?).reread(true).input("v", &batched(values)?).reread(true);
    let op = op.optional("mask", "MASKED", mask.as_ref(), Scalar::Float).flag("KEEPING_MASK", keeps);
    let op = op.optional("length", "LENGTH", spread(&options.key_length, &[batches])?.as_ref(), Scalar::Int);
    let op = op.optional("position", "POSITION", spread(&options.query_start, &[batches])?.as_ref(), Scalar::Int);
    let op = op.optional("sinks", "SINKS", spread(&options.sinks, &[heads])?.as_ref(), Scalar::Float);
    Ok(if options.key_length.is_some() { op.checks_indices() } else { op }
        .flag("CAUSAL", options.causal)
        .flag("SOFTCAP", options.softcap.is_some())
        .flag("ALIBI", options.alibi.is_some())
        .flag("QUADS", sizes.value_size.is_multiple_of(4))
        .constant("KEY_SIZE", sizes.key_size)
        .constant("KEY_QUADS", sizes.key_size.div_ceil(4))
        .constant("VALUE_QUADS", sizes.value_size.div_ceil(4))
        .constant("HEADS", heads.max(1))
        .constant("KEY_HEADS", key_heads)
        .constant("GROUP", (heads / key_heads).max(1))
        .param("width", sizes.value_size)
        .param("tokens", tokens)
        .param("keys", sizes.keys)
        .param("scale", options.scale.unwrap_or(1.0 / (sizes.key_size as f32).sqrt()))
        .param("softcap", options.softcap.unwrap_or_default())
        .param("window", options.window.map_or(1 << 30, |window| window.min(1 << 30) as i32))
        .param("max_bias", options.alibi.unwrap_or_default()))
}
