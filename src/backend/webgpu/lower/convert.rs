//! Fills, elementwise expressions, copies between types and layouts, and plain writes.

use std::rc::Rc;

use super::arrange::concat;
use super::{Lowering, View};
use crate::DType;
use crate::backend::webgpu::compile::{Form, Grid, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::error::{Result, error};
use crate::graph::{Expr, Number, Type};

/// The types that have a quantiser, with the bits of a code.
const QUANTIZERS: [(DType, usize); 6] =
    [(DType::Q8_0, 8), (DType::Q4_0, 4), (DType::Q4_1, 4), (DType::Q5_0, 5), (DType::Q5_1, 5), (DType::IQ4_NL, 4)];
/// Each of a quantiser's threads holds a block in registers, so its workgroups are small.
const QUANTIZER_THREADS: usize = 64;

impl Lowering {
    /// It may be larger than one binding.
    pub(super) fn fill(self: &Rc<Self>, number: Number, ty: &Type) -> Result<View> {
        let fill = |shape: [usize; 2]| match ty.dtype.is_quantized() {
            false => self.kernel().finish(Form::Fill(number), &shape, ty.dtype),
            // Blocks whose bytes are all zero hold zeros, in every type.
            true => {
                let words = [shape[0], ty.dtype.gpu_row_bytes(shape[1]) as usize / 4];
                Ok(self.kernel().finish(Form::Fill(Number::ZERO), &words, DType::I32)?.words_as(ty.dtype, &shape))
            }
        };
        let shapes = self.target.capabilities.segment_shapes(self.name.get(), ty)?;
        Ok(View::of_segments(&shapes.into_iter().map(fill).collect::<Result<Vec<_>>>()?, &ty.shape))
    }

    /// The inputs must have the result's shape.
    pub(super) fn map(self: &Rc<Self>, expr: Expr, inputs: &[View], shape: &[usize], dtype: DType) -> Result<View> {
        let kernel = inputs.iter().fold(self.kernel(), |kernel, input| kernel.input_as("", input, input.scalar()));
        kernel.finish(Form::Elementwise(expr, shape.to_vec()), shape, dtype)
    }
}

impl View {
    /// An expression of this view, input 0, and of others that broadcast to its shape.
    pub fn map(&self, others: &[&View], expr: Expr, dtype: DType) -> Result<Self> {
        let inputs = [self].into_iter().chain(others.iter().copied()).map(|input| input.expand(&self.shape));
        self.lowering.map(expr, &inputs.collect::<Result<Vec<_>>>()?, &self.shape, dtype)
    }

    /// A dense copy within one binding. A view that cuts through rows of blocks gives `f32`.
    pub fn copy(&self) -> Result<Self> {
        self.convert(if self.window.keeps_blocks_whole() { self.dtype() } else { DType::F32 })
    }

    /// A dense copy as any type. Either side may be larger than one binding.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        let shapes = self.capabilities().segment_shapes(self.name(), &Type::new(&self.shape, dtype))?;
        if shapes.len() == 1 && !self.is_segmented() {
            return self.convert(dtype);
        }
        let table = self.reshape(&[shapes.iter().map(|[rows, _]| rows).sum(), shapes[0][1]])?;
        let (mut segments, mut first) = (Vec::new(), 0);
        for shape in shapes {
            let pieces = table.narrow(0, first, shape[0]).pieces()?;
            let converted = pieces.iter().map(|piece| piece.convert(dtype)).collect::<Result<Vec<_>>>()?;
            segments.push(match &converted[..] {
                [only] => only.clone(),
                _ if dtype.is_quantized() => {
                    let words = converted.iter().map(View::words).collect::<Result<Vec<_>>>()?;
                    concat(&words, 0, DType::I32)?.words_as(dtype, &shape)
                }
                _ => concat(&converted, 0, dtype)?,
            });
            first += shape[0];
        }
        Ok(Self::of_segments(&segments, &self.shape))
    }

    fn convert(&self, dtype: DType) -> Result<Self> {
        match dtype {
            DType::Bool => self.map(&[], Expr::Input(0).cast(dtype), dtype),
            _ if !dtype.is_quantized() => self.map(&[], Expr::Input(0), dtype),
            _ if dtype == self.dtype() && self.window.keeps_blocks_whole() => {
                Ok(self.words()?.convert(DType::I32)?.words_as(dtype, &self.shape))
            }
            _ => self.quantize(dtype),
        }
    }

    /// To the bytes that ggml's reference quantisers give.
    fn quantize(&self, dtype: DType) -> Result<Self> {
        let Some(&(_, bits)) = QUANTIZERS.iter().find(|(known, _)| *known == dtype) else {
            let known = QUANTIZERS.map(|(dtype, _)| dtype.name()).join(", ");
            return Err(error!(Unsupported, "{}: there is no quantiser for {dtype}, only for {known}", self.name()));
        };
        let (rows, blocks) = (self.row_count(), self.width() / dtype.block_len());
        let (slots, row_words) = (blocks.next_multiple_of(2), dtype.gpu_row_bytes(self.width()) as usize / 4);
        let grid = Grid::new((rows * slots).div_ceil(QUANTIZER_THREADS), QUANTIZER_THREADS);
        let grid = grid.with_scratch(QUANTIZER_THREADS).with_work(4 * self.len() as u64);
        let words = (self.kernel().input("x", self))
            .constant("BITS", bits)
            .flag("AFFINE", matches!(dtype, DType::Q4_1 | DType::Q5_1))
            .flag("LEVELS", dtype == DType::IQ4_NL)
            .param("rows", rows)
            .param("blocks", blocks)
            .param("slots", slots)
            .param("row_words", row_words)
            .launch(shader!("kernels/quantize"), grid, &[rows, row_words], DType::I32)?;
        Ok(words.words_as(dtype, &self.shape))
    }

    /// This view as a write's kernel sees it: blocks as their words.
    pub fn as_stored(&self) -> Result<Self> {
        if self.dtype().is_quantized() { self.words() } else { Ok(self.clone()) }
    }

    /// What to store for these values in a target of type `dtype`. A store rounds floats itself.
    pub fn stored_as(&self, dtype: DType) -> Result<Self> {
        match self.dtype() == dtype && self.window.keeps_blocks_whole() {
            _ if dtype.is_float() => Ok(self.clone()),
            true => self.as_stored(),
            false => self.convert(dtype)?.as_stored(),
        }
    }

    pub fn write(&self, source: &Self) -> Result<()> {
        let (target, source) = (self.as_stored()?, source.stored_as(self.dtype())?);
        let in_fours = target.len().is_multiple_of(4) && target.has_aligned_vec4s();
        let items = if in_fours { target.len() / 4 } else { target.len() };
        let kernel = self.kernel().input_as("source", &source, Scalar::of(target.dtype()));
        kernel.flag("VEC4S", in_fours).param("items", items).write(shader!("kernels/copy"), Grid::each(items), self)
    }
}
