//! Shapes, strides and the views that they describe.

use crate::error::{Result, ensure};

/// The most axes that a caller's tensor may have. Ops may use more inside.
pub const MAX_RANK: usize = 6;
/// Kernels index with 32 bits, and indices that ops return are `i32`.
pub const MAX_ELEMENTS: usize = i32::MAX as usize;

/// Where each element of a view lies in its storage, counted in elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
    pub offset: usize,
}

impl Layout {
    /// Row-major, from the start of the storage.
    pub fn dense(shape: &[usize]) -> Self {
        let mut strides = vec![1; shape.len()];
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis] * shape[axis].max(1);
        }
        Self { shape: shape.to_vec(), strides, offset: 0 }
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The size of the last axis; 1 for a scalar.
    pub fn width(&self) -> usize {
        self.shape.last().copied().unwrap_or(1)
    }

    /// The axes before the last `count`.
    pub fn outer_shape(&self, count: usize) -> &[usize] {
        &self.shape[..self.rank().saturating_sub(count)]
    }

    /// The count of rows of the last axis.
    pub fn row_count(&self) -> usize {
        self.outer_shape(1).iter().product()
    }

    fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// The storage elements from the view's first to its last.
    pub fn extent(&self) -> std::ops::Range<usize> {
        if self.len() == 0 {
            return 0..0;
        }
        self.offset..self.offset + 1 + self.axes().map(|(size, stride)| (size - 1) * stride).sum::<usize>()
    }

    /// The same walk with the fewest axes, as `(size, stride)`, innermost first. Never empty.
    pub fn collapsed(&self) -> Vec<(usize, usize)> {
        let mut runs: Vec<(usize, usize)> = Vec::new();
        for (size, stride) in self.axes().rev().filter(|&(size, _)| size != 1) {
            match runs.last_mut() {
                Some((inner, step)) if inner.checked_mul(*step) == Some(stride) => *inner *= size,
                _ => runs.push((size, stride)),
            }
        }
        if runs.is_empty() || self.len() == 0 {
            runs = vec![(self.len(), 1)];
        }
        runs
    }

    /// Whether the elements follow one another in row-major order.
    pub fn is_dense(&self) -> bool {
        let mut expected = 1;
        let mut spanning = self.axes().rev().filter(|&(size, _)| size != 1);
        self.len() == 0 || spanning.all(|(size, stride)| std::mem::replace(&mut expected, stride * size) == stride)
    }

    /// Whether this is the whole of a storage of `len` elements, in order.
    pub fn is_whole(&self, len: usize) -> bool {
        self.offset == 0 && self.len() == len && self.is_dense()
    }

    /// Whether some element appears twice, as after broadcasting.
    pub fn repeats(&self) -> bool {
        self.len() > 0 && self.axes().any(|(size, stride)| size > 1 && stride == 0)
    }

    /// Whether each four elements, counted over the whole view, are one aligned group of four in storage.
    pub fn has_aligned_vec4s(&self) -> bool {
        let runs = self.collapsed();
        let (size, stride) = runs[0];
        let outer_aligned = runs[1..].iter().all(|(_, stride)| stride % 4 == 0);
        stride == 1 && self.offset.is_multiple_of(4) && (runs.len() == 1 || (size % 4 == 0 && outer_aligned))
    }

    /// Whether each row of the last axis is dense and starts on a multiple of `alignment`.
    pub fn has_aligned_rows(&self, alignment: usize) -> bool {
        let mut axes = self.axes().rev();
        axes.next().is_none_or(|(size, stride)| size == 1 || stride == 1)
            && axes.all(|(size, stride)| size == 1 || stride.is_multiple_of(alignment))
            && self.offset.is_multiple_of(alignment)
    }

    /// The stride of the `nth` axis from the end, or 0 where the axis is missing or has one element.
    pub fn stride_from_end(&self, nth: usize) -> usize {
        self.axes().nth_back(nth).map_or(0, |(size, stride)| if size == 1 { 0 } else { stride })
    }

    pub fn permuted(&self, axes: &[usize]) -> Self {
        let pick = |values: &[usize]| axes.iter().map(|&axis| values[axis]).collect();
        Self { shape: pick(&self.shape), strides: pick(&self.strides), offset: self.offset }
    }

    /// With two axes swapped.
    pub fn transposed(&self, a: usize, b: usize) -> Self {
        let mut view = self.clone();
        view.shape.swap(a, b);
        view.strides.swap(a, b);
        view
    }

    /// `count` elements of an axis, `step` apart.
    pub fn sliced(&self, axis: usize, start: usize, count: usize, step: usize) -> Self {
        let mut view = self.clone();
        view.shape[axis] = count;
        if count > 1 {
            view.strides[axis] *= step;
        }
        view.offset = if view.len() == 0 { 0 } else { self.offset + start * self.strides[axis] };
        view
    }

    /// NumPy's broadcasting, or `None` where the shapes disagree.
    pub fn broadcast(&self, shape: &[usize]) -> Option<Self> {
        let added = shape.len().checked_sub(self.shape.len())?;
        let mut strides = vec![0; added];
        for ((size, stride), &wanted) in self.axes().zip(&shape[added..]) {
            strides.push(if size == wanted { stride } else { (size == 1).then_some(0)? });
        }
        Some(Self { shape: shape.to_vec(), strides, offset: self.offset })
    }

    /// The same elements in a shape of equal length, or `None` where no strides can express that.
    pub fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        let mut view = Self { offset: self.offset, ..Self::dense(shape) };
        if self.is_dense() {
            return Some(view);
        }
        let mut runs = self.collapsed().into_iter();
        let (mut left, mut stride) = (1, 0);
        for axis in (0..shape.len()).rev().filter(|&axis| shape[axis] != 1) {
            if left == 1 {
                (left, stride) = runs.next()?;
            }
            if !left.is_multiple_of(shape[axis]) {
                return None;
            }
            view.strides[axis] = stride;
            (left, stride) = (left / shape[axis], stride * shape[axis]);
        }
        Some(view)
    }
}

/// Refuses a shape whose indices would not fit 31 bits. Empty axes count as 1, since strides ignore them.
pub fn check_shape(op: &str, shape: &[usize]) -> Result<()> {
    let len = shape.iter().try_fold(1usize, |len, &size| len.checked_mul(size.max(1)));
    ensure!(
        len.is_some_and(|len| len <= MAX_ELEMENTS),
        InvalidArgument,
        "{op}: shape {shape:?} has more than {MAX_ELEMENTS} elements; split the tensor"
    );
    Ok(())
}

/// Checks a shape that a caller gave.
pub fn check_public_shape(op: &str, shape: &[usize]) -> Result<()> {
    let rank = shape.len();
    ensure!(rank <= MAX_RANK, InvalidArgument, "{op}: rank {rank} is more than the limit of {MAX_RANK}");
    check_shape(op, shape)
}

/// The shape that two operands broadcast to.
pub fn broadcast_shapes(op: &str, a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = long.to_vec();
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        ensure!(
            *size == other || *size == 1 || other == 1,
            InvalidArgument,
            "{op}: shapes {a:?} and {b:?} do not broadcast; counted from the end, sizes must be equal or 1"
        );
        if *size == 1 {
            *size = other;
        }
    }
    check_shape(op, &shape)?;
    Ok(shape)
}

/// An axis from 0, given one that may count from the end.
pub fn resolve_axis(op: &str, axis: isize, rank: usize) -> Result<usize> {
    let resolved = if axis < 0 { axis + rank as isize } else { axis };
    ensure!(
        (0..rank as isize).contains(&resolved),
        InvalidArgument,
        "{op}: a tensor of rank {rank} has no axis {axis}"
    );
    Ok(resolved as usize)
}
