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

    /// The padded length that holds every window that starts inside the picture or before it, whole or not.
    pub fn len_with_last_window(&self, axis: usize) -> i64 {
        let [size, padding, stride] = [self.size[axis], self.padding[axis], self.stride[axis]].map(|it| it as i64);
        let steps = (size + 2 * padding - self.span(axis) + stride - 1).div_euclid(stride);
        (steps.min((size + padding - 1) / stride) * stride + self.span(axis)).max(0)
    }

    pub fn tap_count(&self) -> usize {
        self.kernel.iter().product()
    }

    pub fn place_count(&self) -> usize {
        self.places.iter().product()
    }

    /// The window's extent along one axis alone, once the axes before that one have been passed over.
    pub fn along(&self, axis: usize) -> Self {
        let only = |values: &[usize], neutral| {
            (0..values.len()).map(|it| if it == axis { values[it] } else { neutral }).collect()
        };
        let passed = |count: usize| [&self.places[..count], &self.size[count..]].concat();
        Self {
            size: passed(axis),
            kernel: only(&self.kernel, 1),
            stride: only(&self.stride, 1),
            padding: only(&self.padding, 0),
            dilation: only(&self.dilation, 1),
            places: passed(axis + 1),
        }
    }

    /// The window that, with its taps in reverse, does the transposed convolution of this one. There is one where no
    /// stride leaves gaps, and no more is padded than a window spans.
    pub fn reversed(&self) -> Option<Self> {
        let padding = (0..self.size.len()).map(|axis| {
            let padding = usize::try_from(self.span(axis) - 1 - self.padding[axis] as i64).ok()?;
            (self.stride[axis] == 1
                && self.size[axis] as i64 + self.span(axis) - 1 == (self.places[axis] + 2 * padding) as i64)
                .then_some(padding)
        });
        let padding = padding.collect::<Option<_>>()?;
        Some(Self { size: self.places.clone(), places: self.size.clone(), padding, ..self.clone() })
    }

    /// Whether each window is exactly the pixel at its own place.
    pub fn is_pointwise(&self) -> bool {
        self.tap_count() == 1 && self.places == self.size && self.padding.iter().all(|&size| size == 0)
    }
}
