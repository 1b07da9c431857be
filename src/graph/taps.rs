//! Where a resampling reads, in whole numbers so that its places are exact.

use super::{Filter, Resampling};

/// The parameter of Keys' cubic filter as PyTorch sets it: Pillow's with antialiasing, and OpenCV's without.
const PILLOW_SHARPNESS: f32 = -0.5;
pub const OPENCV_SHARPNESS: f32 = -0.75;

/// Output `j` is centred on input `(j * step + origin) / unit - 1`.
pub struct Taps {
    pub step: u64,
    pub origin: u64,
    pub unit: u64,
    /// The taps on each side.
    pub reach: i32,
    /// What distances are multiplied by.
    pub narrowing: f32,
    pub sharpness: f32,
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

impl Resampling {
    /// For an axis of `size` that is resized to `len`.
    pub fn taps(self, size: usize, len: usize) -> Taps {
        let (from, to, options) = (size as u64, len as u64, self.options);
        let (from, to) = if options.align_corners { (from - 1, (to - 1).max(1)) } else { (from, to) };
        let common = greatest_common_divisor(from, to);
        let (step, unit) = (2 * from / common, 2 * to / common);
        let origin = if options.filter == Filter::Nearest || options.align_corners { unit } else { (step + unit) / 2 };
        let widening = if options.antialias { (from as f32 / to as f32).max(1.0) } else { 1.0 };
        let radius = match options.filter {
            Filter::Lanczos => 3.0,
            Filter::Cubic => 2.0,
            _ => 1.0,
        };
        let sharpness = if options.antialias { PILLOW_SHARPNESS } else { OPENCV_SHARPNESS };
        Taps { step, origin, unit, reach: (radius * widening).ceil() as i32, narrowing: widening.recip(), sharpness }
    }
}
