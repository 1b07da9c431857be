//! Stockham's FFT of lines whose length is a power of two.

use core::mem::swap;

use super::{Kernel, Task};
use crate::memory::Workspace;
use crate::{Slot, View};

type Complex = [f32; 2];

/// An item is a line.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Fourier {
    /// `[rows, len, 2]`.
    pub x: View,
    /// A table of `exp(-πi k / len)`.
    pub roots: Slot,
    /// Like `x`, with one more term if it is real.
    pub out: View,
    pub rows: usize,
    pub len: usize,
    /// Whether a line is `2 * len` real values, whose transform is untangled from that of their pairs.
    pub is_real: bool,
    pub is_inverse: bool,
}

impl Kernel for Fourier {
    fn items(&self) -> usize {
        self.rows
    }

    fn workspace_words(&self) -> usize {
        2 * Workspace::words::<Complex>(self.len + 1)
    }

    fn run(&self, task: &mut Task) {
        let ([x, out], len) = ([&self.x, &self.out].map(|view| view.open(task.memory)), self.len);
        let (roots, terms) = (task.memory.table::<Complex>(self.roots), len + usize::from(self.is_real));
        let [mut line, mut next] = [(); 2].map(|()| task.workspace.take::<Complex>(len + 1));
        for row in task.items.clone() {
            x.read(2 * row * len, line[..len].as_flattened_mut());
            for level in 0..len.ilog2() {
                pass(&line[..len], next, roots, len >> (level + 1));
                swap(&mut line, &mut next);
            }
            if self.is_real {
                for (k, term) in next.iter_mut().enumerate() {
                    let ([a, b], [c, d]) = (line[k % len], line[(len - k) % len]);
                    let [real, imaginary] = times([b + d, c - a], roots[k]);
                    *term = [0.5 * (a + c + real), 0.5 * (b - d + imaginary)];
                }
                swap(&mut line, &mut next);
            } else if self.is_inverse {
                line[1..len].reverse();
            }
            out.write(2 * row * terms, line[..terms].as_flattened());
        }
    }
}

#[inline(always)]
fn times([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a * c - b * d, a * d + b * c]
}

/// Joins `2 * count` interleaved transforms in pairs, into `count` that are twice as long.
fn pass(line: &[Complex], next: &mut [Complex], roots: &[Complex], count: usize) {
    let (low, high) = next[..line.len()].split_at_mut(line.len() / 2);
    let outputs = low.chunks_exact_mut(count).zip(high.chunks_exact_mut(count));
    for ((both, (low, high)), &root) in line.chunks_exact(2 * count).zip(outputs).zip(roots.iter().step_by(2 * count)) {
        for ((even, &odd), (low, high)) in both.iter().zip(&both[count..]).zip(low.iter_mut().zip(high)) {
            let odd = times(odd, root);
            (*low, *high) = ([even[0] + odd[0], even[1] + odd[1]], [even[0] - odd[0], even[1] - odd[1]]);
        }
    }
}
