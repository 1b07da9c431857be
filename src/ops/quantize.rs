//! Quantises on the GPU, to the bytes that ggml's reference quantisers give.

use crate::error::{Result, error};
use crate::graph::{Grid, shader};
use crate::{DType, Tensor};

/// The types that have a quantiser, with the bits of a code.
const QUANTIZERS: [(DType, usize); 6] =
    [(DType::Q8_0, 8), (DType::Q4_0, 4), (DType::Q4_1, 4), (DType::Q5_0, 5), (DType::Q5_1, 5), (DType::IQ4_NL, 4)];
const THREADS: usize = 64;

impl Tensor {
    /// A copy in a block type, whose block length divides the last axis. It may be larger than one binding.
    pub(super) fn quantized(&self, op: &'static str, dtype: DType) -> Result<Self> {
        let Some(&(_, bits)) = QUANTIZERS.iter().find(|(known, _)| *known == dtype) else {
            let known = QUANTIZERS.map(|(dtype, _)| dtype.name()).join(", ");
            return Err(error!(Unsupported, "{op}: there is no quantiser for {dtype}, only for {known}"));
        };
        self.piece_by_piece(op, dtype, &|piece| piece.quantized_whole(op, dtype, bits))
    }

    fn quantized_whole(&self, name: &'static str, dtype: DType, bits: usize) -> Result<Self> {
        self.runtime().check_new_tensor(name, self.shape(), dtype)?;
        let (rows, blocks) = (self.row_count(), self.width() / dtype.block_len());
        let (slots, row_words) = (blocks.next_multiple_of(2), dtype.gpu_row_bytes(self.width()) as usize / 4);
        let grid = Grid { work: 4 * self.len() as u64, ..Grid::new((rows * slots).div_ceil(THREADS), THREADS) };
        let words = (self.runtime().op(name).input("x", self))
            .constant("BITS", bits)
            .flag("AFFINE", matches!(dtype, DType::Q4_1 | DType::Q5_1))
            .flag("LEVELS", dtype == DType::IQ4_NL)
            .param("rows", rows)
            .param("blocks", blocks)
            .param("slots", slots)
            .param("row_words", row_words)
            .kernel(shader!("quantize"), grid.with_scratch(THREADS), &[rows, row_words], DType::I32)?;
        Ok(words.words_as(dtype, self.shape()))
    }
}
