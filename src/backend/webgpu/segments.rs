//! A value larger than one binding is stored as segments of whole rows, each in a buffer of its own.

use std::ops::Range;

use crate::DType;
use crate::backend::Capabilities;
use crate::error::{Result, ensure};
use crate::graph::{Type, Window};

/// Some of a value's elements, and what holds them.
#[derive(Clone)]
pub struct Segment<T> {
    pub elements: Range<usize>,
    pub holder: T,
}

impl Capabilities {
    /// How many rows of `width` elements fit one binding.
    pub(super) fn rows_per_binding(&self, op: &str, width: usize, dtype: DType) -> Result<usize> {
        let (row_bytes, limit) = (dtype.gpu_row_bytes(width), self.max_binding_bytes);
        ensure!(
            row_bytes <= limit,
            Unsupported,
            "{op}: one row of {width} {dtype} values is larger than this device's binding limit of {limit} bytes"
        );
        Ok(limit.checked_div(row_bytes).map_or(usize::MAX, |rows| rows as usize))
    }

    /// The `[rows, width]` of each segment of a value. Matrices stay whole where they fit.
    pub(super) fn segment_shapes(&self, op: &str, ty: &Type) -> Result<Vec<[usize; 2]>> {
        let width = row_width(&ty.shape, ty.dtype);
        let (rows, mut most) = (ty.len().checked_div(width).unwrap_or(0), self.rows_per_binding(op, width, ty.dtype)?);
        if rows <= most {
            return Ok(vec![[rows, width]]);
        }
        if let [_, .., matrix_rows, _] = ty.shape[..]
            && matrix_rows <= most
        {
            most -= most % matrix_rows;
        }
        Ok((0..rows).step_by(most).map(|first| [most.min(rows - first), width]).collect())
    }

    pub(super) fn fits_one_binding(&self, ty: &Type) -> bool {
        let width = row_width(&ty.shape, ty.dtype).max(1);
        (ty.len() / width) as u64 * ty.dtype.gpu_row_bytes(width) <= self.max_binding_bytes
    }
}

/// A vector of a plain type counts as one element a row, so that it too can be cut.
pub fn row_width(shape: &[usize], dtype: DType) -> usize {
    if shape.len() > 1 || dtype.is_quantized() { shape.last().copied().unwrap_or(1) } else { 1 }
}

/// Segments that follow one another, from each one's count of elements and its holder.
pub fn in_order<T>(parts: impl IntoIterator<Item = (usize, T)>) -> Vec<Segment<T>> {
    let mut end = 0;
    let place = |(len, holder)| {
        end += len;
        Segment { elements: end - len..end, holder }
    };
    parts.into_iter().map(place).collect()
}

/// The bytes that each segment has of a view whose elements are in order. An empty view has none of the first.
pub fn byte_ranges<'a, T>(segments: &'a [Segment<T>], window: &Window) -> Vec<(&'a T, Range<u64>)> {
    let (wanted, row_bytes) = (window.layout.extent(), window.dtype.gpu_row_bytes(window.row_len));
    let part = |Segment { elements, holder }: &'a Segment<T>| {
        let byte = |element: usize| {
            ((element.clamp(elements.start, elements.end) - elements.start) / window.row_len) as u64 * row_bytes
        };
        (holder, byte(wanted.start)..byte(wanted.end))
    };
    match wanted.is_empty() {
        true => vec![part(&segments[0])],
        false => segments.iter().map(part).filter(|(_, bytes)| !bytes.is_empty()).collect(),
    }
}
