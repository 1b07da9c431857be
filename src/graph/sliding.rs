//! A window that slides over the axes after `[batch, channels]`.

/// One number for each of those axes, of which there are one to three.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Geometry {
    /// Of the picture, without its padding.
    pub size: Vec<usize>,
    pub kernel: Vec<usize>,
    pub stride: Vec<usize>,
    pub padding: Vec<usize>,
    pub dilation: Vec<usize>,
    /// How many windows fit.
    pub places: Vec<usize>,
}

impl Geometry {
    /// The pixels from a window's first tap to its last.
    pub fn span(&self, axis: usize) -> i64 {
        self.dilation[axis] as i64 * (self.kernel[axis] as i64 - 1) + 1
    }

    pub fn tap_count(&self) -> usize {
        self.kernel.iter().product()
    }

    pub fn place_count(&self) -> usize {
        self.places.iter().product()
    }

    /// Whether each window is exactly the pixel at its own place.
    pub fn is_pointwise(&self) -> bool {
        self.tap_count() == 1 && self.places == self.size && self.padding.iter().all(|&size| size == 0)
    }
}
