//! Scaled dot-product attention that never stores its scores: a running softmax over tiles of keys.

use core::ops::Range;

use super::{Kernel, Task, piece, pieces};
use crate::lane::Lane;
use crate::memory::Workspace;
use crate::view::Elements;
use crate::{Format, View, math};

/// The queries that share the conversion of a tile of keys and values.
const QUERIES: usize = 32;
/// Keys and values of 128 floats then fill a first-level cache of 32 KB.
const KEYS: usize = 32;
const UNSEEN: f32 = f32::NEG_INFINITY;

/// An item is some queries of one key head. They run over its query heads, and then over tokens.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Attention {
    /// `[batches, heads, tokens, key_size]`.
    pub q: View,
    /// `[batches, key_heads, keys, key_size]`.
    pub k: View,
    /// `[batches, key_heads, keys, value_size]`.
    pub v: View,
    /// `[batches, heads, tokens, keys]`: booleans that keep, or floats to add. Optional.
    pub mask: View,
    /// `[batches]`: how many keys are filled. Optional.
    pub key_length: View,
    /// `[batches]`: the position of token 0. Optional.
    pub query_start: View,
    /// `[heads]`. Optional.
    pub sinks: View,
    /// `[batches, heads, tokens, value_size]`.
    pub out: View,
    pub batches: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub tokens: usize,
    pub keys: usize,
    pub key_size: usize,
    pub value_size: usize,
    pub causal: bool,
    /// A key is seen only if it is nearer than this.
    pub window: u32,
    pub scale: f32,
    /// 0 for none.
    pub softcap: f32,
    pub has_alibi: bool,
    pub max_bias: f32,
}

#[derive(Clone, Default)]
struct Query {
    /// Among all batches, heads and tokens.
    row: usize,
    position: i64,
    seen: Range<usize>,
    slope: f32,
    /// The largest score so far, and the sum of the weights relative to it.
    peak: f32,
    total: f32,
}

impl Kernel for Attention {
    fn items(&self) -> usize {
        self.batches * self.key_heads * self.queries_per_key_head().div_ceil(QUERIES)
    }

    fn workspace_words(&self) -> usize {
        let words = |count: usize| {
            Workspace::words::<f32>(count * self.key_size) + Workspace::words::<f32>(count * self.value_size)
        };
        words(QUERIES) + words(KEYS)
    }

    fn run(&self, task: &mut Task) {
        let (memory, key_size, value_size) = (task.memory, self.key_size, self.value_size);
        let [q, k, v, out] = [&self.q, &self.k, &self.v, &self.out].map(|view| view.open(memory));
        let [mask, key_length, query_start, sinks] =
            [&self.mask, &self.key_length, &self.query_start, &self.sinks].map(|view| view.open_if_present(memory));
        let [vectors, sums, spare_keys, spare_values] =
            [QUERIES * key_size, QUERIES * value_size, KEYS * key_size, KEYS * value_size]
                .map(|len| task.workspace.take::<f32>(len));
        let (group, blocks) = (self.heads / self.key_heads, self.queries_per_key_head().div_ceil(QUERIES));
        let mut queries: [Query; QUERIES] = Default::default();

        for item in task.items.clone() {
            let (matrix, block) = (item / blocks, piece(item % blocks, QUERIES, self.queries_per_key_head()));
            let (batch, queries) = (matrix / self.key_heads, &mut queries[..block.len()]);
            let filled = key_length.map_or(self.keys, |it| task.check(it.get(batch), self.keys + 1).unwrap_or(0));
            let origin = query_start.map_or(filled as i64 - self.tokens as i64, |it| it.get(batch));
            for (nth, (query, number)) in queries.iter_mut().zip(block).enumerate() {
                let (head, token) = (matrix % self.key_heads * group + number % group, number / group);
                let position = origin.clamp(i32::MIN.into(), i32::MAX.into()) + token as i64;
                // A sink is a key with no value.
                let peak = sinks.map_or(UNSEEN, |sinks| sinks.get(head));
                let (row, total) = ((batch * self.heads + head) * self.tokens + token, f32::from(peak != UNSEEN));
                *query =
                    Query { row, position, seen: self.seen(position, filled), slope: self.slope(head), peak, total };
                q.read(row * key_size, &mut vectors[nth * key_size..][..key_size]);
            }
            vectors[..queries.len() * key_size].iter_mut().for_each(|it| *it *= self.scale);
            sums[..queries.len() * value_size].fill(0.0);

            // Tiles start at fixed keys, so that a query's result does not depend on the others of its item.
            for tile in pieces(queries[0].seen.start / KEYS * KEYS..queries[queries.len() - 1].seen.end, KEYS) {
                let first = matrix * self.keys + tile.start;
                let keys = k.floats(first * key_size, &mut spare_keys[..tile.len() * key_size]);
                let values = v.floats(first * value_size, &mut spare_values[..tile.len() * value_size]);
                for (nth, query) in queries.iter_mut().enumerate() {
                    let seen = query.seen.start.max(tile.start)..query.seen.end.min(tile.end);
                    if seen.is_empty() {
                        continue;
                    }
                    let (scores, skipped) = (&mut [0.0; KEYS][..seen.len()], seen.start - tile.start);
                    for (key, score) in (skipped..).zip(scores.iter_mut()) {
                        *score = math::dot(&vectors[nth * key_size..][..key_size], &keys[key * key_size..][..key_size]);
                    }
                    self.adjust(scores, query, seen.start, mask);
                    query.absorb(scores, &values[skipped * value_size..], &mut sums[nth * value_size..][..value_size]);
                }
            }

            for (nth, query) in queries.iter().enumerate() {
                let sum = &mut sums[nth * value_size..][..value_size];
                let share = if query.total == 0.0 { 0.0 } else { query.total.recip() };
                sum.iter_mut().for_each(|it| *it *= share);
                out.write(query.row * value_size, sum);
            }
        }
    }
}

impl Attention {
    fn queries_per_key_head(&self) -> usize {
        self.heads / self.key_heads * self.tokens
    }

    fn seen(&self, position: i64, filled: usize) -> Range<usize> {
        let window = i64::from(self.window);
        let within = |key: i64| key.clamp(0, filled as i64) as usize;
        within(position - window + 1)..within(position + if self.causal { 1 } else { window })
    }

    /// ALiBi's: a geometric series over a power of two of heads, and for the other heads the points in between.
    fn slope(&self, head: usize) -> f32 {
        let ranked = 1 << self.heads.ilog2();
        let rank = if head < ranked { (head + 1) as f32 } else { (head - ranked) as f32 + 0.5 };
        if self.has_alibi { libm::exp2f(-self.max_bias * rank / ranked as f32) } else { 0.0 }
    }

    /// Turns products into scores.
    fn adjust(&self, scores: &mut [f32], query: &Query, first_key: usize, mask: Option<Elements>) {
        if self.softcap != 0.0 {
            scores.iter_mut().for_each(|score| *score = self.softcap * libm::tanhf(*score / self.softcap));
        }
        if self.has_alibi {
            for (key, score) in (first_key as i64..).zip(scores.iter_mut()) {
                *score -= query.slope * (query.position - key).abs() as f32;
            }
        }
        let Some(mask) = mask else { return };
        let entries = &mut [0.0; KEYS][..scores.len()];
        mask.read(query.row * self.keys + first_key, entries);
        for (score, &mut entry) in scores.iter_mut().zip(entries) {
            *score = match self.mask.format {
                Format::Bool if entry != 0.0 => *score,
                Format::Bool => UNSEEN,
                _ if entry == UNSEEN => UNSEEN,
                _ => (*score + entry).larger(f32::MIN),
            };
        }
    }
}

impl Query {
    /// Adds the values of some keys to the weighted sum.
    fn absorb(&mut self, scores: &mut [f32], values: &[f32], sum: &mut [f32]) {
        let peak = math::fold(scores, self.peak, f32::larger);
        if peak == UNSEEN {
            return;
        }
        if peak != self.peak {
            let rescale = libm::expf(self.peak - peak);
            sum.iter_mut().for_each(|it| *it *= rescale);
            (self.peak, self.total) = (peak, self.total * rescale);
        }
        math::apply(scores, |scores| math::exp(scores - peak));
        self.total += math::sum(scores);
        for (key, &weight) in scores.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
            math::add_scaled(sum, weight, &values[key * sum.len()..]);
        }
    }
}
