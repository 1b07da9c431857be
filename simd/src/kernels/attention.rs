//! Scaled dot-product attention that never stores its scores: a running softmax over tiles of keys.
//!
//! Each lane of a line is one query. So keys and values are multiplied as they lie, and no step sums across lanes.

use core::array::from_fn;
use core::ops::Range;

use bytemuck::cast;
use wide::f32x4;

use super::{Kernel, Task, piece, pieces};
use crate::lane::Lane;
use crate::memory::Workspace;
use crate::vector::{LINE, Line, accumulate};
use crate::view::Elements;
use crate::{Format, View, math};

/// The queries that share the conversion of a tile of keys and values.
const QUERIES: usize = 8 * LINE;
/// Keys or values of 128 floats then fill half of a first-level cache of 32 KB.
const KEYS: usize = 32;
/// The keys, or the columns of the values, that are multiplied at once.
const ROWS: usize = 4;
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
    /// `[batches]`: the batch of `k` and `v` to read, if not the queries' own. Optional.
    pub sources: View,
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
}

/// A line of queries, in the order of their positions.
#[derive(Default)]
struct Group<'a> {
    queries: Line<Query>,
    /// How many of them are real. The others repeat the last.
    count: usize,
    vectors: &'a mut [Line<f32>],
    /// The largest score so far. The weights in `totals` and `sums` are relative to it.
    peaks: Line<f32>,
    totals: Line<f32>,
    sums: &'a mut [Line<f32>],
}

impl Kernel for Attention {
    fn items(&self) -> usize {
        self.batches * self.key_heads * self.queries_per_key_head().div_ceil(QUERIES)
    }

    fn workspace_words(&self) -> usize {
        let (key_size, value_size) = (self.key_size, self.value_size.next_multiple_of(ROWS));
        let words =
            |count: usize| Workspace::words::<f32>(count * key_size) + Workspace::words::<f32>(count * value_size);
        words(QUERIES) + words(KEYS)
    }

    fn run(&self, task: &mut Task) {
        let (memory, key_size, value_size) = (task.memory, self.key_size, self.value_size);
        let [k, v, out] = [&self.k, &self.v, &self.out].map(|view| view.open(memory));
        let (mask, padded_size) = (self.mask.open_if_present(memory), value_size.next_multiple_of(ROWS));
        let [keys, values] = [key_size, padded_size].map(|size| task.workspace.take::<f32>(KEYS * size));
        let mut groups: [Group; QUERIES / LINE] = from_fn(|_| Group {
            vectors: task.workspace.take(key_size),
            sums: task.workspace.take(padded_size),
            ..Group::default()
        });
        let blocks = self.queries_per_key_head().div_ceil(QUERIES);

        for item in task.items.clone() {
            let (matrix, block) = (item / blocks, piece(item % blocks, QUERIES, self.queries_per_key_head()));
            let (batch, sources) = (matrix / self.key_heads, self.sources.open_if_present(memory));
            let source = sources.map_or(batch, |sources| sources.get::<i64>(batch) as usize);
            let groups = &mut groups[..block.len().div_ceil(LINE)];
            for (group, numbers) in groups.iter_mut().zip(pieces(block, LINE)) {
                self.start(group, matrix, numbers, keys, task);
            }
            for tile in
                pieces(groups[0].queries[0].seen.start..groups[groups.len() - 1].queries[LINE - 1].seen.end, KEYS)
            {
                let first = (source * self.key_heads + matrix % self.key_heads) * self.keys + tile.start;
                k.read(first * key_size, &mut keys[..tile.len() * key_size]);
                v.read(first * value_size, &mut values[..tile.len() * value_size]);
                for group in &mut *groups {
                    let seen =
                        group.queries[0].seen.start.max(tile.start)..group.queries[LINE - 1].seen.end.min(tile.end);
                    if seen.is_empty() {
                        continue;
                    }
                    let (mut scores, skipped) = ([Line::default(); KEYS], seen.start - tile.start);
                    group.score(keys, skipped..skipped + seen.len(), &mut scores);
                    let scores = &mut scores[skipped..][..seen.len()];
                    self.adjust(scores, group, seen, mask);
                    group.absorb(scores, &values[skipped * value_size..], value_size);
                }
            }
            for group in groups {
                for (lane, query) in group.queries[..group.count].iter().enumerate() {
                    let share = if group.totals[lane] == 0.0 { 0.0 } else { group.totals[lane].recip() };
                    values.iter_mut().zip(&*group.sums).for_each(|(value, sums)| *value = sums[lane] * share);
                    out.write(query.row * value_size, &values[..value_size]);
                }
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

    /// Fills a group with some queries of one key head. `spare` has room for a query.
    fn start(&self, group: &mut Group, matrix: usize, numbers: Range<usize>, spare: &mut [f32], task: &mut Task) {
        let [key_length, query_start, sinks] =
            [&self.key_length, &self.query_start, &self.sinks].map(|view| view.open_if_present(task.memory));
        let (batch, sharing) = (matrix / self.key_heads, self.heads / self.key_heads);
        let filled = key_length.map_or(self.keys, |it| task.check(it.get(batch), self.keys + 1).unwrap_or(0));
        let origin = query_start.map_or(filled as i64 - self.tokens as i64, |it| it.get(batch));
        group.count = numbers.len();
        group.sums.fill(Line::default());
        for lane in 0..LINE {
            let number = (numbers.start + lane).min(numbers.end - 1);
            let (head, token) = (matrix % self.key_heads * sharing + number % sharing, number / sharing);
            let position = origin.clamp(i32::MIN.into(), i32::MAX.into()) + token as i64;
            let row = (batch * self.heads + head) * self.tokens + token;
            group.queries[lane] = Query { row, position, seen: self.seen(position, filled), slope: self.slope(head) };
            // A sink is a key with no value. No peak is `-inf`, so a query that sees nothing needs no case of its own.
            let sink = sinks.map_or(UNSEEN, |sinks| sinks.get(head));
            (group.peaks[lane], group.totals[lane]) = (sink.larger(f32::MIN), f32::from(sink != UNSEEN));
            let vector = self.q.open(task.memory).floats(row * self.key_size, &mut spare[..self.key_size]);
            group.vectors.iter_mut().zip(vector).for_each(|(line, value)| line[lane] = value * self.scale);
        }
    }

    /// Turns the products with some keys into scores.
    fn adjust(&self, scores: &mut [Line<f32>], group: &Group, keys: Range<usize>, mask: Option<Elements>) {
        for (lane, query) in group.queries[..group.count].iter().enumerate() {
            if self.softcap != 0.0 {
                scores.iter_mut().for_each(|it| it[lane] = self.softcap * libm::tanhf(it[lane] / self.softcap));
            }
            if self.has_alibi {
                for (key, scores) in keys.clone().zip(&mut *scores) {
                    scores[lane] -= query.slope * (query.position - key as i64).abs() as f32;
                }
            }
            if let Some(mask) = mask {
                let entries = &mut [0.0; KEYS][..keys.len()];
                mask.read(query.row * self.keys + keys.start, entries);
                scores.iter_mut().zip(entries).for_each(|(it, entry)| it[lane] = self.masked(it[lane], *entry));
            }
            for key in (keys.start..query.seen.start.min(keys.end)).chain(query.seen.end.max(keys.start)..keys.end) {
                scores[key - keys.start][lane] = UNSEEN;
            }
        }
    }

    fn masked(&self, score: f32, entry: f32) -> f32 {
        match self.mask.format {
            Format::Bool if entry != 0.0 => score,
            Format::Bool => UNSEEN,
            _ if entry == UNSEEN => UNSEEN,
            _ => (score + entry).larger(f32::MIN),
        }
    }
}

#[inline(always)]
fn each_vector(a: Line<f32>, b: Line<f32>, function: impl Fn(f32x4, f32x4) -> f32x4) -> Line<f32> {
    let (a, b): ([f32x4; 2], [f32x4; 2]) = (cast(a), cast(b));
    cast([function(a[0], b[0]), function(a[1], b[1])])
}

impl Group<'_> {
    /// Multiplies by at least the wanted keys of a tile.
    #[inline(never)]
    fn score(&self, keys: &[f32], wanted: Range<usize>, scores: &mut [Line<f32>; KEYS]) {
        let size = self.vectors.len();
        for nth in wanted.start / ROWS..wanted.end.div_ceil(ROWS) {
            let keys: [&[f32]; ROWS] = from_fn(|row| &keys[(nth * ROWS + row) * size..][..size]);
            scores.as_chunks_mut().0[nth] = accumulate([Line::default(); ROWS], |row, at| keys[row][at], self.vectors);
        }
    }

    /// Adds the values of some keys to the weighted sums. The last of them is followed by at least its padding.
    #[inline(never)]
    fn absorb(&mut self, scores: &mut [Line<f32>], values: &[f32], value_size: usize) {
        // A NaN may be passed over here, but not by the weights.
        let peaks = scores.iter().fold(self.peaks, |peaks, &scores| each_vector(peaks, scores, f32x4::fast_max));
        let weigh = |scores| {
            each_vector(
                scores,
                peaks,
                #[inline(always)]
                |score, peak| math::exp(score - peak),
            )
        };
        let rescale = weigh(self.peaks);
        let rescaled = |sums| each_vector(sums, rescale, |sum, rescale| sum * rescale);
        (self.peaks, self.totals) = (peaks, rescaled(self.totals));
        for scores in &mut *scores {
            *scores = weigh(*scores);
            self.totals = each_vector(self.totals, *scores, |total, weight| total + weight);
        }
        for (nth, sums) in self.sums.as_chunks_mut::<ROWS>().0.iter_mut().enumerate() {
            let value = |row: usize, key: usize| values[key * value_size + nth * ROWS..][..ROWS][row];
            *sums = accumulate(from_fn(|row| rescaled(sums[row])), value, scores);
        }
    }
}
