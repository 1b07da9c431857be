//! The two types that kernels compute in, whatever the type in memory.

use bytemuck::Pod;

use crate::Format;

/// `f32` for floats and blocks, and `i64` for integers, whose surplus bits a store drops.
pub(crate) trait Lane: Pod + Default + PartialOrd {
    /// The lowest and the highest value of a format that is computed in this lane.
    fn extremes(format: Format) -> [Self; 2];

    fn from_f32(value: f32) -> Self;
    fn from_i64(value: i64) -> Self;
    fn to_f32(self) -> f32;
    fn to_i64(self) -> i64;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;

    /// An integer in the order of the values, with NaN above infinity and the two zeros equal.
    fn key(self) -> i64;

    /// NaN wins.
    #[inline(always)]
    fn larger(self, other: Self) -> Self {
        if self > other || self.to_f32().is_nan() { self } else { other }
    }

    /// NaN wins.
    #[inline(always)]
    fn smaller(self, other: Self) -> Self {
        if self < other || self.to_f32().is_nan() { self } else { other }
    }
}

macro_rules! conversions {
    ($lane:ty) => {
        #[inline(always)]
        fn from_f32(value: f32) -> Self {
            value as $lane
        }

        #[inline(always)]
        fn from_i64(value: i64) -> Self {
            value as $lane
        }

        #[inline(always)]
        fn to_f32(self) -> f32 {
            self as f32
        }

        #[inline(always)]
        fn to_i64(self) -> i64 {
            self as i64
        }
    };
}

impl Lane for f32 {
    fn extremes(_: Format) -> [Self; 2] {
        [Self::NEG_INFINITY, Self::INFINITY]
    }

    conversions!(f32);

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }

    #[inline(always)]
    fn key(self) -> i64 {
        let magnitude = i64::from(self.abs().to_bits());
        match self {
            _ if self.is_nan() => i64::MAX,
            _ if self < 0.0 => -magnitude,
            _ => magnitude,
        }
    }
}

impl Lane for i64 {
    fn extremes(format: Format) -> [Self; 2] {
        match format {
            Format::Bool => [0, 1],
            Format::U8 => [0, u8::MAX.into()],
            Format::I8 => [i8::MIN.into(), i8::MAX.into()],
            Format::U32 => [0, u32::MAX.into()],
            Format::I32 => [i32::MIN.into(), i32::MAX.into()],
            _ => [Self::MIN, Self::MAX],
        }
    }

    conversions!(i64);

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self.wrapping_mul(other)
    }

    #[inline(always)]
    fn key(self) -> i64 {
        self
    }
}

/// Calls a method that is generic over its lane, with the lane of a view's format.
macro_rules! in_lane_of {
    ($view:expr, $kernel:ident.$method:ident($($argument:expr),*)) => {
        if $view.format.is_whole() {
            $kernel.$method::<i64>($($argument),*)
        } else {
            $kernel.$method::<f32>($($argument),*)
        }
    };
}
pub(crate) use in_lane_of;
