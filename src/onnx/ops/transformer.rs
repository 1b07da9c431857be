//! onnxruntime's own ops for attention.

use super::arrange::{padded, with_run};
use super::attention::{additive, after_past, angles, band, by_heads, joined, rotate, unless_zero};
use super::products::plus;
use super::{Op, many, one};
use crate::error::{Result, ensure};
use crate::graph::{Expr, Number};
use crate::onnx::call::{Call, dims, size, sizes};
use crate::ops::operands::compute;
use crate::{AttentionOptions, DType, Tensor};

const GROUPED: &str =
    "do_rotary kv_num_heads local_window_size num_heads rotary_interleaved scale smooth_softmax softcap";

pub const OPS: &[Op] = &[
    many("Attention", "mask_filter_value num_heads qkv_hidden_sizes scale unidirectional", projected),
    many("MultiHeadAttention", "mask_filter_value num_heads scale unidirectional", multi_head),
    many("GroupQueryAttention", GROUPED, grouped).knowing(&[6]),
    one("RotaryEmbedding", "interleaved num_heads rotary_embedding_dim scale", rotary),
];

/// What a mask of padding adds to the scores: it is a length for each batch, or says which keys are seen.
fn padding_mask(c: &Call, mask: &Tensor, [batch, keys]: [usize; 2]) -> Result<Tensor> {
    let hidden = c.float("mask_filter_value", -10_000.0);
    match *mask.shape() {
        [len] if len == batch => band(c, &mask.sub(1)?, [1, keys], [-1, 0], hidden),
        [_, _] => additive(c, &mask.raised(1).raised(1), hidden),
        _ => {
            ensure!(mask.rank() == 3, Unsupported, "a mask of shape {:?} is not supported", mask.shape());
            additive(c, &mask.raised(1), hidden)
        }
    }
}

/// The nth inputs are a mask of padding and a bias of the scores.
fn attend(c: &Call, [queries, keys, values]: [&Tensor; 3], [padding, bias]: [usize; 2]) -> Result<Tensor> {
    let mut mask = c.optional(bias)?;
    if let Some(padding) = c.optional(padding)? {
        mask = Some(plus(padding_mask(c, &padding, [keys.shape()[0], keys.height()])?, mask)?);
    }
    let options = AttentionOptions {
        causal: c.flag("unidirectional"),
        mask,
        scale: unless_zero(c, "scale"),
        ..Default::default()
    };
    joined(&queries.attention(keys, values, &options)?, 3)
}

fn projected(c: &Call) -> Result<Vec<Tensor>> {
    let (all, past) = (plus(c.tensor(0)?.matmul(&c.tensor(1)?)?, c.optional(2)?)?, c.optional(4)?);
    let widths = if c.has("qkv_hidden_sizes") { sizes(c.ints("qkv_hidden_sizes"))? } else { vec![all.width() / 3; 3] };
    ensure!(widths.len() == 3, BadFile, "qkv_hidden_sizes must have three sizes");
    let parts = all.split(&widths, -1)?;
    let [queries, keys, values] = [0, 1, 2].map(|nth| {
        let past = past.as_ref().filter(|_| nth > 0).map(|both| both.select(0, nth as isize - 1)).transpose()?;
        after_past(c, past, by_heads(&parts[nth], c.int("num_heads", 0))?)
    });
    let (keys, values) = (keys?, values?);
    let output = attend(c, [&queries?, &keys, &values], [3, 5])?;
    [Ok(output)].into_iter().chain(c.uses_output(1).then(|| c.rt.stack(&[keys, values], 0))).collect()
}

fn multi_head(c: &Call) -> Result<Vec<Tensor>> {
    ensure!(!c.has_input(8), Unsupported, "a cache that is shared between past and present is not supported");
    let (first, mut start) = (c.tensor(0)?, 0);
    let [queries, keys, values] = [0, 1, 2].map(|nth| {
        // Packed ones are [batch, tokens, heads, 3 or 2, size].
        let packed = if first.rank() == 5 {
            Some((first.clone(), nth))
        } else {
            c.optional(1)?.filter(|it| it.rank() == 5 && nth > 0).map(|it| (it, nth - 1))
        };
        let mut x = packed.map_or(c.tensor(nth), |(all, nth)| all.select(3, nth as isize)?.flatten(2, 3))?;
        if let (Some(bias), 3) = (c.optional(3)?, x.rank()) {
            x = x.add(&bias.narrow(0, start as isize, x.width())?)?;
            start += x.width();
        }
        after_past(c, if nth > 0 { c.optional(5 + nth)? } else { None }, by_heads(&x, c.int("num_heads", 0))?)
    });
    let (keys, values) = (keys?, values?);
    Ok(vec![attend(c, [&queries?, &keys, &values], [4, 5])?, keys, values])
}

/// `[batch, tokens]` positions that count up from a start for each batch.
fn positions_from(c: &Call, starts: &Tensor, tokens: usize) -> Result<Tensor> {
    let starts = starts.reshaped(&[starts.len(), 1])?.broadcast(c.name, &[starts.len(), tokens])?;
    compute(c.name, DType::I32, [&starts], &|[start]| start + Expr::Coordinate(1))
}

fn rotary(c: &Call) -> Result<Tensor> {
    let (x, positions) = (c.tensor(0)?, c.tensor(1)?);
    let heads = if c.flag("num_heads") {
        c.int("num_heads", 0)
    } else {
        (x.width() / (2 * c.tensor(2)?.width()).max(1)) as i64
    };
    let split = by_heads(&x, heads)?;
    let positions = if positions.rank() < 2 { positions_from(c, &positions, split.height())? } else { positions };
    joined(&rotate(c, &split, angles(c, 2, Some(&positions))?, c.flag("interleaved"))?, x.rank())
}

fn grouped(c: &Call) -> Result<Vec<Tensor>> {
    ensure!(!c.has_input(12), Unsupported, "a quantised cache is not supported");
    let (heads, key_heads) = (c.count("num_heads", 0)?, c.count("kv_num_heads", 0)?);
    let parts = match c.has_input(1) {
        true => [(0, heads), (1, key_heads), (2, key_heads)]
            .iter()
            .map(|&(nth, heads)| by_heads(&c.tensor(nth)?, heads as i64))
            .collect(),
        false => by_heads(&c.tensor(0)?, heads as i64 + 2 * key_heads as i64)?.split(&[heads, key_heads, key_heads], 1),
    }?;
    let (mut queries, mut keys, [batch, _, tokens, _]) = (parts[0].clone(), parts[1].clone(), dims(&parts[0])?);
    let (total, lengths) = (size(c.single("total_sequence_length", 6, None)?)?, c.tensor(5)?.flattened()?.add(1)?);
    // A first prompt may be padded at its end.
    let starts = if total == tokens { c.rt.zeros(&[batch], DType::I32)? } else { lengths.sub(tokens as i64)? };
    if c.flag("do_rotary") {
        let positions = c.optional(9)?.map_or_else(|| positions_from(c, &starts, tokens), Ok)?;
        let angles = angles(c, 7, Some(&positions))?;
        queries = rotate(c, &queries, angles.clone(), c.flag("rotary_interleaved"))?;
        keys = rotate(c, &keys, angles, c.flag("rotary_interleaved"))?;
    }
    let [keys, values] = [(3, &keys), (4, &parts[2])].map(|(nth, new)| {
        let past = c.optional(nth)?.unwrap_or_else(|| new.narrowed(2, 0, 0));
        let room = total.saturating_sub(dims::<4>(&past)?[2]) as i64;
        with_run(c, &padded(&past, 2, [0, room], Number::ZERO)?, new, 2, &starts, false)
    });
    let (keys, values) = (keys?, values?);
    let sinks = if c.int("smooth_softmax", 0) == 1 && !c.has_input(11) {
        Some(c.rt.zeros(&[], DType::F32)?)
    } else {
        c.optional(11)?
    };
    let options = AttentionOptions {
        causal: true,
        mask: c.optional(10)?.map(|bias| bias.narrow(-1, 0, total)).transpose()?,
        key_length: Some(lengths),
        query_start: Some(starts),
        scale: unless_zero(c, "scale"),
        softcap: unless_zero(c, "softcap"),
        window: size(c.int("local_window_size", -1)).ok(),
        sinks,
        alibi: None,
    };
    Ok(vec![
        joined(&queries.attention(&keys.narrowed(2, 0, total), &values.narrowed(2, 0, total), &options)?, 3)?,
        keys,
        values,
    ])
}
