//! The rules of attention and of recurrent layers. Each states its primitive in ops, and takes the gradients of those.

use super::rules::Step;
use super::{Gradients, pull_back};
use crate::error::Result;
use crate::graph::{Attention, Binary, Comparison, Expr, StateRule, Unary};
use crate::ops::operands::floats;
use crate::{DType, Tensor};

/// The queries whose scores are in memory at once. Fewer would leave the tiles of the products part empty.
const BLOCK_QUERIES: usize = 128;

/// Attention for some of the queries.
struct Block<'a> {
    rules: &'a Attention,
    /// The number of its first query, and the count of all.
    first: usize,
    tokens: usize,
    key_length: Option<&'a Tensor>,
    query_start: Option<&'a Tensor>,
}

/// The scores are computed again for a block of queries at a time, so that memory grows only with the length.
pub fn attention(step: &Step, rules: &Attention, wanted: &[bool]) -> Result<Gradients> {
    let (rt, mut next, [q, k, v]) =
        (step.g.runtime(), 3.., [0, 1, 2].map(|nth| step.inputs[nth].converted(step.op, DType::F32)));
    let [mask, key_length, query_start, sinks] =
        [rules.has_mask, rules.has_key_length, rules.has_query_start, rules.has_sinks]
            .map(|it| it.then(|| next.next()).flatten());
    let (q, k, v, input) = (q?, k?, v?, |nth: Option<usize>| nth.map(|nth| &step.inputs[nth]));
    let (tokens, query_bytes) =
        (q.shape()[2], (4 * q.shape()[0] as u64 * q.shape()[1] as u64).saturating_mul(k.shape()[2] as u64 + 1));
    let size = (rt.info().capabilities.max_binding_bytes / query_bytes.max(1)).clamp(1, BLOCK_QUERIES as u64) as usize;
    let learned: Vec<_> =
        [0, 1, 2].into_iter().chain([mask, sinks].into_iter().flatten()).filter(|&nth| wanted[nth]).collect();
    let has_queries = |nth| nth == 0 || Some(nth) == mask;

    let mut parts = vec![Vec::<Tensor>::new(); step.inputs.len()];
    for first in (0..tokens).step_by(size) {
        let (count, mut inputs) =
            (size.min(tokens - first), [&[q.clone(), k.clone(), v.clone()], &step.inputs[3..]].concat());
        (0..inputs.len())
            .filter(|&nth| has_queries(nth))
            .for_each(|nth| inputs[nth] = inputs[nth].narrowed(2, first, count));
        let block = Block { rules, first, tokens, key_length: input(key_length), query_start: input(query_start) };
        let tensors: Vec<_> = learned.iter().map(|&nth| inputs[nth].clone()).collect();
        let gradients = pull_back(&tensors, &step.g.narrowed(1, first, count).swapped(1, 2), &mut |tracked| {
            learned.iter().zip(tracked).for_each(|(&nth, tensor)| inputs[nth] = tensor.clone());
            block.attend(
                [&inputs[0], &inputs[1], &inputs[2]],
                mask.map(|nth| &inputs[nth]),
                sinks.map(|nth| &inputs[nth]),
            )
        })?;
        for (&nth, gradient) in learned.iter().zip(gradients) {
            parts[nth].extend(gradient);
            if !has_queries(nth) && parts[nth].len() > 1 {
                // Not `add`, which would be fused with all later ones, and keep every term in memory until then.
                parts[nth] = vec![rt.stack(&parts[nth], 0)?.sum(&[0], false)?];
            }
        }
    }
    parts
        .iter()
        .map(|parts| if parts.len() > 1 { rt.concat(parts, 2).map(Some) } else { Ok(parts.first().cloned()) })
        .collect()
}

impl Block<'_> {
    fn attend(&self, [q, k, v]: [&Tensor; 3], mask: Option<&Tensor>, sinks: Option<&Tensor>) -> Result<Tensor> {
        const OP: &str = "attention";
        let (rt, rules, [batch, heads, count]) = (q.runtime(), self.rules, [0, 1, 2].map(|axis| q.shape()[axis]));
        let (key_heads, keys) = (k.shape()[1], k.shape()[2]);
        let is_fixed = self.key_length.is_none() && self.query_start.is_none();
        let seen =
            if rules.causal && is_fixed { (keys + self.first + count).saturating_sub(self.tokens) } else { keys };
        let grouped = |x: &Tensor| x.reshaped(&[batch, key_heads, heads / key_heads * count, x.width()]);
        let products =
            grouped(q)?.matmul(&k.narrowed(2, 0, seen).transposed())?.reshaped(&[batch, heads, count, seen])?;

        let length =
            self.key_length.map_or_else(|| rt.full(&[1], keys as f64, DType::I32), |it| it.as_type(OP, DType::I32))?;
        let origin =
            self.query_start.map_or_else(|| length.sub(self.tokens as i64), |it| it.as_type(OP, DType::I32))?;
        let (length, origin) = (length.along(OP, 0, &[batch, 1, 1, 1])?, origin.along(OP, 0, &[batch, 1, 1, 1])?);
        let mut scores = products.map(OP, &[&length, &origin], self.score(heads), DType::F32)?;
        if let Some(mask) = mask.map(|mask| mask.narrowed(3, 0, seen)) {
            let keeps = mask.dtype() == DType::Bool;
            scores = floats(OP, [&scores, &mask], &|[x, mask]| {
                if keeps { mask.equals(0).select(f32::NEG_INFINITY, x) } else { x + mask }
            })?;
        }
        if let Some(sinks) = sinks {
            scores = rt.concat(&[scores, sinks.along(OP, 1, &[batch, heads, count, 1])?], 3)?;
        }
        let weights = scores.softmax(3)?.narrowed(3, 0, seen);
        grouped(&weights)?.matmul(&v.narrowed(2, 0, seen))?.reshaped(&[batch, heads, count, v.width()])
    }

    /// Of a product, the count of filled keys, and the position of the first of all queries.
    fn score(&self, heads: usize) -> Expr {
        let (rules, key) = (self.rules, || Expr::Coordinate(3));
        let distance = || Expr::Input(2) + self.first as i64 + Expr::Coordinate(2) - key();
        let mut score = Expr::Input(0) * rules.scale.0 as f32;
        if let Some(cap) = rules.softcap {
            score = (score / cap.0 as f32).apply(Unary::Tanh) * cap.0 as f32;
        }
        if let Some(max_bias) = rules.alibi {
            let (head, ranked) = (|| Expr::Coordinate(1).cast(DType::F32), (1 << heads.max(1).ilog2()) as f32);
            let rank = head().below(ranked).select(head() + 1, head() - ranked + 0.5);
            score =
                score - Expr::from(2.0).combine(Binary::Pow, rank * (-max_bias.0 as f32 / ranked)) * distance().abs();
        }
        let is_near = rules.window.map(|window| distance().abs().below(window as i64));
        let is_past = rules.causal.then(|| distance().compare(Comparison::GreaterOrEqual, 0));
        is_near.into_iter().chain(is_past).fold(key().below(Expr::Input(1)), Expr::min).select(score, f32::NEG_INFINITY)
    }
}

/// Token by token, with every state kept.
pub fn recurrence(step: &Step, rule: StateRule, scale: f64) -> Result<Gradients> {
    let (rt, [batch, tokens, heads, rows]) = (step.g.runtime(), [0, 1, 2, 3].map(|axis| step.inputs[0].shape()[axis]));
    let inputs = step.inputs.iter().map(|input| input.as_type(step.op, DType::F32)).collect::<Result<Vec<_>>>()?;
    let (key_heads, width) = (inputs[1].shape()[2], inputs[1].width());
    let read = |state: &Tensor, along: &Tensor| state.mul(along)?.sum(&[-1], true);
    pull_back(&inputs, step.g, &mut |inputs| {
        let (group, mut outputs) = (heads / key_heads, Vec::new());
        let mut state = inputs[3].reshaped(&[batch, key_heads, group, rows, width])?;
        for token in 0..tokens {
            let of =
                |nth: usize, [a, b, c]: [usize; 3]| inputs[nth].at(1, token).reshaped(&[batch, key_heads, a, b, c]);
            let (mut gain, key, mut next) =
                (of(0, [group, rows, 1])?, of(1, [1, 1, width])?, state.mul(&of(4, [group, 1, width])?)?);
            match rule {
                StateRule::Linear => {}
                StateRule::Delta => gain = gain.sub(&read(&next, &key)?)?,
                StateRule::LowRank => {
                    next = next.add(&read(&state, &of(6, [1, 1, width])?)?.mul(&of(7, [1, 1, width])?)?)?
                }
            }
            state = next.add(&gain.mul(&of(5, [group, 1, 1])?)?.mul(&key)?)?;
            outputs.push(read(&state, &of(2, [1, 1, width])?)?.mul(scale)?.reshaped(&[batch, heads * rows])?);
        }
        let outputs = if tokens == 0 { inputs[0].clone() } else { rt.concat(&outputs, 1)? };
        rt.concat(&[outputs.flattened()?, state.flattened()?], 0)
    })
}
