//! What a model remembers of its sequences. Each layer declares its kind of state, and a session holds the tensors.
//!
//! | Kind | Holds | Goes back to a prefix |
//! |---|---|---|
//! | KV cache | Every token's keys and values | Always: later rows are not read |
//! | KV ring, convolution | The latest rows, in a [`Ring`] | While the rows before the prefix's end are still there |
//! | Recurrent | One state, and checkpoints of it | To the latest checkpoint within the prefix |
//! | Cross-attention | Keys and values of a source | Always: tokens do not change them |
//!
//! Only a KV cache or ring can hold several sequences. Steps that were in flight past a stop count as tokens like any other, so going back undoes them too.

mod carried;
mod kv_cache;
mod pass;
mod ring;

pub use carried::{ConvolutionInputs, CrossAttentionCache, RecurrentState};
pub use kv_cache::KvCache;
pub use pass::{Pass, Place, View};

use std::rc::Rc;

use self::ring::Ring;
use crate::error::{Result, ensure};
use crate::{DType, Runtime, Tensor};

/// The most tokens that go through a model at once.
pub const LARGEST_CHUNK: usize = 512;
/// Two for each of the last two prompts, so that a chat's latest turn can be both continued and edited.
const CHECKPOINTS: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum StateKind {
    /// Keys and values of the whole context, or if there is a ring, of a sliding window.
    Kv {
        heads: usize,
        head_size: usize,
        dtype: DType,
        window: Option<usize>,
        ring: Option<Ring>,
    },
    Convolution {
        width: usize,
        ring: Ring,
    },
    Recurrent {
        shape: Vec<usize>,
    },
    CrossAttention {
        shape: [usize; 4],
    },
}

impl StateKind {
    /// How many tensors it has, and their shape and type. One more row than the tokens need takes the writes of padding.
    fn tensors(&self, &StateLayout { context, sequences, .. }: &StateLayout) -> (usize, Vec<usize>, DType) {
        match *self {
            Self::Kv { heads, head_size, dtype, ring, .. } => {
                (2, vec![1, heads, sequences * (ring.map_or(context, Ring::rows) + 1), head_size], dtype)
            }
            // The last row stays zeros, and stands for those before the first token.
            Self::Convolution { width, ring } => (1, vec![ring.rows() + 2, width], DType::F32),
            Self::Recurrent { ref shape } => (1 + CHECKPOINTS, shape.clone(), DType::F32),
            Self::CrossAttention { shape } => (2, shape.to_vec(), DType::F16),
        }
    }

    fn ring(&self) -> Option<Ring> {
        match *self {
            Self::Kv { ring, .. } => ring,
            Self::Convolution { ring, .. } => Some(ring),
            Self::Recurrent { .. } | Self::CrossAttention { .. } => None,
        }
    }
}

/// The state that a model's layers have declared.
pub struct StateLayout {
    pub context: usize,
    /// How many lie side by side in each tensor.
    pub sequences: usize,
    pub kinds: Vec<StateKind>,
}

impl StateLayout {
    pub fn bytes(&self) -> u64 {
        let all = self.kinds.iter().map(|kind| kind.tensors(self));
        all.map(|(count, shape, dtype)| count as u64 * tensor_bytes(&shape, dtype)).sum()
    }
}

pub fn tensor_bytes(shape: &[usize], dtype: DType) -> u64 {
    let (width, outer) = shape.split_last().unwrap_or((&1, &[]));
    outer.iter().fold(dtype.file_row_bytes(*width), |bytes, &size| bytes * size as u64)
}

/// How far one sequence has come.
#[derive(Clone, Copy, Default)]
struct Progress {
    /// How many tokens it has taken in.
    length: usize,
    /// The greatest `length` since it was last empty, which tells what the rings have overwritten.
    furthest: usize,
    /// The `length` at each checkpoint; 0 for one that is free.
    checkpoints: [usize; CHECKPOINTS],
}

pub struct State {
    layout: Rc<StateLayout>,
    /// For each of the layout's kinds.
    tensors: Vec<Vec<Tensor>>,
    /// One for each head size of a quantised cache; see [`kv_cache::hadamard`].
    rotations: Vec<Tensor>,
    /// For each sequence.
    progress: Vec<Progress>,
}

impl State {
    /// Takes no memory until it is used.
    pub fn new(runtime: &Runtime, layout: Rc<StateLayout>) -> Result<Self> {
        let (mut tensors, mut rotations) = (Vec::new(), Vec::<Tensor>::new());
        for kind in &layout.kinds {
            let (count, shape, dtype) = kind.tensors(&layout);
            let (bytes, limit) = (tensor_bytes(&shape, dtype), runtime.info().capabilities.max_binding_bytes);
            ensure!(
                layout.sequences == 1 || matches!(kind, StateKind::Kv { .. }),
                Unsupported,
                "parallel needs a model whose layers keep only keys and values, and this one is a hybrid"
            );
            ensure!(
                layout.sequences == 1 || bytes <= limit,
                Unsupported,
                "parallel needs a KV cache whose layers each fit this device's binding limit of {limit} bytes, and one takes \
                 {bytes}; lower parallel or contextLength"
            );
            tensors.push((0..count).map(|_| runtime.zeros(&shape, dtype)).collect::<Result<_>>()?);
            if let StateKind::Kv { head_size, .. } = *kind
                && dtype.is_quantized()
                && !rotations.iter().any(|rotation| rotation.shape()[0] == head_size)
            {
                rotations.push(kv_cache::hadamard(runtime, head_size)?);
            }
        }
        Ok(Self { progress: vec![Progress::default(); layout.sequences], layout, tensors, rotations })
    }

    pub fn tensors(&self) -> impl Iterator<Item = &Tensor> {
        self.tensors.iter().flatten()
    }

    pub fn length(&self, sequence: usize) -> usize {
        self.progress[sequence].length
    }

    pub fn is_recurrent(&self) -> bool {
        self.recurrent().next().is_some()
    }

    /// Notes that a pass over this many tokens was submitted.
    pub fn advance(&mut self, sequence: usize, tokens: usize) {
        let Progress { length, furthest, .. } = &mut self.progress[sequence];
        *length += tokens;
        *furthest = (*length).max(*furthest);
    }

    /// Lets recurrent layers come back to the present length. It takes the place of a checkpoint past the length
    /// `kept` if there is one, and else of the earliest.
    pub fn save_checkpoint(&mut self, sequence: usize, kept: usize) -> Result<()> {
        let Progress { length, checkpoints, .. } = self.progress[sequence];
        if length == 0 || checkpoints.contains(&length) {
            return Ok(());
        }
        let slot = (0..CHECKPOINTS).min_by_key(|&slot| (checkpoints[slot] <= kept, checkpoints[slot])).unwrap_or(0);
        for (live, saved) in self.recurrent() {
            saved[slot].copy_from(live)?;
        }
        self.progress[sequence].checkpoints[slot] = length;
        Ok(())
    }

    /// Goes back to at most `prefix` tokens: to as many as every kind can.
    pub fn rewind(&mut self, sequence: usize, prefix: usize) -> Result<()> {
        let Progress { length, furthest, checkpoints } = self.progress[sequence];
        if prefix >= length {
            return Ok(());
        }
        let latest_checkpoint = checkpoints.into_iter().filter(|&at| at <= prefix).max().unwrap_or(0);
        let target = if self.is_recurrent() { latest_checkpoint } else { prefix };
        let mut rings = self.layout.kinds.iter().filter_map(StateKind::ring);
        let target = if rings.all(|ring| ring.can_resume(target, furthest)) { target } else { 0 };

        let slot = checkpoints.iter().position(|&at| at == target && at > 0);
        for (live, saved) in self.recurrent() {
            match slot {
                Some(slot) => live.copy_from(&saved[slot])?,
                None => live.copy_from(0.0)?,
            };
        }
        let checkpoints = checkpoints.map(|at| if at <= target { at } else { 0 });
        self.progress[sequence] =
            Progress { length: target, furthest: if target == 0 { 0 } else { furthest }, checkpoints };
        Ok(())
    }

    /// Each recurrent state, with its checkpoints.
    fn recurrent(&self) -> impl Iterator<Item = (&Tensor, &[Tensor])> {
        let all = self.layout.kinds.iter().zip(&self.tensors);
        all.filter(|(kind, _)| matches!(kind, StateKind::Recurrent { .. })).filter_map(|(_, it)| it.split_first())
    }
}
