//! The layout of a row on the GPU.
//!
//! A file interleaves each block's scales with its codes, so nothing in it is aligned. On the GPU a row is a series of
//! planes: the first field of every block, then the second field of every block, and so on, widest first. Rows are
//! padded to 16 bytes. No byte leaves its row, so row views, `setRows` and streaming need to know nothing of this.

use std::ops::Range;

use weftml_simd::copy_fields;

use super::shader_file::{Shader, shader};
use crate::DType;
use crate::graph::Window;

/// Rows of blocks start on a multiple of this, so that a `vec4u` load reaches any plane.
const ROW_ALIGNMENT: u64 = 16;

/// How a block type is stored and read.
pub struct Packing {
    /// The block's fields in their GPU order, each as `(first byte, length)` in the file.
    planes: &'static [(u8, u8)],
    /// Defines `fn $run(row: u32, chunk: u32, half: u32) -> Run`: the 16 weights from column `32 * chunk + 16 * half`
    /// of the row at word address `row`, each as `f32(byte) * scale + bias`.
    pub decoder: &'static Shader,
}

macro_rules! packings {
    ($($dtype:ident $name:literal $planes:tt,)*) => {
        impl DType {
            /// `None` for a plain type.
            pub(super) fn packing(self) -> Option<Packing> {
                match self {
                    $(Self::$dtype => Some(Packing { planes: &$planes, decoder: shader!("types/", $name) }),)*
                    _ => None,
                }
            }
        }
    };
}

packings! {
    Q4_0 "q4_0" [(2, 16), (0, 2)],
    Q4_1 "q4_1" [(4, 16), (0, 4)],
    Q5_0 "q5_0" [(6, 16), (2, 4), (0, 2)],
    Q5_1 "q5_1" [(8, 16), (4, 4), (0, 4)],
    Q8_0 "q8_0" [(2, 32), (0, 2)],
    Q2_K "q2_k" [(0, 80), (80, 4)],
    Q3_K "q3_k" [(0, 96), (96, 12), (108, 2)],
    Q4_K "q4_k" [(0, 144)],
    Q5_K "q5_k" [(0, 176)],
    Q6_K "q6_k" [(0, 208), (208, 2)],
    IQ1_S "iq1_s" [(2, 48), (0, 2)],
    IQ1_M "iq1_m" [(0, 56)],
    IQ2_XXS "iq2_xxs" [(2, 64), (0, 2)],
    IQ2_XS "iq2_xs" [(2, 64), (66, 8), (0, 2)],
    IQ2_S "iq2_s" [(2, 80), (0, 2)],
    IQ3_XXS "iq3_xxs" [(2, 96), (0, 2)],
    IQ3_S "iq3_s" [(2, 108), (0, 2)],
    IQ4_NL "iq4_nl" [(2, 16), (0, 2)],
    IQ4_XS "iq4_xs" [(8, 128), (0, 8)],
    TQ1_0 "tq1_0" [(0, 48), (48, 4), (52, 2)],
    TQ2_0 "tq2_0" [(0, 64), (64, 2)],
    MXFP4 "mxfp4" [(1, 16), (0, 1)],
    NVFP4 "nvfp4" [(4, 32), (0, 4)],
    Q1_0 "q1_0" [(2, 16), (0, 2)],
}

impl Window {
    /// The bytes from the first that the view touches to the last.
    pub(super) fn byte_range(&self) -> Range<u64> {
        let (extent, row_bytes) = (self.layout.extent(), self.dtype.gpu_row_bytes(self.row_len));
        (extent.start / self.row_len) as u64 * row_bytes..extent.end.div_ceil(self.row_len) as u64 * row_bytes
    }
}

impl DType {
    /// Bytes that a row of `width` elements takes on the GPU.
    pub(super) fn gpu_row_bytes(self, width: usize) -> u64 {
        let bytes = self.file_row_bytes(width);
        if self.is_quantized() { bytes.next_multiple_of(ROW_ALIGNMENT) } else { bytes }
    }

    /// Whether a row is the same bytes on the GPU as in a file.
    pub(super) fn keeps_file_layout(self, width: usize) -> bool {
        self.packing().is_none_or(|it| it.planes.len() == 1) && self.file_row_bytes(width) == self.gpu_row_bytes(width)
    }

    /// Appends the GPU form of whole rows in file layout.
    pub(super) fn pack_rows(self, width: usize, file: &[u8], gpu: &mut Vec<u8>) {
        self.rearrange(width, file, gpu, true);
    }

    /// Appends the file form of whole rows in GPU layout.
    pub(super) fn unpack_rows(self, width: usize, gpu: &[u8], file: &mut Vec<u8>) {
        self.rearrange(width, gpu, file, false);
    }

    fn rearrange(self, width: usize, source: &[u8], target: &mut Vec<u8>, to_gpu: bool) {
        let planes = self.packing().map_or(&[][..], |it| it.planes);
        let (file_row, gpu_row) = (self.file_row_bytes(width) as usize, self.gpu_row_bytes(width) as usize);
        if file_row == 0 || self.keeps_file_layout(width) {
            return target.extend_from_slice(source);
        }
        let (source_row, target_row) = if to_gpu { (file_row, gpu_row) } else { (gpu_row, file_row) };
        let (blocks, block_bytes) = (width / self.block_len(), self.block_bytes());
        let start = target.len();
        target.resize(start + source.len() / source_row * target_row, 0);
        for (from, to) in source.chunks_exact(source_row).zip(target[start..].chunks_exact_mut(target_row)) {
            let mut plane_start = 0;
            for &(first, len) in planes {
                let (first, len) = (usize::from(first), usize::from(len));
                if to_gpu {
                    copy_fields(&from[first..], block_bytes, &mut to[plane_start..], len, len, blocks);
                } else {
                    copy_fields(&from[plane_start..], len, &mut to[first..], block_bytes, len, blocks);
                }
                plane_start += blocks * len;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_survives_packing() {
        for &dtype in DType::ALL {
            for blocks in [1, 2, 3, 9] {
                let width = blocks * dtype.block_len();
                let file: Vec<u8> = (0..3 * dtype.file_row_bytes(width)).map(|i| (i % 251 + 1) as u8).collect();
                let (mut gpu, mut back) = (vec![7], vec![9]);
                dtype.pack_rows(width, &file, &mut gpu);
                assert_eq!(gpu.len() as u64, 1 + 3 * dtype.gpu_row_bytes(width), "{dtype}");
                dtype.unpack_rows(width, &gpu[1..], &mut back);
                assert_eq!(back[1..], file, "{dtype}");
            }
        }
    }

    #[test]
    fn codes_come_before_scales() {
        let file: Vec<u8> = (0..36).collect();
        let mut gpu = Vec::new();
        DType::Q4_0.pack_rows(64, &file, &mut gpu);
        let expected: Vec<u8> = (2..18).chain(20..36).chain([0, 1, 18, 19]).chain([0; 12]).collect();
        assert_eq!(gpu, expected);
    }

    #[test]
    fn rows_of_real_models_grow_by_under_a_tenth() {
        for &dtype in DType::ALL {
            for width in [576usize, 896, 2048, 4096].into_iter().filter(|width| width % dtype.block_len() == 0) {
                assert!(dtype.gpu_row_bytes(width) * 10 <= dtype.file_row_bytes(width) * 11, "{dtype} {width}");
            }
        }
    }
}
