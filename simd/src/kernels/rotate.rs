//! Rotary position encoding.

use core::f64::consts::TAU;

use super::{Kernel, Task};
use crate::memory::Workspace;
use crate::{Slot, View};

/// An item is a row.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Rotate {
    /// `[rows, width]`, as is `out`.
    pub x: View,
    /// `[rows]`.
    pub positions: View,
    /// A table of `f64`: radians a position, for each pair.
    pub frequencies: Slot,
    pub out: View,
    pub rows: usize,
    pub width: usize,
    /// Whether pairs are adjacent columns, rather than one from each half of those that rotate.
    pub interleaved: bool,
    pub magnitude: f32,
}

impl Kernel for Rotate {
    fn items(&self) -> usize {
        self.rows
    }

    fn workspace_words(&self) -> usize {
        2 * Workspace::words::<f32>(self.width)
    }

    fn run(&self, task: &mut Task) {
        let [x, positions, out] = [&self.x, &self.positions, &self.out].map(|view| view.open(task.memory));
        let frequencies = task.memory.table::<f64>(self.frequencies);
        let (line, waves) =
            (task.workspace.take::<f32>(self.width), task.workspace.take::<[f32; 2]>(frequencies.len()));
        let mut last_position = None;
        for row in task.items.clone() {
            let position = positions.get::<i64>(row);
            if last_position.replace(position) != Some(position) {
                for (wave, frequency) in waves.iter_mut().zip(frequencies) {
                    // Whole turns go while the angle is still an `f64`, so that a late position loses no digits.
                    let turns = position as f64 * frequency / TAU;
                    let (sine, cosine) = libm::sincosf(((turns - libm::rint(turns)) * TAU) as f32);
                    *wave = [sine * self.magnitude, cosine * self.magnitude];
                }
            }
            x.read(row * self.width, line);
            for (pair, [sine, cosine]) in waves.iter().enumerate() {
                let (a, b) = if self.interleaved { (2 * pair, 2 * pair + 1) } else { (pair, pair + waves.len()) };
                (line[a], line[b]) = (line[a] * cosine - line[b] * sine, line[b] * cosine + line[a] * sine);
            }
            out.write(row * self.width, line);
        }
    }
}
