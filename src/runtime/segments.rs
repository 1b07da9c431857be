//! Tensors larger than one binding, which are stored as segments of whole rows.

use std::rc::Rc;

use super::storage::{Contents, Segment, Storage};
use super::{Runtime, Tensor};
use crate::DType;
use crate::error::{Result, ensure};
use crate::graph::{Layout, Window};

impl Runtime {
    /// How many rows of `width` elements fit one binding.
    pub(crate) fn rows_per_binding(&self, op: &str, width: usize, dtype: DType) -> Result<usize> {
        let (row_bytes, limit) = (dtype.gpu_row_bytes(width), self.capabilities().max_binding_bytes);
        ensure!(
            row_bytes <= limit,
            Unsupported,
            "{op}: one row of {width} {dtype} values is larger than this device's binding limit of {limit} bytes"
        );
        Ok(limit.checked_div(row_bytes).map_or(usize::MAX, |rows| rows as usize))
    }

    /// The `[rows, width]` of each segment that a tensor needs. Matrices stay whole where they fit.
    pub(crate) fn segment_shapes(&self, op: &str, shape: &[usize], dtype: DType) -> Result<Vec<[usize; 2]>> {
        let len: usize = shape.iter().product();
        let width = if shape.len() > 1 || dtype.is_quantized() { shape.last().copied().unwrap_or(1) } else { 1 };
        let (rows, mut most) = (len.checked_div(width).unwrap_or(0), self.rows_per_binding(op, width, dtype)?);
        if rows <= most {
            return Ok(vec![[rows, width]]);
        }
        if let [_, .., matrix_rows, _] = *shape
            && matrix_rows <= most
        {
            most -= most % matrix_rows;
        }
        Ok((0..rows).step_by(most).map(|first| [most.min(rows - first), width]).collect())
    }
}

impl Tensor {
    pub(crate) fn is_segmented(&self) -> bool {
        self.storage.version().is_none()
    }

    /// One tensor of `shape` from new, dense ones that hold its elements in order. There must be at least one.
    pub(crate) fn from_pieces(pieces: &[Tensor], shape: &[usize]) -> Self {
        let window = Window { layout: Layout::dense(shape), ..pieces[0].window };
        let mut end = 0;
        let segments = pieces.iter().map(|piece| {
            end += piece.len();
            Segment { elements: end - piece.len()..end, storage: piece.storage.clone() }
        });
        let storage = match pieces {
            [only] => only.storage.clone(),
            _ => Rc::new(Storage { contents: Contents::Segments(segments.collect()), trace: pieces[0].storage.trace }),
        };
        Self::over(&pieces[0].runtime, storage, window)
    }

    /// The tensor itself, or if it is segmented, its `pieces`.
    pub(crate) fn segments(&self, op: &str) -> Result<Vec<Tensor>> {
        if self.is_segmented() { self.pieces(op, usize::MAX) } else { Ok(vec![self.clone()]) }
    }

    /// Views of shape `[rows, width]` that cover the tensor in order, each within a segment and of at most
    /// `max_rows` rows. A vector of a plain type counts as one element a row.
    pub(crate) fn pieces(&self, op: &str, max_rows: usize) -> Result<Vec<Tensor>> {
        let width = if self.rank() > 1 || self.dtype().is_quantized() { self.width() } else { 1 };
        let rows = self.len().checked_div(width).unwrap_or(0);
        let can_copy = !self.is_segmented() && self.runtime.segment_shapes(op, self.shape(), self.dtype())?.len() == 1;
        if !can_copy && self.window.layout.reshaped(&[rows, width]).is_none() {
            return Err(self.too_large(op));
        }
        let table = self.reshaped(&[rows, width])?;
        let mut pieces = Vec::new();
        let mut first = 0;
        while first < rows || pieces.is_empty() {
            let rest = table.window.layout.sliced(0, first, rows - first, 1);
            let mut count = max_rows.min(rows - first);
            if let Some(segment) = table.segment_at(rest.offset) {
                let row_end = rest.sliced(0, 0, 1, 1).extent().end;
                let spare = segment.elements.end.checked_sub(row_end).ok_or_else(|| self.too_large(op))?;
                count = count.min(spare.checked_div(rest.strides[0]).map_or(usize::MAX, |more| more + 1));
            }
            pieces.push(table.narrowed(0, first, count));
            first += count;
        }
        Ok(pieces)
    }

    /// A tensor of this shape and of type `dtype`, made by `convert` from pieces that fit a binding before and after.
    pub(crate) fn piece_by_piece(
        &self,
        op: &str,
        dtype: DType,
        convert: &dyn Fn(&Self) -> Result<Self>,
    ) -> Result<Self> {
        let shapes = self.runtime.segment_shapes(op, self.shape(), dtype)?;
        if shapes.len() == 1 && !self.is_segmented() {
            return convert(self);
        }
        let converted = self.pieces(op, shapes[0][0])?.iter().map(convert).collect::<Result<Vec<_>>>()?;
        Ok(Self::from_pieces(&converted, self.shape()))
    }

    fn segment_at(&self, element: usize) -> Option<&Segment> {
        let Contents::Segments(segments) = &self.storage.contents else { return None };
        segments.iter().find(|segment| segment.elements.contains(&element))
    }

    /// A view that lies within one segment is an ordinary tensor, which every op takes.
    pub(super) fn within_one_segment(mut self) -> Self {
        if self.is_segmented() {
            let extent = self.window.layout.extent();
            if let Some(segment) = self.segment_at(extent.start).filter(|it| extent.end <= it.elements.end) {
                (self.window.layout.offset, self.storage) =
                    (extent.start - segment.elements.start, segment.storage.clone());
            }
        }
        self
    }
}
