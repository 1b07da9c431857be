//! Packs temporaries into arenas, so that those never alive together share bytes.

use std::ops::Range;

/// Every value starts on a multiple of this: the largest offset alignment that a WebGPU device may ask for.
pub const ALIGNMENT: u64 = 256;

/// A result this large goes to another arena than its sources where it can. They are then bound read-only, which
/// lets a GPU load them ahead of its stores.
const MIN_BYTES_KEPT_APART: u64 = 4 << 20;

/// A temporary that is written by step `first` and last touched by step `last`.
#[derive(Clone, Debug)]
pub struct Lifetime {
    pub bytes: u64,
    pub first: usize,
    pub last: usize,
    /// An earlier temporary of the same size, last read by step `first`, which this one may overwrite as it goes.
    pub replaces: Option<usize>,
    /// Earlier temporaries that step `first` reads.
    pub sources: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spot {
    pub arena: usize,
    pub offset: u64,
}

/// Gives out the first gap that fits.
pub struct Arena {
    /// In order, and never touching.
    gaps: Vec<Range<u64>>,
    high_water: u64,
}

impl Arena {
    pub fn new(capacity: u64) -> Self {
        Self { gaps: Vec::from_iter(Some(0..capacity)), high_water: 0 }
    }

    /// The end of the furthest bytes ever taken.
    pub fn high_water(&self) -> u64 {
        self.high_water
    }

    pub fn take(&mut self, bytes: u64) -> Option<u64> {
        let gap = self.gaps.iter_mut().find(|gap| gap.end - gap.start >= bytes)?;
        gap.start += bytes;
        let end = gap.start;
        self.gaps.retain(|gap| !gap.is_empty());
        self.high_water = self.high_water.max(end);
        Some(end - bytes)
    }

    pub fn release(&mut self, mut range: Range<u64>) {
        let first = self.gaps.partition_point(|gap| gap.end < range.start);
        while let Some(gap) = self.gaps.get(first).filter(|gap| gap.start <= range.end) {
            range = range.start.min(gap.start)..range.end.max(gap.end);
            self.gaps.remove(first);
        }
        self.gaps.insert(first, range);
    }
}

/// The size of a tensor's memory: a multiple of the alignment, and never empty, since an empty binding is invalid.
pub fn padded(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of(ALIGNMENT)
}

/// Gives each lifetime, in order of `first`, a spot; and each arena a size of at most `capacity`.
pub fn pack(lifetimes: &[Lifetime], capacity: u64) -> (Vec<Spot>, Vec<u64>) {
    let mut arenas: Vec<Arena> = Vec::new();
    let mut spots: Vec<Spot> = Vec::with_capacity(lifetimes.len());
    let mut replaced = vec![false; lifetimes.len()];
    let step_count = lifetimes.last().map_or(0, |lifetime| lifetime.first);
    let mut ending: Vec<Vec<usize>> = vec![Vec::new(); step_count];
    let mut step = 0;

    for (index, lifetime) in lifetimes.iter().enumerate() {
        for &dead in ending[step..lifetime.first].iter().flatten().filter(|&&dead| !replaced[dead]) {
            let Spot { arena, offset } = spots[dead];
            arenas[arena].release(offset..offset + padded(lifetimes[dead].bytes));
        }
        step = lifetime.first;
        if let Some(ending) = ending.get_mut(lifetime.last) {
            ending.push(index);
        }

        let bytes = padded(lifetime.bytes);
        let inherited = lifetime.replaces.map(|old| {
            replaced[old] = true;
            spots[old]
        });
        let holds_source = |arena: usize| lifetime.sources.iter().any(|&source| spots[source].arena == arena);
        let keeps_apart = bytes >= MIN_BYTES_KEPT_APART && !(0..2).all(holds_source);
        let free = || {
            let mut allowed = arenas.iter_mut().enumerate().filter(|&(arena, _)| !(keeps_apart && holds_source(arena)));
            allowed.find_map(|(arena, it)| Some(Spot { arena, offset: it.take(bytes)? }))
        };
        let found = inherited.or_else(free);
        spots.push(found.unwrap_or_else(|| {
            let mut arena = Arena::new(capacity.max(bytes));
            arena.take(bytes);
            arenas.push(arena);
            Spot { arena: arenas.len() - 1, offset: 0 }
        }));
    }
    (spots, arenas.iter().map(Arena::high_water).collect())
}
