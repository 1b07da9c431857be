//! Threefry-2x32-20, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".

use core::f32::consts::TAU;

use super::{Kernel, TILE, Task, piece};
use crate::View;

const TURNS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
const KEY_PARITY: u32 = 0x1bd1_1bda;

/// An item is a tile of the result.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Random {
    /// A seed of two words, and the count of earlier draws.
    pub key: View,
    /// `[len]`: words, or floats from the normal distribution.
    pub out: View,
    pub len: usize,
    pub draw: u32,
}

impl Kernel for Random {
    fn items(&self) -> usize {
        self.len.div_ceil(TILE)
    }

    fn run(&self, task: &mut Task) {
        let [key, out] = [&self.key, &self.out].map(|view| view.open(task.memory));
        let [low, high, earlier] = [0, 1, 2].map(|word| key.get::<i64>(word) as u32);
        for tile in task.items.clone().map(|item| piece(item, TILE, self.len)) {
            let pairs: [_; TILE / 2] = core::array::from_fn(|pair| {
                threefry([low, high], [(tile.start / 2 + pair) as u32, earlier.wrapping_add(self.draw)])
            });
            match self.out.format.is_whole() {
                true => out.write(tile.start, &pairs.map(|pair| pair.map(i64::from)).as_flattened()[..tile.len()]),
                false => out.write(tile.start, &pairs.map(box_muller).as_flattened()[..tile.len()]),
            }
        }
    }
}

#[inline(always)]
fn threefry([low, high]: [u32; 2], counter: [u32; 2]) -> [u32; 2] {
    let key = [low, high, KEY_PARITY ^ low ^ high];
    let [mut x, mut y] = [counter[0].wrapping_add(low), counter[1].wrapping_add(high)];
    for group in 0..5 {
        for turn in TURNS[group % 2] {
            x = x.wrapping_add(y);
            y = y.rotate_left(turn) ^ x;
        }
        x = x.wrapping_add(key[(group + 1) % 3]);
        y = y.wrapping_add(key[(group + 2) % 3]).wrapping_add(group as u32 + 1);
    }
    [x, y]
}

fn box_muller([first, second]: [u32; 2]) -> [f32; 2] {
    let radius = libm::sqrtf(-2.0 * libm::logf(((first >> 8) + 1) as f32 / (1 << 24) as f32));
    let (sine, cosine) = libm::sincosf(second as i32 as f32 * (TAU / (1u64 << 32) as f32));
    [radius * cosine, radius * sine]
}

#[test]
fn it_gives_the_known_answers_of_random123() {
    assert_eq!(threefry([0; 2], [0; 2]), [0x6b20_0159, 0x99ba_4efe]);
    assert_eq!(threefry([0x1319_8a2e, 0x0370_7344], [0x243f_6a88, 0x85a3_08d3]), [0xc492_3a9c, 0x483d_f7a0]);
}
