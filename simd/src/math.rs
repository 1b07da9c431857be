//! Functions of four floats at a time, and folds of slices.

use bytemuck::cast;
use wide::{CmpGt, CmpLt, f32x4, i32x4};

use crate::vector::{ROUNDER, madd};

#[inline(always)]
fn polynomial<const TERMS: usize>(x: f32x4, highest_first: [f32; TERMS]) -> f32x4 {
    highest_first[1..].iter().fold(f32x4::splat(highest_first[0]), |sum, &term| madd(sum, x, term.into()))
}

/// `e^x` as `2^n e^r`, with a Taylor series for `|r| <= ln(2) / 2`. `wide`'s own gives 0 where it should overflow.
#[inline(always)]
pub fn exp(x: f32x4) -> f32x4 {
    /// ln(2) in two parts, the first short enough that its product with `n` is exact.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    /// Past these the result is 0 or infinite.
    const RANGE: [f32; 2] = [-104.0, 89.0];
    let is_zero = x.cmp_lt(f32x4::splat(RANGE[0]));
    let bounded = x.cmp_gt(f32x4::splat(RANGE[1])).blend(RANGE[1].into(), x & !is_zero);
    let rounded = madd(bounded, core::f32::consts::LOG2_E.into(), ROUNDER.into());
    let r = madd(rounded - ROUNDER, (-LN_2[1]).into(), madd(rounded - ROUNDER, (-LN_2[0]).into(), bounded));
    let n = cast::<f32x4, i32x4>(rounded) - ROUNDER.to_bits() as i32;
    let series = polynomial(r, [1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
    // In two factors, since `2^n` itself may be out of range.
    let power_of_two = |n: i32x4| cast::<i32x4, f32x4>((n + 127) << 23);
    (series * power_of_two(n >> 1) * power_of_two(n - (n >> 1))) & !is_zero
}

#[inline(always)]
pub fn sigmoid(x: f32x4) -> f32x4 {
    let small = exp(-x.abs());
    x.cmp_lt(f32x4::ZERO).blend(small, f32x4::ONE) / (small + 1.0)
}

/// With `erfc` by Abramowitz and Stegun 7.1.26, which is within 1.5e-7.
#[inline(always)]
pub fn gelu(x: f32x4) -> f32x4 {
    let z = x.abs() * core::f32::consts::FRAC_1_SQRT_2;
    let t = f32x4::ONE / (z * 0.327_591_1 + 1.0);
    let series = t * polynomial(t, [1.061_405_4, -1.453_152, 1.421_413_8, -0.284_496_72, 0.254_829_6]);
    let tail = series * exp(-z * z) * 0.5;
    x * x.cmp_lt(f32x4::ZERO).blend(tail, f32x4::ONE - tail)
}

/// `(1 + tanh(y)) / 2` is `sigmoid(2 y)`; the constants are those of Hendrycks and Gimpel, with `2 sqrt(2 / pi)`.
#[inline(always)]
pub fn gelu_tanh(x: f32x4) -> f32x4 {
    x * sigmoid(x * 1.595_769_2 * (x * x * 0.044_715 + 1.0))
}

/// Replaces each value.
#[inline(always)]
pub fn apply(values: &mut [f32], function: impl Fn(f32x4) -> f32x4) {
    let (fours, rest) = values.as_chunks_mut();
    fours.iter_mut().for_each(|four| *four = function(f32x4::new(*four)).to_array());
    if !rest.is_empty() {
        let last = f32x4::new(core::array::from_fn(|lane| rest.get(lane).copied().unwrap_or_default()));
        rest.copy_from_slice(&function(last).to_array()[..rest.len()]);
    }
}

/// Longer slices are summed by halves, so that rounding errors grow only with the logarithm of the length.
const MAX_SERIAL_SUM: usize = 4096;

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    widening_dot(a, b, |floats| floats)
}

/// A dot product with stored values, which `widen` turns into floats while they are in registers.
pub fn widening_dot<S: Copy>(a: &[f32], b: &[S], widen: impl Copy + Fn([S; 8]) -> [f32; 8]) -> f32 {
    if a.len() > MAX_SERIAL_SUM {
        let half = (a.len() / 2).next_multiple_of(16);
        return widening_dot(&a[..half], &b[..half], widen) + widening_dot(&a[half..], &b[half..], widen);
    }
    let ((a_groups, a_rest), (b_groups, b_rest)) = (a.as_chunks::<16>(), b[..a.len()].as_chunks::<16>());
    let mut sums = [f32x4::ZERO; 4];
    for (&a, b) in a_groups.iter().zip(b_groups) {
        let b = b.as_chunks().0;
        let (a, b): ([f32x4; 4], [f32x4; 4]) = (cast(a), cast([widen(b[0]), widen(b[1])]));
        sums = core::array::from_fn(|nth| madd(a[nth], b[nth], sums[nth]));
    }
    let total = ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_add();
    a_rest.iter().zip(b_rest).fold(total, |total, (a, &b)| total + a * widen([b; 8])[0])
}

pub fn sum(values: &[f32]) -> f32 {
    if values.len() > MAX_SERIAL_SUM {
        let (front, back) = values.split_at(values.len() / 2);
        return sum(front) + sum(back);
    }
    fold(values, 0.0, |a, b| a + b)
}

/// Folds in independent lanes, which become SIMD. The order of the values must not matter.
#[inline(always)]
pub fn fold<T: Copy>(values: &[T], identity: T, combine: impl Fn(T, T) -> T) -> T {
    let (groups, rest) = values.as_chunks::<8>();
    let mut lanes = [identity; 8];
    for group in groups {
        lanes = core::array::from_fn(|lane| combine(lanes[lane], group[lane]));
    }
    lanes.iter().chain(rest).fold(identity, |total, &value| combine(total, value))
}

/// `sums += factor * values`.
#[inline(always)]
pub fn add_scaled(sums: &mut [f32], factor: f32, values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}
