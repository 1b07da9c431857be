//! One-sided Jacobi: rotates pairs of rows until all are orthogonal.

use super::{Kernel, Task};
use crate::memory::Workspace;
use crate::{View, math};

/// Far more than a matrix needs. It ends the work where rounding alone keeps some pair skew.
const MAX_SWEEPS: usize = 30;
/// The cosine below which two rows count as orthogonal, and the product below which they count as zero.
const LEAST_COSINE: f32 = f32::EPSILON;
const LEAST_PRODUCT: f32 = 1e-18;

/// An item is a matrix.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Orthogonalize {
    /// `[batches, count, len]`.
    pub x: View,
    /// `[batches, count, count]`: the product of the rotations.
    pub out: View,
    pub batches: usize,
    pub count: usize,
    pub len: usize,
}

impl Kernel for Orthogonalize {
    fn items(&self) -> usize {
        self.batches
    }

    fn workspace_words(&self) -> usize {
        Workspace::words::<f32>(self.count * (self.len + self.count))
    }

    fn run(&self, task: &mut Task) {
        let ([x, out], width) = ([&self.x, &self.out].map(|view| view.open(task.memory)), self.len + self.count);
        // The rotations are gathered in an identity that stands beside the matrix.
        let both = task.workspace.take::<f32>(self.count * width);
        for first in task.items.clone().map(|item| item * self.count) {
            both.fill(0.0);
            for (index, row) in both.chunks_exact_mut(width).enumerate() {
                x.read((first + index) * self.len, &mut row[..self.len]);
                row[self.len + index] = 1.0;
            }
            for _ in 0..MAX_SWEEPS {
                if !self.sweep(both, width) {
                    break;
                }
            }
            for (index, row) in both.chunks_exact(width).enumerate() {
                out.write((first + index) * self.count, &row[self.len..]);
            }
        }
    }
}

impl Orthogonalize {
    /// Tells whether any pair was rotated.
    fn sweep(&self, mut rows: &mut [f32], width: usize) -> bool {
        let mut has_rotated = false;
        while let Some((first, later)) = rows.split_at_mut_checked(width) {
            later.chunks_exact_mut(width).for_each(|second| has_rotated |= self.rotate(first, second));
            rows = later;
        }
        has_rotated
    }

    fn rotate(&self, first: &mut [f32], second: &mut [f32]) -> bool {
        let (a, b) = (&first[..self.len], &second[..self.len]);
        let [aa, bb, ab] = [math::dot(a, a), math::dot(b, b), math::dot(a, b)];
        let is_skew = ab.abs() > (LEAST_COSINE * libm::sqrtf(aa) * libm::sqrtf(bb)).max(LEAST_PRODUCT);
        if is_skew {
            let gap = (bb - aa) / 2.0;
            let tangent = ab / (gap + libm::hypotf(gap, ab).copysign(gap));
            let secant = libm::hypotf(1.0, tangent);
            // Through the half angle, a small rotation keeps its digits and does not change lengths.
            let (sine, half_tangent) = (tangent / secant, tangent / (1.0 + secant));
            for (a, b) in first.iter_mut().zip(second) {
                (*a, *b) = (*a - sine * (*b + half_tangent * *a), *b + sine * (*a - half_tangent * *b));
            }
        }
        is_skew
    }
}
