//! Collects buffers and launches, and turns views of buffers into those of the kernels.

use std::collections::HashMap;
use std::ops::Deref;

use weftml_simd::{Format, Launch, MAX_AXES, Slot, View};

use crate::DType;
use crate::backend::cpu::plan::{Buffer, Lowered, Step};
use crate::error::{Result, ensure};
use crate::graph::{Layout, Type, Window, check_shape};

/// Fewer elements than this take less time than it takes another thread to hear of them, a few microseconds.
const MIN_SHARED_ELEMENTS: u64 = 8192;

/// A view of a buffer.
#[derive(Clone, PartialEq)]
pub struct Operand {
    pub buffer: usize,
    pub window: Window,
}

impl Deref for Operand {
    type Target = Layout;

    fn deref(&self) -> &Layout {
        &self.window.layout
    }
}

impl Operand {
    pub fn dtype(&self) -> DType {
        self.window.dtype
    }

    pub fn with_layout(&self, layout: Layout) -> Self {
        Self { buffer: self.buffer, window: Window { layout, ..self.window } }
    }

    /// To a shape that the ops have checked.
    pub fn expand(&self, op: &str, shape: &[usize]) -> Result<Self> {
        check_shape(op, shape)?;
        Ok(self.with_layout(self.broadcast(shape).expect("the ops check that operands broadcast")))
    }

    /// With some axes moved to the end, in their order.
    pub fn moved_last(&self, axes: &[usize]) -> Self {
        let order: Vec<_> = (0..self.rank()).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()).collect();
        self.with_layout(self.permuted(&order))
    }

    /// With each matrix transposed.
    pub fn transpose(&self) -> Self {
        self.moved_last(&[self.rank() - 2])
    }

    /// The sizes as `[outer, axis, inner]`.
    pub fn around(&self, axis: usize) -> [usize; 3] {
        [self.shape[..axis].iter().product(), self.shape[axis], self.shape[axis + 1..].iter().product()]
    }

    /// Each row of blocks as its bytes.
    pub fn bytes(&self, op: &str) -> Result<Self> {
        let (dtype, mut layout) = (self.dtype(), self.window.layout.clone());
        ensure!(
            self.window.keeps_blocks_whole(),
            Unsupported,
            "{op}: this view cuts through the rows of a {dtype} tensor; cast it to f32 first"
        );
        let last = layout.rank() - 1;
        for elements in layout.strides[..last].iter_mut().chain([&mut layout.offset, &mut layout.shape[last]]) {
            *elements = dtype.file_row_bytes(*elements) as usize;
        }
        Ok(Self { buffer: self.buffer, window: Window { layout, dtype: DType::U8, row_len: 1 } })
    }
}

#[derive(Default)]
pub struct Builder {
    pub lowered: Lowered,
    /// That of the op being lowered, which its launches and errors bear.
    pub name: &'static str,
    /// The buffers that the next launch reads.
    pub reads: Vec<usize>,
    /// The count of the elements that it reads.
    pub elements_read: u64,
    /// How many threads will share each launch.
    pub threads: usize,
    pub constants: HashMap<Vec<u8>, usize>,
}

impl Builder {
    pub fn buffer(&mut self, buffer: Buffer) -> usize {
        self.lowered.buffers.push(buffer);
        self.lowered.buffers.len() - 1
    }

    pub fn temporary(&mut self, ty: &Type) -> Result<Operand> {
        check_shape(self.name, &ty.shape)?;
        let buffer = self.buffer(Buffer::Computed(ty.dtype.file_row_bytes(ty.len())));
        Ok(Operand { buffer, window: Window::dense(&ty.shape, ty.dtype) })
    }

    /// Equal tables share a buffer.
    pub fn table<T: bytemuck::NoUninit>(&mut self, entries: &[T]) -> Slot {
        let bytes: &[u8] = bytemuck::cast_slice(entries);
        let known = self.constants.get(bytes).copied();
        known.unwrap_or_else(|| {
            let buffer = self.buffer(Buffer::Constant(bytes.to_vec()));
            self.constants.insert(bytes.to_vec(), buffer);
            buffer
        }) as Slot
    }

    /// As an input of the next launch.
    pub fn read(&mut self, operand: &Operand) -> Result<View> {
        if !self.reads.contains(&operand.buffer) {
            self.reads.push(operand.buffer);
        }
        self.elements_read += operand.len() as u64;
        self.view(operand)
    }

    pub fn read_optional(&mut self, operand: Option<&Operand>) -> Result<View> {
        operand.map_or(Ok(View::ABSENT), |operand| self.read(operand))
    }

    /// Adds the launch that `kernel` makes from the view of its result.
    pub fn launch<K: Into<Launch>>(&mut self, out: &Operand, kernel: impl FnOnce(View) -> K) -> Result<()> {
        self.launch_fused(vec![self.name], out, kernel)
    }

    pub fn launch_fused<K: Into<Launch>>(
        &mut self,
        ops: Vec<&'static str>,
        out: &Operand,
        kernel: impl FnOnce(View) -> K,
    ) -> Result<()> {
        if out.dtype().is_quantized() {
            self.check_quantizable(out)?;
        }
        let (launch, reads): (Launch, _) = (kernel(self.view(out)?).into(), std::mem::take(&mut self.reads));
        let elements = std::mem::take(&mut self.elements_read) + out.len() as u64;
        let grain = (MIN_SHARED_ELEMENTS * launch.items() as u64).div_ceil(elements.max(MIN_SHARED_ELEMENTS)) as usize;
        // A table with no rows still has its indices checked.
        if out.len() > 0 || matches!(launch, Launch::SetRows(_) | Launch::Scatter(_)) {
            self.lowered.steps.push(Step { launch, ops, reads, writes: out.buffer, grain });
        }
        Ok(())
    }

    fn check_quantizable(&self, out: &Operand) -> Result<()> {
        let (op, dtype) = (self.name, out.dtype());
        let name = |format| format!("{format:?}").to_ascii_lowercase();
        ensure!(
            Format::QUANTIZABLE.contains(&format_of(dtype)),
            Unsupported,
            "{op}: there is no quantiser for {dtype}, only for {}",
            Format::QUANTIZABLE.map(name).join(", ")
        );
        out.bytes(op).map(drop)
    }

    fn view(&mut self, operand: &Operand) -> Result<View> {
        let (runs, book) = (operand.collapsed(), operand.dtype().code_book());
        ensure!(runs.len() <= MAX_AXES, Unsupported, "{}: a view has more than {MAX_AXES} axes", self.name);
        let mut view = View {
            slot: operand.buffer as Slot,
            format: format_of(operand.dtype()),
            book: if book.is_empty() { 0 } else { self.table(book) },
            offset: operand.offset as u32,
            rank: runs.len() as u32,
            ..View::ABSENT
        };
        view.axes.iter_mut().zip(runs).for_each(|(axis, (size, stride))| *axis = [size as u32, stride as u32]);
        Ok(view)
    }
}

fn format_of(dtype: DType) -> Format {
    macro_rules! by_name {
        ($($name:ident)+) => {
            match dtype {
                $(DType::$name => Format::$name,)+
            }
        };
    }
    by_name!(
        F32 F16 BF16 Bool U8 I8 U32 I32 I64 Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q1_0 Q2_K Q3_K Q4_K Q5_K Q6_K
        IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S IQ3_XXS IQ3_S IQ4_NL IQ4_XS TQ1_0 TQ2_0 MXFP4 NVFP4
    )
}
