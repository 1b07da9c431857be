//! Moves bytes between the file's layout and the GPU's, in pieces, so that no tensor sits whole in CPU memory.

use std::rc::Rc;

use futures_util::FutureExt;

use super::Stored;
use super::gpu::{Allocation, Gpu, Readback};
use super::segments::{self, Segment};
use crate::DType;
use crate::backend::{Fetched, Filling, Memory, Pending, Shortcut};
use crate::error::Result;
use crate::graph::{Type, Window};

/// Rows of blocks are repacked about this many bytes at a time.
const REPACK_BYTES: usize = 1 << 20;
/// WebGPU writes whole words.
const WORD_BYTES: usize = 4;

pub struct Upload {
    dtype: DType,
    /// Each segment's memory and `[rows, width]`.
    segments: Vec<(Rc<Allocation>, [usize; 2])>,
    /// The segment being filled, and the file bytes that it has had.
    position: (usize, u64),
    /// The start of a unit, which is a word or a row of blocks, whose end has not come yet.
    partial: Vec<u8>,
    repacked: Vec<u8>,
}

impl Upload {
    pub fn new(gpu: &Rc<Gpu>, ty: &Type, label: Option<&str>) -> Result<Self> {
        let allocate = |[rows, width]: [usize; 2]| {
            (Rc::new(gpu.allocate(rows as u64 * ty.dtype.gpu_row_bytes(width), label)), [rows, width])
        };
        let segments = gpu.info.capabilities.segment_shapes("tensor", ty)?.into_iter().map(allocate).collect();
        Ok(Self { dtype: ty.dtype, segments, position: (0, 0), partial: Vec::new(), repacked: Vec::new() })
    }

    fn send(&mut self, units: &[u8], shortcut: Shortcut) {
        let (segment, filled) = self.position;
        let (memory, [rows, width]) = &self.segments[segment];
        let (file_row, gpu_row) = (self.dtype.file_row_bytes(*width), self.dtype.gpu_row_bytes(*width));
        self.repacked.clear();
        let (offset, bytes) = if !self.dtype.keeps_file_layout(*width) {
            self.dtype.pack_rows(*width, units, &mut self.repacked);
            (filled / file_row * gpu_row, &self.repacked[..])
        } else if units.len() < WORD_BYTES {
            self.repacked.extend(units.iter().chain(&[0; WORD_BYTES]).take(WORD_BYTES));
            (filled, &self.repacked[..])
        } else {
            (filled, units)
        };
        if !shortcut(memory.raw(), offset, bytes) {
            memory.write(offset, bytes);
        }
        let filled = filled + units.len() as u64;
        self.position = if filled == *rows as u64 * file_row { (segment + 1, 0) } else { (segment, filled) };
    }
}

impl Filling for Upload {
    fn write(&mut self, mut bytes: &[u8], shortcut: Shortcut) {
        while !bytes.is_empty() {
            let (segment, filled) = self.position;
            let [rows, width] = self.segments[segment].1;
            let row_bytes = self.dtype.file_row_bytes(width);
            let room = (rows as u64 * row_bytes - filled) as usize;
            let unit = if self.dtype.is_quantized() { row_bytes as usize } else { room.min(WORD_BYTES) };
            if self.partial.is_empty() && bytes.len() >= unit {
                let most = if self.dtype.is_quantized() { room.min(REPACK_BYTES.max(unit)) } else { room };
                let (whole, rest) = bytes.split_at(bytes.len().min(most) / unit * unit);
                self.send(whole, shortcut);
                bytes = rest;
            } else {
                let (head, rest) = bytes.split_at(bytes.len().min(unit - self.partial.len()));
                self.partial.extend_from_slice(head);
                if self.partial.len() == unit {
                    let whole = std::mem::take(&mut self.partial);
                    self.send(&whole, shortcut);
                }
                bytes = rest;
            }
        }
    }

    fn finish(self: Box<Self>) -> Memory {
        let parts = self.segments.into_iter().map(|(memory, [rows, width])| (rows * width, memory));
        Rc::new(Stored(segments::in_order(parts)))
    }
}

/// One read-back a segment.
struct Download {
    pieces: Vec<Readback>,
    dtype: DType,
    row_len: usize,
}

pub fn download(gpu: &Rc<Gpu>, segments: &[Segment<Rc<Allocation>>], window: &Window) -> Pending<Box<dyn Fetched>> {
    let ranges = segments::byte_ranges(segments, window).into_iter();
    let reads: Vec<_> = ranges.map(|(memory, bytes)| gpu.read(memory, bytes, &[])).collect();
    let Window { dtype, row_len, .. } = *window;
    let arrive = async move {
        // All are awaited, even after a failure, so that each buffer is unmapped and goes back to the pool.
        let mut pieces = Vec::new();
        for read in reads {
            pieces.push(read.await);
        }
        Ok(Box::new(Download { pieces: pieces.into_iter().collect::<Result<_>>()?, dtype, row_len }) as _)
    };
    arrive.boxed_local()
}

impl Fetched for Download {
    fn to_vec(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.pieces.iter().for_each(|piece| self.dtype.unpack_rows(self.row_len, piece.bytes(), &mut bytes));
        bytes
    }

    #[cfg(target_arch = "wasm32")]
    fn copy_to(&self, array: &js_sys::Uint8Array) {
        let mut filled = 0;
        let mut append = |bytes: &js_sys::Uint8Array| {
            array.set(bytes, filled);
            filled += bytes.length();
        };
        let row = self.dtype.gpu_row_bytes(self.row_len) as u32;
        for packed in self.pieces.iter().map(Readback::js_bytes) {
            if row == 0 || self.dtype.keeps_file_layout(self.row_len) {
                append(&packed);
                continue;
            }
            let step = (REPACK_BYTES as u32 / row).max(1) * row;
            for start in (0..packed.length()).step_by(step as usize) {
                let (some, mut rows) = (packed.subarray(start, start.saturating_add(step)).to_vec(), Vec::new());
                self.dtype.unpack_rows(self.row_len, &some, &mut rows);
                append(&rows.as_slice().into());
            }
        }
    }
}
