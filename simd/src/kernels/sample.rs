//! Draws a token from each row of logits, with the filters and the noise of `shaders/kernels/sample.wgsl`.

use bytemuck::{Pod, Zeroable};

use super::{Kernel, TILE, Task, pieces};
use crate::View;
use crate::memory::Workspace;

/// A lower temperature would overflow, and draws the same tokens.
const LOWEST_TEMPERATURE: f32 = 1e-20;

/// An item is a row.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Sample {
    /// `[rows, width]`.
    pub logits: View,
    /// `[rows, 4]`: temperature, top-k, top-p and min-p.
    pub settings: View,
    /// Two integers that seed the noise, for all rows or for each.
    pub step: View,
    /// `[rows]`.
    pub out: View,
    pub rows: usize,
    pub width: usize,
    pub has_own_step: bool,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Candidate {
    /// The logit at first, and then the weight: the probability as a share of the highest.
    score: f32,
    token: u32,
}

impl Kernel for Sample {
    fn items(&self) -> usize {
        self.rows
    }

    fn workspace_words(&self) -> usize {
        Workspace::words::<Candidate>(self.width)
    }

    fn run(&self, task: &mut Task) {
        let [logits, step, out] = [&self.logits, &self.step, &self.out].map(|view| view.open(task.memory));
        let (mut settings, mut tile) = ([0f32; 4], [0f32; TILE]);
        let candidates = task.workspace.take::<Candidate>(self.width);
        for row in task.items.clone() {
            self.settings.open(task.memory).read(4 * row, &mut settings);
            let own = if self.has_own_step { row } else { 0 };
            let seed = hash(hash(step.get::<i64>(2 * own) as u32).wrapping_add(step.get::<i64>(2 * own + 1) as u32));
            let mut count = 0;
            for columns in pieces(0..self.width, TILE) {
                let logits = logits.floats(row * self.width + columns.start, &mut tile[..columns.len()]);
                for (token, logit) in columns.zip(logits).filter(|(_, logit)| **logit > f32::NEG_INFINITY) {
                    candidates[count] = Candidate { score: logit.min(f32::MAX), token: token as u32 };
                    count += 1;
                }
            }
            let token = draw(&mut candidates[..count], settings, hash(seed.wrapping_add((row - own) as u32)));
            out.set(row, i64::from(token.unwrap_or(0)));
        }
    }
}

fn draw(mut candidates: &mut [Candidate], [temperature, top_k, top_p, min_p]: [f32; 4], salt: u32) -> Option<u32> {
    let best = highest(candidates)?;
    if temperature <= 0.0 || temperature.is_nan() {
        return Some(best.token);
    }
    if (1..candidates.len()).contains(&(top_k as usize)) {
        let floor = candidates.select_nth_unstable_by(top_k as usize - 1, descending).1.score;
        candidates = at_least(candidates, floor);
    }
    for candidate in candidates.iter_mut() {
        candidate.score = libm::expf((candidate.score - best.score) / temperature.max(LOWEST_TEMPERATURE));
    }
    if top_p < 1.0 {
        candidates = nucleus(candidates, top_p.max(0.0));
    }
    // The highest weight over an exponential waiting time wins: the Gumbel-max trick.
    let candidates = at_least(candidates, min_p.clamp(0.0, 1.0).max(f32::MIN_POSITIVE));
    for candidate in candidates.iter_mut() {
        let uniform = (f64::from(hash(hash(candidate.token) ^ salt)) + 0.5) / (f64::from(u32::MAX) + 1.0);
        candidate.score /= -libm::log1p(-uniform) as f32;
    }
    highest(candidates).map(|winner| winner.token)
}

/// The likeliest candidates that together have a share of the weight, and any that tie with the last of them.
fn nucleus(candidates: &mut [Candidate], share: f32) -> &mut [Candidate] {
    let total: f64 = candidates.iter().map(|it| f64::from(it.score)).sum();
    // All that are below this weigh less than what is left out, so they need no sorting.
    let negligible = (0.5 * (1.0 - f64::from(share)) * total / candidates.len() as f64) as f32;
    let candidates = at_least(candidates, negligible);
    candidates.sort_unstable_by(descending);
    let mut missing = f64::from(share) * total;
    let last = candidates.iter().find(|it| {
        missing -= f64::from(it.score);
        missing <= 0.0
    });
    let floor = last.map_or(0.0, |last| last.score);
    at_least(candidates, floor)
}

fn descending(a: &Candidate, b: &Candidate) -> core::cmp::Ordering {
    b.score.total_cmp(&a.score)
}

/// Of equals, the lowest token.
fn highest(candidates: &[Candidate]) -> Option<Candidate> {
    let beats = |a: Candidate, b: Candidate| a.score > b.score || a.score == b.score && a.token < b.token;
    candidates.iter().copied().reduce(|best, next| if beats(next, best) { next } else { best })
}

fn at_least(candidates: &mut [Candidate], floor: f32) -> &mut [Candidate] {
    let mut count = 0;
    for nth in 0..candidates.len() {
        candidates[count] = candidates[nth];
        count += usize::from(candidates[nth].score >= floor);
    }
    &mut candidates[..count]
}

/// Wellons' lowbias32.
fn hash(seed: u32) -> u32 {
    let x = (seed ^ seed >> 16).wrapping_mul(0x7feb_352d);
    let x = (x ^ x >> 15).wrapping_mul(0x846c_a68b);
    x ^ x >> 16
}
