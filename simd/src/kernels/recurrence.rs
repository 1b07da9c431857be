//! Layers that carry a matrix of state from token to token.

use super::{Kernel, Task};
use crate::memory::Workspace;
use crate::{View, math};

/// An item is one head of one sequence. For each token a row of state decays, gains a multiple of the key, and is read
/// out along the query.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Recurrence {
    /// `[sequences, tokens, heads, rows]`.
    pub x: View,
    /// `[sequences, tokens, key_heads, width]`, as is `query`.
    pub key: View,
    pub query: View,
    /// `[sequences, heads, rows, width]`.
    pub state: View,
    /// `[sequences, tokens, heads, width]`.
    pub decay: View,
    /// `[sequences, tokens, heads]`.
    pub rate: View,
    /// Like `key`, or both absent. A row also gains `update` times what `probe` read from it before it decayed.
    pub probe: View,
    pub update: View,
    /// The outputs in the shape of `x`, and then the last state.
    pub out: View,
    pub sequences: usize,
    pub tokens: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub rows: usize,
    pub width: usize,
    /// Whether the gain is the error of the row's own prediction, rather than the input.
    pub delta: bool,
    pub scale: f32,
}

impl Kernel for Recurrence {
    fn items(&self) -> usize {
        self.sequences * self.heads
    }

    fn workspace_words(&self) -> usize {
        self.arrays().map(Workspace::words::<f32>).iter().sum()
    }

    fn run(&self, task: &mut Task) {
        let [x, keys, queries, initial, decays, rates, out] =
            [&self.x, &self.key, &self.query, &self.state, &self.decay, &self.rate, &self.out]
                .map(|view| view.open(task.memory));
        let low_rank = self.probe.open_if_present(task.memory).zip(self.update.open_if_present(task.memory));
        let [state, line, key, query, decay, probe, update] = self.arrays().map(|len| task.workspace.take::<f32>(len));
        for item in task.items.clone() {
            let (sequence, head) = (item / self.heads, item % self.heads);
            initial.read(item * state.len(), state);
            for token in sequence * self.tokens..(sequence + 1) * self.tokens {
                let (own, shared) =
                    (token * self.heads + head, token * self.key_heads + head / (self.heads / self.key_heads));
                x.read(own * self.rows, line);
                keys.read(shared * self.width, key);
                queries.read(shared * self.width, query);
                decays.read(own * self.width, decay);
                if let Some((probes, updates)) = low_rank {
                    probes.read(shared * self.width, probe);
                    updates.read(shared * self.width, update);
                }
                let rate = rates.get::<f32>(own);
                for (nth, value) in line.iter_mut().enumerate() {
                    let row = &mut state[nth * self.width..][..self.width];
                    let probed = low_rank.map(|_| math::dot(row, probe));
                    row.iter_mut().zip(&*decay).for_each(|(it, decay)| *it *= decay);
                    let predicted = if self.delta { math::dot(row, key) } else { 0.0 };
                    math::add_scaled(row, (*value - predicted) * rate, key);
                    if let Some(probed) = probed {
                        math::add_scaled(row, probed, update);
                    }
                    *value = math::dot(row, query) * self.scale;
                }
                out.write(own * self.rows, line);
            }
            out.write(self.items() * self.tokens * self.rows + item * state.len(), state);
        }
    }
}

impl Recurrence {
    /// The lengths of a head's state, and of a token's input, key, query, decay, probe and update.
    fn arrays(&self) -> [usize; 7] {
        [self.rows * self.width, self.rows, self.width, self.width, self.width, self.width, self.width]
    }
}
