//! Attention and rotary positions of the standard domain, with the parts that onnxruntime's own ops share.

use super::arrange::padded;
use super::products::{plus, times};
use super::reduce::along_classes;
use super::shape::from_start;
use super::{Op, many, one};
use crate::error::{Result, ensure};
use crate::graph::{Expr, Number, broadcast_shapes};
use crate::onnx::call::{Call, dims, signed, size};
use crate::ops::operands::floats;
use crate::{AttentionOptions, DType, ErrorCode, Tensor};

const ATTENTION: &str = "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size \
                         scale softcap softmax_precision";

pub const OPS: &[Op] = &[
    many("Attention", ATTENTION, attention),
    one("RotaryEmbedding", "interleaved num_heads rotary_embedding_dim", rotary),
    many("LinearAttention", "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads", linear_attention),
];

pub const INTERNAL: &[Op] = &[one("SpelledAttention", "", spelled)];

/// As `[batch, heads, tokens, size]`, from that or from `[batch, tokens, heads * size]`.
pub fn by_heads(x: &Tensor, heads: i64) -> Result<Tensor> {
    if x.rank() != 3 {
        return dims::<4>(x).map(|_| x.clone());
    }
    let ([batch, tokens, width], heads) = (dims(x)?, size(heads)?);
    ensure!(
        heads > 0 && width.is_multiple_of(heads),
        InvalidArgument,
        "a width of {width} does not hold {heads} heads"
    );
    Ok(x.reshaped(&[batch, tokens, heads, width / heads])?.swapped(1, 2))
}

/// The inverse of [`by_heads`], for a tensor that had so many axes.
pub fn joined(x: &Tensor, rank: usize) -> Result<Tensor> {
    if rank == 3 { x.transpose(1, 2)?.flatten(2, 3) } else { Ok(x.clone()) }
}

pub fn after_past(c: &Call, past: Option<Tensor>, new: Tensor) -> Result<Tensor> {
    past.map_or(Ok(new.clone()), |past| c.rt.concat(&[past, new], 2))
}

/// An attribute whose 0 stands for none.
pub fn unless_zero(c: &Call, name: &str) -> Option<f32> {
    Some(c.float(name, 0.0)).filter(|&value| value != 0.0)
}

/// What a mask adds to the scores.
pub fn additive(c: &Call, mask: &Tensor, hidden: f32) -> Result<Tensor> {
    if mask.dtype().is_whole() {
        floats(c.name, [mask], &|[seen]| seen.equals(0).select(hidden, 0))
    } else {
        Ok(mask.clone())
    }
}

/// Hides the keys that lie further than `[before, after]` from their query, where those are not negative.
pub fn band(
    c: &Call,
    starts: &Tensor,
    [queries, keys]: [usize; 2],
    [before, after]: [i64; 2],
    hidden: f32,
) -> Result<Tensor> {
    let starts = starts.reshaped(&[starts.len(), 1, 1, 1])?.broadcast(c.name, &[starts.len(), 1, queries, keys])?;
    let [before, after] = [before, after].map(|it| if it < 0 { i32::MAX as i64 } else { signed(it) as i64 });
    let ahead = || Expr::Coordinate(3) - Expr::Coordinate(2) - Expr::Input(0).cast(DType::I32);
    let mask = ahead().below(-before).select(hidden, ahead().above(after).select(hidden, 0.0));
    starts.map(c.name, &[], mask.cast(DType::F32), DType::F32)
}

fn attention(c: &Call) -> Result<Vec<Tensor>> {
    let (given, lengths) = (c.tensor(0)?, c.optional(6)?);
    let queries = by_heads(&given, c.int("q_num_heads", 0))?;
    let [keys, values] =
        [1, 2].map(|nth| after_past(c, c.optional(nth + 3)?, by_heads(&c.tensor(nth)?, c.int("kv_num_heads", 0))?));
    let (keys, values, past) = (keys?, values?, c.optional(4)?.map_or(0, |past| past.height()));
    let (counts, hidden) = ([queries.height(), keys.height()], f32::NEG_INFINITY);
    let starts = lengths
        .as_ref()
        .map_or_else(|| c.rt.scalar(past as f64, DType::I32), |lengths| lengths.sub(counts[0] as i64))?;
    let mut mask = c
        .optional(3)?
        .map(|mask| {
            let (mask, last) = (additive(c, &mask, hidden)?, mask.rank().saturating_sub(1));
            let missing = counts[1].saturating_sub(mask.width()) as i64;
            if mask.rank() > 0 { padded(&mask, last, [0, missing], Number::real(hidden)) } else { Ok(mask) }
        })
        .transpose()?;
    let (causal, spells_scores) = (c.flag("is_causal"), c.uses_output(3));
    let reach = [c.int("left_window_size", -1), if causal { 0 } else { c.int("right_window_size", -1) }];
    let is_simply_causal = causal && reach[0] < 0 && lengths.is_none() && !spells_scores;
    if reach != [-1, -1] && !is_simply_causal {
        mask = Some(plus(band(c, &starts, counts, reach, hidden)?, mask)?);
    }
    if let Some(lengths) = &lengths {
        mask = Some(plus(band(c, &lengths.sub(1)?, [1, counts[1]], [-1, 0], hidden)?, mask)?);
    }
    let (scale, softcap) = (c.floats("scale").first().copied(), unless_zero(c, "softcap"));
    let options = AttentionOptions {
        causal: is_simply_causal,
        query_start: is_simply_causal.then_some(starts),
        mask,
        scale,
        softcap,
        ..Default::default()
    };
    let output = joined(&queries.attention(&keys, &values, &options)?, given.rank())?;
    let scores = spells_scores.then(|| scores_at_stage(c, &queries, &keys, &options)).transpose()?;
    Ok([output, keys, values].into_iter().chain(scores).collect())
}

fn scores_at_stage(c: &Call, queries: &Tensor, keys: &Tensor, options: &AttentionOptions) -> Result<Tensor> {
    let keys = keys.repeat_interleave(None, Some(queries.shape()[1] / keys.shape()[1]), Some(1), None)?;
    let scale = options.scale.unwrap_or((queries.width() as f32).sqrt().recip());
    let raw = queries.product(c.name, &keys.transposed(), DType::F32)?.mul(scale)?;
    let capped = options.softcap.map_or(Ok(raw.clone()), |cap| raw.div(cap)?.tanh()?.mul(cap))?;
    match c.int("qk_matmul_output_mode", 0) {
        0 => Ok(raw),
        1 => Ok(capped),
        2 => plus(capped, options.mask.clone()),
        _ => plus(capped, options.mask.clone())?.softmax(-1),
    }
}

/// The inputs are the queries and the transposed keys; a factor and a divisor of the scores; a mask; the values; and a
/// factor each of the queries and the keys.
fn spelled(c: &Call) -> Result<Tensor> {
    let (queries, keys, mask, values) = (c.tensor(0)?, c.tensor(1)?, c.optional(4)?, c.tensor(5)?);
    c.gives(c.element(5)?);
    let scaled = |x: &Tensor, nth| c.optional(nth)?.map_or(Ok(x.clone()), |factor| x.mul(&factor));
    // A known number joins the kernel's scale.
    let [queries, keys] = [(queries, 6), (keys, 7)].map(|(x, nth)| match number_for(c, &x, nth)? {
        Some(factor) => Ok((x, factor)),
        None => Result::Ok((scaled(&x, nth)?, 1.0)),
    });
    let ((queries, query_factor), (keys, key_factor)) = (queries?, keys?);
    match in_one_kernel(c, [&queries, &keys, &values], mask.clone(), query_factor * key_factor) {
        Ok(Some(output)) => return Ok(output),
        Err(error) if error.code() != ErrorCode::Unsupported => return Err(error),
        _ => {}
    }
    let scores = scaled(&times(queries.matmul(&keys)?, query_factor * key_factor)?, 2)?;
    let scores = c.optional(3)?.map_or(Ok(scores.clone()), |divisor| scores.div(&divisor))?;
    along_classes(c, &plus(scores, mask)?, Tensor::softmax)?.matmul(&values)
}

/// The nth input, if it is one known number that leaves the shape of `x` alone. One that is left out counts as 1.
fn number_for(c: &Call, x: &Tensor, nth: usize) -> Result<Option<f32>> {
    match c.value(nth) {
        Ok(value) if value.tensor()?.0.rank() > x.rank() => Ok(None),
        Ok(_) => c.known_float(nth),
        Err(_) => Ok(Some(1.0)),
    }
}

/// `None` if the shapes are not those of attention.
fn in_one_kernel(
    c: &Call,
    [queries, keys, values]: [&Tensor; 3],
    mask: Option<Tensor>,
    scale: f32,
) -> Result<Option<Tensor>> {
    let [factor, divisor] = [2, 3].map(|nth| number_for(c, queries, nth));
    let (rank, outer) = (queries.rank(), queries.outer_shape(2));
    let scores = [queries.outer_shape(1), &[keys.width()]].concat();
    let suits = (3..=4).contains(&rank)
        && [keys, values].iter().all(|it| it.outer_shape(2) == outer && it.dtype().is_float() && !it.is_empty())
        && from_start(c.int("axis", if c.version < 13 { 1 } else { -1 }), rank) == rank as i64 - 1
        && mask.iter().all(|mask| broadcast_shapes(c.name, &scores, mask.shape()).is_ok_and(|shape| shape == scores));
    let (Some(factor), Some(divisor), true) = (factor?, divisor?, suits) else { return Ok(None) };
    let [queries, keys, values] =
        [queries, &keys.transposed(), values].map(|x| if rank == 3 { x.raised(0) } else { x.clone() });
    let output = queries.attention(
        &keys,
        &values,
        &AttentionOptions { mask, scale: Some(scale * factor / divisor), ..Default::default() },
    )?;
    Ok(Some(if rank == 3 { output.at(0, 0) } else { output }))
}

/// Rotates the first columns of `[batch, heads, tokens, size]` by `[batch, tokens, pairs]` angles.
pub fn rotate(c: &Call, x: &Tensor, [cos, sin]: [Tensor; 2], interleaved: bool) -> Result<Tensor> {
    let ([_, _, pairs], axis) = (dims(&cos)?, 3 + usize::from(interleaved));
    let (first, rest) = (x.narrow(3, 0, 2 * pairs)?, x.slice(3, 2 * pairs as isize, isize::MAX, 1)?);
    let paired = first.unflatten(3, &if interleaved { [-1, 2] } else { [2, -1] })?;
    let [cos, sin] = [cos, sin.reshaped(&dims::<3>(&sin)?)?].map(|it| it.raised(1).raised(axis));
    let [even, odd] = [0, 1].map(|nth| paired.narrowed(axis, nth, 1).broadcast(c.name, paired.shape()));
    let rotated = floats(c.name, [&even?, &odd?, &cos, &sin], &|[even, odd, cos, sin]| {
        Expr::Coordinate(axis)
            .equals(0)
            .select(even.clone() * cos.clone() - odd.clone() * sin.clone(), odd * cos + even * sin)
    })?;
    let rotated = rotated.flatten(3, 4)?.as_type(c.name, x.dtype())?;
    if rest.is_empty() { Ok(rotated) } else { c.rt.concat(&[rotated, rest], 3) }
}

/// The cosines and sines of some positions, from the inputs that start at `first`, cut to the width that rotates.
pub fn angles(c: &Call, first: usize, positions: Option<&Tensor>) -> Result<[Tensor; 2]> {
    let [cos, sin] = [first, first + 1].map(|nth| {
        let all = positions.map_or(c.tensor(nth), |positions| c.tensor(nth)?.get_rows(positions))?;
        if c.flag("rotary_embedding_dim") {
            all.narrow(-1, 0, size(c.int("rotary_embedding_dim", 0))? / 2)
        } else {
            Ok(all)
        }
    });
    Ok([cos?, sin?])
}

fn rotary(c: &Call) -> Result<Tensor> {
    let (x, angles) = (c.tensor(0)?, angles(c, 1, c.optional(3)?.as_ref())?);
    joined(&rotate(c, &by_heads(&x, c.int("num_heads", 0))?, angles, c.flag("interleaved"))?, x.rank())
}

fn linear_attention(c: &Call) -> Result<Vec<Tensor>> {
    ensure!(!c.uses_output(2), Unsupported, "the output with every state is not supported");
    let (rule, query_heads, key_heads) = (
        c.choice("update_rule", "gated_delta linear gated delta")?,
        c.count("q_num_heads", 0)?,
        c.count("kv_num_heads", 0)?,
    );
    let state_heads = if c.flag("v_num_heads") { c.count("v_num_heads", 0)? } else { key_heads };
    // Every head of the output gets a state of its own.
    let heads = query_heads.max(state_heads);
    let widened = |x: Tensor, axis: usize| {
        x.repeat_interleave(None, Some(heads / x.shape()[axis].max(1)), Some(axis as isize), None)?.cast(DType::F32)
    };
    let split = |nth, count: usize| widened(by_heads(&c.tensor(nth)?, count as i64)?.swapped(1, 2), 2);
    let (queries, keys, values) = (split(0, query_heads)?, split(1, key_heads)?, split(2, state_heads)?);
    let state = match c.optional(3)? {
        Some(past) => widened(past.transpose(2, 3)?, 1)?,
        None => c.rt.zeros(&[], DType::F32)?,
    };
    let gate = if rule.starts_with("gated") { split(4, state_heads)? } else { c.rt.zeros(&[], DType::F32)? };
    let scale = unless_zero(c, "scale");
    let scanned = if rule.ends_with("delta") {
        let queries =
            scale.map_or(Ok(queries.clone()), |scale| queries.mul(scale * (queries.width() as f32).sqrt()))?;
        queries.gated_delta_net(&keys, &values, &gate, &split(5, c.tensor(5)?.width())?.select(3, 0)?, &state)?
    } else {
        queries.gated_linear_attention(&keys, &values, &gate.exp()?, &state, scale)?
    };
    let state = scanned.state.slice(1, 0, isize::MAX, heads / state_heads)?.transposed();
    Ok(vec![scanned.output.flatten(2, 3)?, state])
}
