//! Makes any overlap among a dispatch's operands legal, so that no kernel has to.
//!
//! WebGPU refuses a buffer that is both read-only and writable in one dispatch, even in disjoint ranges; writable
//! ranges that overlap; offsets that are not aligned; and empty ranges.

use std::ops::Range;

use super::{Binding, Place};
use crate::backend::memory::ALIGNMENT;

/// Shaders may see a binding as an array of four-word vectors.
const VECTOR_BYTES: u64 = 16;

/// The bytes that a dispatch touches in one tensor.
#[derive(Clone, Debug)]
pub struct Access {
    pub place: Place,
    pub bytes: Range<u64>,
    pub writes: bool,
}

/// Legal bindings that cover the accesses, and the index of each access's binding.
///
/// A buffer stays read-only unless the dispatch writes to it, and ranges merge only where they meet. No buffer is
/// larger than one binding may be, so a merge never passes that limit. Bindings come in the order of their first
/// access, whatever the offsets, so that equal kernels get equal shaders.
pub fn resolve(accesses: &[Access]) -> (Vec<Binding>, Vec<usize>) {
    let mut bindings: Vec<Binding> = Vec::new();
    let mut assigned: Vec<usize> = Vec::new();
    for access in accesses {
        let offset = access.bytes.start / ALIGNMENT * ALIGNMENT;
        let size = (access.bytes.end - offset).max(1).next_multiple_of(VECTOR_BYTES);
        let writable = accesses.iter().any(|other| other.place == access.place && other.writes);
        assigned.push(bindings.len());
        bindings.push(Binding { place: access.place, offset, size, writable, operands: 1 });

        let mut grown = bindings.len() - 1;
        while let Some(other) = (0..bindings.len()).find(|&it| it != grown && meet(&bindings[it], &bindings[grown])) {
            let (kept, dropped) = (grown.min(other), grown.max(other));
            let absorbed = bindings.remove(dropped);
            widen(&mut bindings[kept], &absorbed);
            for index in &mut assigned {
                *index = if *index == dropped { kept } else { *index - usize::from(*index > dropped) };
            }
            grown = kept;
        }
    }
    (bindings, assigned)
}

fn meet(a: &Binding, b: &Binding) -> bool {
    a.place == b.place && a.offset < b.offset + b.size && b.offset < a.offset + a.size
}

fn widen(binding: &mut Binding, other: &Binding) {
    let end = (binding.offset + binding.size).max(other.offset + other.size);
    binding.offset = binding.offset.min(other.offset);
    binding.size = end - binding.offset;
    binding.operands += other.operands;
}
