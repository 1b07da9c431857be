//! Headers of GGUF and safetensors files. The parsers take bytes and do no I/O, and they trust nothing: every count
//! is checked against a limit before anything is allocated for it.

pub mod gguf;
pub(crate) mod json_text;
#[cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]
pub mod onnx;
pub mod safetensors;
#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::DType;
use crate::error::{Error, Result, ensure};
use crate::graph::{MAX_ELEMENTS, MAX_RANK};
use crate::sorting::sort_by_key;

/// Twice the header of a GGUF file with the largest vocabulary in use.
const MAX_HEADER_BYTES: u64 = 32 << 20;
/// Of tensors or keys. A checkpoint of a mixture of experts has tens of thousands, over all its shards.
const MAX_ENTRIES: usize = 1 << 16;
/// Ten times the longest name in real files.
const MAX_NAME_BYTES: usize = 1 << 10;
/// Offsets cross to JavaScript as doubles, which hold them exactly below this.
const MAX_FILE_BYTES: u64 = 1 << 50;
/// A matrix with more elements than a tensor may have is listed in pieces of at most this many.
const PIECE_ELEMENTS: u64 = 1 << 29;
const MAX_PIECES: u64 = 16;
/// Stands between a matrix's name and the number of a piece.
pub(crate) const PIECE_MARK: char = '#';

/// What a weight file holds.
#[derive(Debug, PartialEq)]
pub struct Header {
    /// Keys and values, in the file's order.
    pub metadata: Vec<(String, Value)>,
    /// The tensors. They lie inside the file and do not overlap.
    pub tensors: Vec<TensorInfo>,
}

/// A metadata value.
#[derive(Debug, PartialEq)]
pub enum Value {
    /// A string, decoded.
    Text(String),
    /// One GGUF value of the type numbered `kind`, or an array of `count` of them, left undecoded in the header.
    /// A vocabulary is megabytes of these, and only the tokenizer needs it.
    Stored { kind: u32, count: Option<usize>, bytes: Range<usize> },
}

/// Where a tensor lies in its file.
#[derive(Clone, Debug, PartialEq)]
pub struct TensorInfo {
    /// The file's name for it.
    pub name: String,
    /// The element type.
    pub dtype: DType,
    /// Outermost axis first.
    pub shape: Vec<usize>,
    /// Counted from the start of the file.
    pub bytes: Range<u64>,
}

/// Why a parser gave no header.
#[derive(Debug, PartialEq)]
pub enum Stop {
    /// Call again with at least this many of the file's first bytes.
    Needs(usize),
    /// The file is refused.
    Refused(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

type Parsed<T> = std::result::Result<T, Stop>;

/// The first bytes of a file, and its size where that is known.
#[derive(Clone, Copy)]
pub struct Head<'a> {
    /// As many bytes as have been read.
    pub bytes: &'a [u8],
    /// A server may not say.
    pub file_size: Option<u64>,
}

impl<'a> Head<'a> {
    fn get(self, start: usize, length: u64, field: &str) -> Parsed<&'a [u8]> {
        let end = length.saturating_add(start as u64);
        self.check_extent(end, field)?;
        self.bytes.get(start..end as usize).ok_or(Stop::Needs(end as usize))
    }

    fn check_extent(self, end: u64, field: &str) -> Result<()> {
        let size = self.file_size.unwrap_or(u64::MAX);
        ensure!(end <= size, BadFile, "the file is cut short or damaged: it ends at byte {size}, inside {field}");
        ensure!(
            end <= MAX_HEADER_BYTES,
            BadFile,
            "{field} takes the header past the limit of {MAX_HEADER_BYTES} bytes"
        );
        Ok(())
    }
}

impl TensorInfo {
    /// The tensor, or if it is a matrix too large for one, runs of its rows.
    fn pieces(name: String, dtype: DType, shape: &[u64], offset: u64) -> Result<Vec<Self>> {
        let (rows, width) = match *shape {
            [rows, width @ 1..=PIECE_ELEMENTS] if rows.saturating_mul(width) > MAX_ELEMENTS as u64 => (rows, width),
            _ => (0, 1),
        };
        let (each, mut pieces) = (PIECE_ELEMENTS / width, Vec::<Self>::new());
        if rows == 0 || rows.div_ceil(each) > MAX_PIECES {
            return Ok(vec![Self::new(name, dtype, shape, offset)?]);
        }
        for nth in 0..rows.div_ceil(each) {
            let (shape, start) =
                ([each.min(rows - nth * each), width], pieces.last().map_or(offset, |it| it.bytes.end));
            pieces.push(Self::new(format!("{name}{PIECE_MARK}{nth}"), dtype, &shape, start)?);
        }
        Ok(pieces)
    }

    fn new(name: String, dtype: DType, shape: &[u64], offset: u64) -> Result<Self> {
        let elements = shape.iter().fold(1u64, |product, &size| product.saturating_mul(size.max(1)));
        ensure!(
            elements <= MAX_ELEMENTS as u64,
            Unsupported,
            "tensor {name} has dimensions {shape:?}, past the limit of {MAX_ELEMENTS} elements"
        );
        let shape: Vec<usize> = shape.iter().map(|&size| size as usize).collect();
        let (width, block) = (shape.last().copied().unwrap_or(1), dtype.block_len());
        ensure!(
            width % block == 0,
            BadFile,
            "tensor {name} has rows of {width}, but {dtype} comes in blocks of {block}"
        );
        ensure!(offset < MAX_FILE_BYTES, BadFile, "tensor {name} has the impossible offset {offset}");
        let length = dtype.file_row_bytes(shape.iter().product());
        Ok(Self { name, dtype, shape, bytes: offset..offset + length })
    }
}

impl Header {
    /// Makes the tensors' ranges, which count from `data_start`, absolute, and checks them against the file.
    fn new(metadata: Vec<(String, Value)>, mut tensors: Vec<TensorInfo>, data_start: u64, head: Head) -> Result<Self> {
        let size = head.file_size.unwrap_or(u64::MAX);
        for TensorInfo { name, bytes, .. } in &mut tensors {
            *bytes = bytes.start + data_start..bytes.end + data_start;
            let end = bytes.end;
            ensure!(
                end <= size,
                BadFile,
                "the file is cut short or damaged: tensor {name} ends at byte {end} of {size}"
            );
        }
        let mut by_offset: Vec<(u64, usize)> =
            tensors.iter().enumerate().filter(|(_, t)| !t.bytes.is_empty()).map(|(i, t)| (t.bytes.start, i)).collect();
        sort_by_key(&mut by_offset, &|&(start, _)| start);
        for pair in by_offset.windows(2) {
            let (first, second) = (&tensors[pair[0].1], &tensors[pair[1].1]);
            ensure!(
                first.bytes.end <= second.bytes.start,
                BadFile,
                "tensors {} and {} overlap",
                first.name,
                second.name
            );
        }
        Ok(Self { metadata, tensors })
    }
}

fn check_limit(value: u64, limit: usize, field: &str) -> Result<usize> {
    ensure!(value <= limit as u64, BadFile, "{field} is {value}, past the limit of {limit}");
    Ok(value as usize)
}
