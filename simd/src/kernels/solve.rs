//! Triangular systems, by substitution.

use super::{Kernel, Task};
use crate::memory::Workspace;
use crate::{View, math};

/// An item is a column of the result.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Solve {
    /// `[batches, size, size]`.
    pub a: View,
    /// `[batches, columns, size]`, as is `out`.
    pub b: View,
    pub out: View,
    pub batches: usize,
    pub size: usize,
    pub columns: usize,
    pub upper: bool,
    pub unit_diagonal: bool,
}

impl Kernel for Solve {
    fn items(&self) -> usize {
        self.batches * self.columns
    }

    fn workspace_words(&self) -> usize {
        2 * Workspace::words::<f32>(self.size)
    }

    fn run(&self, task: &mut Task) {
        let ([a, b, out], size) = ([&self.a, &self.b, &self.out].map(|view| view.open(task.memory)), self.size);
        let [unknowns, spare] = [(); 2].map(|()| task.workspace.take::<f32>(size));
        for item in task.items.clone() {
            b.read(item * size, unknowns);
            for step in 0..size {
                let (row, solved) = if self.upper { (size - 1 - step, size - step..size) } else { (step, 0..step) };
                let first = (item / self.columns * size + row) * size;
                let factors = a.floats(first + solved.start, &mut spare[..step]);
                let rest = unknowns[row] - math::dot(factors, &unknowns[solved]);
                unknowns[row] = if self.unit_diagonal { rest } else { rest / a.get::<f32>(first + row) };
            }
            out.write(item * size, unknowns);
        }
    }
}
