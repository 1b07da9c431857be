//! A view of kernels' results, which lowering handles much as a user handles a tensor.

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;

use super::Lowering;
use crate::DType;
use crate::backend::Capabilities;
use crate::backend::webgpu::compile::Scalar;
use crate::backend::webgpu::segments::{self, Segment};
use crate::error::{Error, Result, ensure, error};
use crate::graph::{Layout, Read, Window, check_shape};

/// The latest value of each segment. There is one, unless the whole is larger than a binding.
pub(super) type Storage = Rc<[Segment<Cell<usize>>]>;

/// A kind of work, on some version of a value, with some sizes.
pub(super) type Derivation = (&'static str, Read, [usize; 2]);

#[derive(Clone)]
pub(super) struct View {
    pub lowering: Rc<Lowering>,
    storage: Storage,
    pub window: Window,
}

impl Deref for View {
    type Target = Layout;

    fn deref(&self) -> &Layout {
        &self.window.layout
    }
}

impl Lowering {
    pub(super) fn view(self: &Rc<Self>, storage: Storage, window: Window) -> View {
        View { lowering: self.clone(), storage, window }
    }

    /// The whole of one value.
    pub(super) fn view_of(self: &Rc<Self>, value: usize, window: Window) -> View {
        self.view(Rc::new([Segment { elements: 0..window.layout.len(), holder: Cell::new(value) }]), window)
    }
}

impl View {
    /// One view of `shape` from new values that hold its elements in order. There must be at least one.
    pub fn of_segments(parts: &[View], shape: &[usize]) -> Self {
        let storage = segments::in_order(parts.iter().map(|part| (part.len(), part.storage[0].holder.clone())));
        parts[0].lowering.view(storage.into(), Window::dense(shape, parts[0].dtype()))
    }

    pub fn dtype(&self) -> DType {
        self.window.dtype
    }

    pub fn scalar(&self) -> Scalar {
        Scalar::of(self.dtype())
    }

    pub fn name(&self) -> &'static str {
        self.lowering.name.get()
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.lowering.target.capabilities
    }

    pub fn storage(&self) -> Storage {
        self.storage.clone()
    }

    /// Whether it is all of its storage, in order.
    pub fn is_whole(&self) -> bool {
        self.window.layout.is_whole(self.storage[self.storage.len() - 1].elements.end)
    }

    pub fn with_layout(&self, layout: Layout) -> Self {
        self.lowering.view(self.storage(), Window { layout, ..self.window })
    }

    /// The same elements in a shape of equal length, copied where no strides can express that.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        match self.reshaped(shape) {
            Some(layout) => Ok(self.with_layout(layout)),
            None => Ok(self.copy()?.with_layout(Layout::dense(shape))),
        }
    }

    /// To a shape that the ops have checked.
    pub fn expand(&self, shape: &[usize]) -> Result<Self> {
        check_shape(self.name(), shape)?;
        Ok(self.with_layout(self.broadcast(shape).expect("the ops check that operands broadcast")))
    }

    pub fn narrow(&self, axis: usize, start: usize, count: usize) -> Self {
        self.with_layout(self.sliced(axis, start, count, 1))
    }

    /// With each matrix transposed.
    pub fn transpose(&self) -> Self {
        self.with_layout(self.transposed(self.rank() - 2, self.rank() - 1))
    }

    /// With some axes moved to the end, in their order.
    pub fn moved_last(&self, axes: &[usize]) -> Self {
        let kept = (0..self.rank()).filter(|axis| !axes.contains(axis));
        self.with_layout(self.permuted(&kept.chain(axes.iter().copied()).collect::<Vec<_>>()))
    }

    /// What `make` gives from this view and some sizes, made once however many ops of the program ask for it.
    pub fn derived(&self, kind: &'static str, sizes: [usize; 2], make: &dyn Fn() -> Result<Self>) -> Result<Self> {
        let (key, all) = ((kind, self.read()?, sizes), &self.lowering.derived);
        // Ops that share such work lie close together.
        if let Some((_, storage, window)) = all.borrow().iter().rev().take(16).find(|(known, ..)| *known == key) {
            return Ok(self.lowering.view(storage.clone(), window.clone()));
        }
        let made = make()?;
        all.borrow_mut().push((key, made.storage(), made.window.clone()));
        Ok(made)
    }

    /// The bits as `i32` words: `[..., 2]` for `i64`, and each stored row's words for a block type.
    pub fn words(&self) -> Result<Self> {
        let (op, dtype) = (self.name(), self.dtype());
        ensure!(
            self.window.keeps_blocks_whole(),
            Unsupported,
            "{op}: this view cuts through the rows of a {dtype} tensor; cast it to f32 first"
        );
        let (segment, Window { mut layout, row_len, .. }) = self.within_segment()?;
        let mut row_words = dtype.gpu_row_bytes(row_len) as usize / 4;
        if dtype.is_quantized() {
            layout.strides.pop();
            row_words *= usize::from(layout.shape.pop() != Some(0));
        }
        for distance in layout.strides.iter_mut().chain([&mut layout.offset]) {
            *distance = *distance / row_len * row_words;
        }
        layout.shape.push(row_words);
        layout.strides.push(1);
        let elements = 0..segment.elements.len() / row_len * row_words;
        let storage = Rc::new([Segment { elements, holder: segment.holder.clone() }]);
        Ok(self.lowering.view(storage, Window { layout, dtype: DType::I32, row_len: 1 }))
    }

    /// The reverse of `words`, for a new value.
    pub fn words_as(&self, dtype: DType, shape: &[usize]) -> Self {
        self.lowering.view_of(self.storage[0].holder.get(), Window::dense(shape, dtype))
    }

    /// As an input of a kernel.
    pub fn read(&self) -> Result<Read> {
        self.within_segment().map(|(segment, window)| Read { value: segment.holder.get(), window })
    }

    /// Makes a write the latest value of the segment that this view lies in.
    pub fn supersede(&self, write: usize) -> Result<()> {
        self.within_segment().map(|(segment, _)| segment.holder.set(write))
    }

    pub fn is_segmented(&self) -> bool {
        self.storage.len() > 1 && self.extent().end > self.segment_at(self.extent().start).elements.end
    }

    /// The view itself, or if it is segmented, matrices that cover its rows in order, each within a segment.
    pub fn pieces(&self) -> Result<Vec<Self>> {
        if !self.is_segmented() {
            return Ok(vec![self.clone()]);
        }
        let width = segments::row_width(&self.shape, self.dtype());
        let rows = self.len() / width;
        let table = self.with_layout(self.reshaped(&[rows, width]).ok_or_else(|| self.too_large())?);
        let (mut pieces, mut first) = (Vec::new(), 0);
        while first < rows {
            let row = table.sliced(0, first, 1, 1).extent();
            let spare = self.segment_at(row.start).elements.end.checked_sub(row.end).ok_or_else(|| self.too_large())?;
            let count = spare.checked_div(table.strides[0]).map_or(rows, |more| more + 1).min(rows - first);
            pieces.push(table.narrow(0, first, count));
            first += count;
        }
        Ok(pieces)
    }

    fn segment_at(&self, element: usize) -> &Segment<Cell<usize>> {
        self.storage.iter().find(|segment| segment.elements.contains(&element)).unwrap_or(&self.storage[0])
    }

    fn within_segment(&self) -> Result<(&Segment<Cell<usize>>, Window)> {
        if self.is_segmented() {
            return Err(self.too_large());
        }
        let (segment, mut window) = (self.segment_at(self.offset), self.window.clone());
        window.layout.offset -= segment.elements.start;
        Ok((segment, window))
    }

    pub fn too_large(&self) -> Error {
        error!(
            Unsupported,
            "{}: a {} tensor of shape {:?} is larger than this device's binding limit of {} bytes; use slices of its rows",
            self.name(),
            self.dtype(),
            self.shape,
            self.capabilities().max_binding_bytes
        )
    }
}
