//! What `wide` lacks: fused multiply-adds in wasm, and shuffles. Also the inner loop of every product of matrices.

use core::array::from_fn;

use bytemuck::cast;
use wide::{f32x4, i32x4};

/// `a * b + c`, which a processor may round once or twice.
#[inline(always)]
pub fn madd(a: f32x4, b: f32x4, c: f32x4) -> f32x4 {
    #[cfg(target_feature = "relaxed-simd")]
    return cast(core::arch::wasm32::f32x4_relaxed_madd(cast(a), cast(b), cast(c)));
    #[cfg(not(target_feature = "relaxed-simd"))]
    a.mul_add(b, c)
}

/// Added to a float below 2^22, this rounds it to an integer, which is then the low bits of the sum.
pub const ROUNDER: f32 = (3 << 22) as f32;

/// Takes turns between two vectors, `run` lanes at a time.
#[inline(always)]
fn zip(a: i32x4, b: i32x4, run: usize) -> [i32x4; 2] {
    let both = [a.to_array(), b.to_array()];
    let lane = |at: usize| both[at / run % 2][at / (2 * run) * run + at % run];
    [i32x4::new([lane(0), lane(1), lane(2), lane(3)]), i32x4::new([lane(4), lane(5), lane(6), lane(7)])]
}

#[inline(always)]
pub fn transpose([a, b, c, d]: [i32x4; 4]) -> [i32x4; 4] {
    let (top, bottom) = (zip(a, b, 1), zip(c, d, 1));
    cast([zip(top[0], bottom[0], 2), zip(top[1], bottom[1], 2)])
}

/// The total of each of four vectors.
#[inline(always)]
pub fn totals([a, b, c, d]: [i32x4; 4]) -> i32x4 {
    let sum = |[low, high]: [i32x4; 2]| low + high;
    sum(zip(sum(zip(a, b, 1)), sum(zip(c, d, 1)), 2))
}

/// The columns that a product computes at once: two vectors.
pub const LINE: usize = 8;
pub type Line<T> = [T; LINE];

/// Adds the product of some rows and a panel to their sums, which stay in registers meanwhile.
#[inline(always)]
pub fn accumulate<const ROWS: usize>(
    sums: [Line<f32>; ROWS],
    factor: impl Fn(usize, usize) -> f32,
    panel: &[Line<f32>],
) -> [Line<f32>; ROWS] {
    let mut held: [[f32x4; 2]; ROWS] = from_fn(|row| cast(sums[row]));
    for (at, &line) in panel.iter().enumerate() {
        let line: [f32x4; 2] = cast(line);
        for (row, held) in held.iter_mut().enumerate() {
            let factor = f32x4::splat(factor(row, at));
            *held = [madd(factor, line[0], held[0]), madd(factor, line[1], held[1])];
        }
    }
    from_fn(|row| cast(held[row]))
}
