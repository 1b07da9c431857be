//! A model's constants, and how each is laid out on the device. Quantised matrices become Weft's block types, which have
//! the fast kernels.

use std::ops::Range;

use half::f16;

use super::host::Array;
use crate::DType;
use crate::error::{Result, ensure};
use crate::formats::onnx::{Data, Element, Source, StoredTensor};
use crate::graph::Type;

const BLOCK_LEN: usize = 32;
/// About a megabyte. A multiple of 8, so that a piece of any type starts at a byte.
const PIECE_LEN: usize = 1 << 18;
/// While the largest scale lies here, those that matter keep all the digits of an `f16`.
const PLAIN_SCALES: Range<f32> = 1.0 / 256.0..256.0;

/// The model's file, and those beside it by their paths.
pub struct Files<'a> {
    pub model: &'a dyn Source,
    pub external: &'a [(String, Box<dyn Source>)],
}

impl Files<'_> {
    /// Some elements of a tensor, as a vector.
    fn part(&self, tensor: &StoredTensor, elements: Range<usize>) -> Result<Array> {
        let (element, count) = (tensor.element, elements.len());
        let (start, end) = (element.bytes(elements.start), element.bytes(elements.end));
        let bytes = match &tensor.data {
            Data::Parsed(bytes) => bytes[start as usize..end as usize].to_vec(),
            Data::File(path, range) => {
                let file = self.external.iter().find(|it| it.0 == *path).map_or(self.model, |it| &*it.1);
                let (name, last) = (&tensor.name, range.end);
                ensure!(last <= file.len(), BadFile, "{path} is cut short: the tensor {name} ends at byte {last}");
                file.read(range.start + start..range.start + end)
            }
        };
        Ok(Array { dtype: element.dtype(), shape: vec![count], bytes: element.decode(bytes, count)? })
    }

    pub fn array(&self, tensor: &StoredTensor) -> Result<Array> {
        Ok(Array { shape: tensor.shape.clone(), ..self.part(tensor, 0..tensor.len())? })
    }
}

pub struct Constant {
    pub tensor: StoredTensor,
    pub packing: Packing,
}

pub enum Packing {
    Plain,
    /// The right side of a product, whose columns are made dense once it is on the device.
    Columns,
    /// Such a side of bytes, as rows of `q8_0` with a scale of 1.
    Bytes,
    FewBits(Box<FewBits>),
}

/// What `MatMulNBits` has beside its codes.
pub struct FewBits {
    scales: StoredTensor,
    zero_points: Option<StoredTensor>,
    ty: Type,
    /// The weights that share a scale.
    group_len: usize,
}

impl Packing {
    pub fn of_bytes(codes: &StoredTensor) -> Option<Self> {
        let is_matrix = matches!(codes.shape[..], [depth, _] if depth > 0 && depth.is_multiple_of(BLOCK_LEN));
        (is_matrix && [Element::UINT8, Element::INT8].contains(&codes.element)).then_some(Self::Bytes)
    }

    /// `sizes` are the attributes `N`, `K`, `bits` and `block_size`. `None` where no block type holds the codes as they are.
    pub fn of_few_bits(
        codes: &StoredTensor,
        scales: &StoredTensor,
        zero_points: Option<&StoredTensor>,
        sizes: [i64; 4],
    ) -> Option<Self> {
        let [rows, width, bits, group_len] = sizes.map(|size| u64::from(u32::try_from(size).unwrap_or(0)));
        let dtype = match (bits, zero_points) {
            (4, None) => DType::Q4_0,
            // A code less its zero point needs a fifth bit.
            (4, Some(_)) => DType::Q5_0,
            (8, None) => DType::Q8_0,
            _ => return None,
        };
        let groups = width.checked_div(group_len).filter(|&groups| groups > 0 && groups * group_len == width)?;
        let has_bytes = |tensor: &StoredTensor, count| tensor.element == Element::UINT8 && tensor.len() as u64 == count;
        let fits = group_len.is_multiple_of(BLOCK_LEN as u64)
            && has_bytes(codes, (width * bits / 8).checked_mul(rows)?)
            && scales.element.dtype().is_float()
            && scales.len() as u64 == rows * groups
            && zero_points.is_none_or(|points| has_bytes(points, rows * groups.div_ceil(2)));
        let (ty, group_len) = (Type::new(&[rows as usize, width as usize], dtype), group_len as usize);
        let parts = || FewBits { scales: scales.clone(), zero_points: zero_points.cloned(), ty, group_len };
        fits.then(|| Self::FewBits(Box::new(parts())))
    }
}

impl Constant {
    /// All that it is made from.
    pub fn tensors(&self) -> Vec<&StoredTensor> {
        match &self.packing {
            Packing::FewBits(parts) => [&self.tensor, &parts.scales].into_iter().chain(&parts.zero_points).collect(),
            _ => vec![&self.tensor],
        }
    }

    /// What is uploaded.
    pub fn ty(&self) -> Type {
        let StoredTensor { shape, element, .. } = &self.tensor;
        match &self.packing {
            Packing::Plain | Packing::Columns => Type::new(shape, element.dtype()),
            Packing::Bytes => Type::new(&[shape[1], shape[0]], DType::Q8_0),
            Packing::FewBits(parts) => parts.ty.clone(),
        }
    }

    /// What its blocks are stored without: an offset of bytes, or a power of two that the scales share.
    pub fn remainder(&self, files: &Files) -> Result<f32> {
        let Packing::FewBits(parts) = &self.packing else {
            return Ok(if self.tensor.element == Element::UINT8 { 128.0 } else { 0.0 });
        };
        let largest = files.array(&parts.scales)?.floats().iter().fold(0.0, |largest: f32, it| largest.max(it.abs()));
        let power = f32::from_bits(largest.to_bits() & f32::INFINITY.to_bits());
        Ok(if PLAIN_SCALES.contains(&largest) || !largest.is_normal() { 1.0 } else { power })
    }

    /// The bytes of the upload from an element on, and the element at which they end.
    pub fn piece(&self, files: &Files, start: usize, remainder: f32) -> Result<(Vec<u8>, usize)> {
        let ty = self.ty();
        let (unit, len) = if ty.dtype.is_quantized() { (ty.shape[1], 4 * PIECE_LEN) } else { (1, PIECE_LEN) };
        let end = ty.len().min(start + len.next_multiple_of(unit));
        let units = start / unit..end / unit;
        let bytes = match &self.packing {
            Packing::Plain | Packing::Columns => files.part(&self.tensor, units)?.bytes,
            Packing::Bytes => self.columns_as_blocks(files, units, remainder as u8)?,
            Packing::FewBits(parts) => parts.blocks(&self.tensor, files, units, remainder)?,
        };
        Ok((bytes, end))
    }

    fn columns_as_blocks(&self, files: &Files, columns: Range<usize>, offset: u8) -> Result<Vec<u8>> {
        let ([depth, width], block_bytes) = ([0, 1].map(|axis| self.tensor.shape[axis]), DType::Q8_0.block_bytes());
        let row_bytes = depth / BLOCK_LEN * block_bytes;
        let mut blocks = f16::ONE.to_le_bytes().repeat(columns.len() * row_bytes / 2);
        for nth in 0..depth {
            let codes = files.part(&self.tensor, nth * width + columns.start..nth * width + columns.end)?.bytes;
            let mut at = nth / BLOCK_LEN * block_bytes + size_of::<f16>() + nth % BLOCK_LEN;
            for code in codes {
                blocks[at] = code.wrapping_sub(offset);
                at += row_bytes;
            }
        }
        Ok(blocks)
    }
}

impl FewBits {
    fn blocks(&self, codes: &StoredTensor, files: &Files, rows: Range<usize>, factor: f32) -> Result<Vec<u8>> {
        let part = |tensor: &StoredTensor| {
            let row_len = tensor.len() / self.ty.shape[0];
            files.part(tensor, rows.start * row_len..rows.end * row_len)
        };
        let (codes, scales) = (part(codes)?.bytes, part(&self.scales)?);
        let zero_points = self.zero_points.as_ref().map(part).transpose()?;
        let (groups, has_bytes, mut blocks) =
            (self.ty.shape[1] / self.group_len, self.ty.dtype == DType::Q8_0, Vec::new());
        let nibble = |bytes: &[u8], index: usize| bytes[index / 2] >> (index % 2 * 4) & 15;
        for (block, codes) in codes.chunks(if has_bytes { BLOCK_LEN } else { BLOCK_LEN / 2 }).enumerate() {
            let group = block / (self.group_len / BLOCK_LEN);
            blocks.extend(f16::from_f32(scales.get(group).to_f32() / factor).to_le_bytes());
            if has_bytes {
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
