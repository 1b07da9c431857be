//! Kernels that scale each row by something summed over it.

use super::{Kernel, Task};
use crate::lane::Lane;
use crate::memory::Workspace;
use crate::{View, math};

/// An item is a row. Every view is `[rows, width]`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Normalize {
    pub x: View,
    /// Optional.
    pub weight: View,
    /// Optional.
    pub bias: View,
    pub out: View,
    pub rows: usize,
    pub width: usize,
    /// Whether the mean is subtracted first.
    pub is_centred: bool,
    /// Whether to divide by `max(sqrt(sum(x²)), eps)`, rather than by `sqrt(mean(x²) + eps)`.
    pub by_length: bool,
    pub eps: f32,
}

impl Kernel for Normalize {
    fn items(&self) -> usize {
        self.rows
    }

    fn workspace_words(&self) -> usize {
        2 * Workspace::words::<f32>(self.width)
    }

    fn run(&self, task: &mut Task) {
        let [x, out] = [&self.x, &self.out].map(|view| view.open(task.memory));
        let [weight, bias] = [&self.weight, &self.bias].map(|view| view.open_if_present(task.memory));
        let [line, spare] = [(); 2].map(|()| task.workspace.take::<f32>(self.width));
        for first in task.items.clone().map(|row| row * self.width) {
            x.read(first, line);
            if self.is_centred {
                // Measured from the first value, so that a large common offset costs no digits.
                let pivot = line[0];
                line.iter_mut().for_each(|it| *it -= pivot);
                let mean = math::sum(line) / self.width as f32;
                line.iter_mut().for_each(|it| *it -= mean);
            }
            let squares = math::dot(line, line);
            let scale = match self.by_length {
                true => libm::sqrtf(squares).larger(self.eps).recip(),
                false => libm::sqrtf(squares / self.width as f32 + self.eps).recip(),
            };
            line.iter_mut().for_each(|it| *it *= scale);
            if let Some(weight) = weight {
                line.iter_mut().zip(weight.floats(first, spare)).for_each(|(it, weight)| *it *= weight);
            }
            if let Some(bias) = bias {
                math::add_scaled(line, 1.0, bias.floats(first, spare));
            }
            out.write(first, line);
        }
    }
}

/// An item is a row.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Softmax {
    /// `[rows, width]`, as is `out`.
    pub x: View,
    pub out: View,
    pub rows: usize,
    pub width: usize,
    pub log: bool,
}

impl Kernel for Softmax {
    fn items(&self) -> usize {
        self.rows
    }

    fn workspace_words(&self) -> usize {
        Workspace::words::<f32>(self.width)
    }

    fn run(&self, task: &mut Task) {
        let [x, out] = [&self.x, &self.out].map(|view| view.open(task.memory));
        let line = task.workspace.take::<f32>(self.width);
        for first in task.items.clone().map(|row| row * self.width) {
            x.read(first, line);
            // No peak is `-inf` and no total is 0, so a row that is all `-inf` needs no case of its own.
            let peak = math::fold(line, f32::MIN, f32::larger);
            math::apply(line, |x| math::exp(x - peak));
            let total = math::sum(line).larger(1.0);
            if self.log {
                let log_total = libm::logf(total);
                x.read(first, line);
                line.iter_mut().for_each(|it| *it = *it - peak - log_total);
            } else {
                line.iter_mut().for_each(|it| *it *= total.recip());
            }
            out.write(first, line);
        }
    }
}
