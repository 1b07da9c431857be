//! The weights of `MatMulNBits` as Weft's block types, which have the fast kernels.

use std::ops::Range;

use half::f16;

use super::load::Files;
use crate::DType;
use crate::error::Result;
use crate::formats::onnx::{Element, StoredTensor};

const BLOCK_LEN: usize = 32;
/// While the largest scale lies here, those that matter keep all the digits of an `f16`.
const PLAIN_SCALES: Range<f32> = 1.0 / 256.0..256.0;

pub struct Packed {
    pub codes: StoredTensor,
    pub scales: StoredTensor,
    pub zero_points: Option<StoredTensor>,
    pub shape: [usize; 2],
    pub dtype: DType,
    /// The weights that share a scale.
    group_len: usize,
}

impl Packed {
    /// `None` where no block type holds the codes as they are.
    pub fn new(
        codes: StoredTensor,
        scales: StoredTensor,
        zero_points: Option<StoredTensor>,
        sizes: [i64; 4],
    ) -> Option<Self> {
        let [rows, width, bits, group_len] = sizes.map(|size| u64::from(u32::try_from(size).unwrap_or(0)));
        let dtype = match (bits, &zero_points) {
            (4, None) => DType::Q4_0,
            // A code less its zero point needs a fifth bit.
            (4, Some(_)) => DType::Q5_0,
            (8, None) => DType::Q8_0,
            _ => return None,
        };
        let groups = width.checked_div(group_len).filter(|&groups| groups > 0 && groups * group_len == width)?;
        let has_bytes = |tensor: &StoredTensor, count| tensor.element == Element::UINT8 && tensor.len() as u64 == count;
        let fits = group_len.is_multiple_of(BLOCK_LEN as u64)
            && has_bytes(&codes, (width * bits / 8).checked_mul(rows)?)
            && scales.element.dtype().is_float()
            && scales.len() as u64 == rows * groups
            && zero_points.iter().all(|points| has_bytes(points, rows * groups.div_ceil(2)));
        let (shape, group_len) = ([rows as usize, width as usize], group_len as usize);
        fits.then_some(Self { codes, scales, zero_points, shape, dtype, group_len })
    }

    /// A power of two that the scales are stored without.
    pub fn factor(&self, files: &Files) -> Result<f32> {
        let largest = files.array(&self.scales)?.floats().iter().fold(0.0, |largest: f32, it| largest.max(it.abs()));
        let exponent_bits = f32::INFINITY.to_bits();
        Ok(if PLAIN_SCALES.contains(&largest) || !largest.is_normal() {
            1.0
        } else {
            f32::from_bits(largest.to_bits() & exponent_bits)
        })
    }

    /// Some rows in GGUF layout.
    pub fn blocks(&self, files: &Files, rows: Range<usize>, factor: f32) -> Result<Vec<u8>> {
        let part = |tensor: &StoredTensor| {
            let row_len = tensor.len() / self.shape[0];
            files.part(tensor, rows.start * row_len..rows.end * row_len)
        };
        let (codes, scales, zero_points) =
            (part(&self.codes)?, part(&self.scales)?, self.zero_points.as_ref().map(part).transpose()?);
        let (groups, mut blocks) = (self.shape[1] / self.group_len, Vec::new());
        let nibble = |bytes: &[u8], index: usize| bytes[index / 2] >> (index % 2 * 4) & 15;
        for (block, codes) in
            codes.bytes.chunks(if self.dtype == DType::Q8_0 { BLOCK_LEN } else { BLOCK_LEN / 2 }).enumerate()
        {
            let group = block / (self.group_len / BLOCK_LEN);
            blocks.extend(f16::from_f32(scales.get(group).to_f32() / factor).to_le_bytes());
            if self.dtype == DType::Q8_0 {
                blocks.extend(codes.iter().map(|code| code ^ 0x80));
                continue;
            }
            let mut codes: [u8; BLOCK_LEN] = std::array::from_fn(|index| nibble(codes, index));
            if let Some(points) = &zero_points {
                let point = nibble(&points.bytes[group / groups * groups.div_ceil(2)..], group % groups);
                codes = codes.map(|code| code + 16 - point);
                blocks.extend(codes.iter().rfold(0, |bits, code| bits << 1 | u32::from(code >> 4)).to_le_bytes());
            }
            blocks.extend((0..BLOCK_LEN / 2).map(|index| codes[index] & 15 | codes[index + BLOCK_LEN / 2] << 4));
        }
        Ok(blocks)
    }
}
