//! From elements to words, and from words to bindings.

use std::ops::Range;

use super::{Width, Writer};
use crate::DType;
use crate::backend::webgpu::compile::bindings::{self, Access};
use crate::backend::webgpu::compile::placement::Placement;
use crate::backend::webgpu::compile::{Binding, Place, REPORTS, STATUS_BYTES, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::graph::Read;

#[derive(Clone, Copy, PartialEq)]
enum Motion {
    Load(usize),
    Store(usize),
    Atomic,
}

/// The functions of `storage/binding.wgsl`, with the words that each moves.
const WORD_ACCESSES: [(&str, Motion); 12] = [
    ("word", Motion::Load(1)),
    ("pair", Motion::Load(2)),
    ("words", Motion::Load(4)),
    ("set_word", Motion::Store(1)),
    ("set_pair", Motion::Store(2)),
    ("set_words", Motion::Store(4)),
    ("set_bits", Motion::Atomic),
    ("raise_word", Motion::Atomic),
    ("add_word", Motion::Atomic),
    ("swap_word", Motion::Atomic),
    ("peek_word", Motion::Atomic),
    ("replace_word", Motion::Atomic),
];

/// One tensor's memory, however many views of it the dispatch uses.
pub struct Operand {
    owner: usize,
    bytes: Range<u64>,
    /// Indices into `WORD_ACCESSES`.
    accesses: Vec<usize>,
}

impl Operand {
    fn motions(&self) -> impl Iterator<Item = Motion> {
        self.accesses.iter().map(|&access| WORD_ACCESSES[access].1)
    }
}

/// The words in a binding's array element, or 0 for atomics. Loads can take part of an element, but a store of part
/// of a vector may write all of it, so the narrowest store decides.
fn element_words(motions: &[Motion]) -> usize {
    let stores = motions.iter().filter_map(|motion| match motion {
        Motion::Load(_) => None,
        Motion::Store(words) => Some(*words),
        Motion::Atomic => Some(0),
    });
    let loads = motions.iter().filter_map(|motion| if let Motion::Load(words) = motion { Some(*words) } else { None });
    stores.min().or(loads.max()).unwrap_or(1)
}

impl Writer<'_> {
    /// The function `name` of `WORD_ACCESSES` for the memory behind a view.
    pub(super) fn word_access(&mut self, read: &Read, name: &str) -> Option<String> {
        let access = WORD_ACCESSES.iter().position(|(key, _)| *key == name)?;
        let (owner, bytes) = (self.fusion.owners[read.value], read.window.byte_range());
        let index = self.operands.iter().position(|operand| operand.owner == owner).unwrap_or_else(|| {
            self.operands.push(Operand { owner, bytes: bytes.clone(), accesses: Vec::new() });
            self.operands.len() - 1
        });
        let operand = &mut self.operands[index];
        operand.bytes = operand.bytes.start.min(bytes.start)..operand.bytes.end.max(bytes.end);
        operand.accesses.push(access);
        Some(format!("memory{index}_{name}"))
    }

    /// The function of the storage file for a view's type that loads, or else stores.
    fn element_access(&mut self, read: &Read, loads: bool, width: Width) -> String {
        let dtype = read.window.dtype;
        let shader = match dtype {
            DType::F32 | DType::I32 | DType::U32 => shader!("storage/word"),
            DType::F16 | DType::BF16 => shader!("storage/half"),
            DType::Bool | DType::U8 | DType::I8 => shader!("storage/byte"),
            DType::I64 => shader!("storage/long"),
            _ => shader!("storage/block"),
        };
        let flags = [
            ("LOAD", loads),
            ("FOUR", width == Width::Four),
            ("BF16", dtype == DType::BF16),
            ("BOOL", dtype == DType::Bool),
            ("I8", dtype == DType::I8),
        ];
        let mut constants: Vec<_> = flags.into_iter().map(|(name, set)| (name, usize::from(set))).collect();
        constants.push(("ROW_LEN", read.window.row_len));
        let (prefix, _) = self.instantiate(shader, constants, &mut |writer, name| match name {
            "T" => Some(Scalar::of(dtype).name(Width::One).into()),
            "row" | "run" => Some(writer.block_rows(read) + name),
            _ => writer.word_access(read, name),
        });
        prefix + "access"
    }

    pub(super) fn load_stored(&mut self, read: &Read, width: Width) -> String {
        self.element_access(read, true, width)
    }

    pub(super) fn store_stored(&mut self, target: &Read, width: Width) -> String {
        self.element_access(target, false, width)
    }

    /// Adds the decoder of a block type, and gives the prefix of its `row` and `run` functions.
    pub(super) fn block_rows(&mut self, read: &Read) -> String {
        let (dtype, row_len) = (read.window.dtype, read.window.row_len);
        self.word_access(read, "word");
        self.once(read.value, format!("decode {dtype}"), &mut |writer| {
            let decoder = dtype.packing().expect("only block types are decoded").decoder;
            let constants = vec![("BLOCKS", row_len / dtype.block_len())];
            let (prefix, _) = writer.instantiate(decoder, constants, &mut |writer, name| match name {
                "book" => Some(writer.code_book(dtype)),
                _ => writer.word_access(read, name),
            });
            let row_words = dtype.gpu_row_bytes(row_len) / 4;
            writer.text += &format!("fn {prefix}row(at: u32) -> u32 {{ return at / {row_len} * {row_words}; }}\n");
            prefix
        })
    }

    /// Code books travel in the uniform: a constant array would be copied for each thread, and a buffer would take a binding.
    fn code_book(&mut self, dtype: DType) -> String {
        self.once(0, format!("book {dtype}"), &mut |writer| {
            let first = writer.uniform.len().div_ceil(4);
            writer.uniform.resize(first * 4, 0);
            let words =
                dtype.code_book().chunks(4).map(|bytes| bytes.iter().rfold(0, |word, &it| word << 8 | u32::from(it)));
            writer.uniform.extend(words);
            writer.function("book", &format!("(i: u32) -> u32 {{ return params[{first} + (i >> 2)][i & 3]; }}"))
        })
    }

    /// Declares the bindings, and the functions through which each operand reaches its own.
    pub(super) fn bind(&mut self, placement: &Placement, with_status: bool) -> Vec<Binding> {
        let operands = std::mem::take(&mut self.operands);
        let access_of = |operand: &Operand| {
            let (place, start) = placement.locate(operand.owner);
            let writes = operand.motions().any(|motion| !matches!(motion, Motion::Load(_)));
            Access { place, bytes: start + operand.bytes.start..start + operand.bytes.end, writes }
        };
        let (mut bindings, assigned) = bindings::resolve(&operands.iter().map(access_of).collect::<Vec<_>>());

        let mut widths = Vec::new();
        for (index, binding) in bindings.iter().enumerate() {
            let sharers = operands.iter().zip(&assigned).filter(|(_, it)| **it == index);
            let words = element_words(&sharers.flat_map(|(operand, _)| operand.motions()).collect::<Vec<_>>());
            let element = ["atomic<u32>", "u32", "vec2u", "", "vec4u"][words];
            let mode = if binding.writable { "read_write" } else { "read" };
            self.text +=
                &format!("@group(0) @binding({}) var<storage, {mode}> buffer{index}: array<{element}>;\n", index + 1);
            widths.push(words);
        }
        for (index, (operand, &binding)) in operands.iter().zip(&assigned).enumerate() {
            // A binding may start inside its tensor; the sum wraps round to the right word.
            let base = (placement.locate(operand.owner).1 / 4).wrapping_sub(bindings[binding].offset / 4);
            let base = self.word(base as u32);
            let mut constants = vec![("ELEMENT_WORDS", widths[binding]), ("BINDING", binding), ("OPERAND", index)];
            constants.push(("WRITABLE", usize::from(bindings[binding].writable)));
            let is_used = |access: usize| usize::from(operand.accesses.contains(&access));
            constants.extend(WORD_ACCESSES.iter().enumerate().map(|(access, &(name, _))| (name, is_used(access))));
            self.instantiate(shader!("storage/binding"), constants, &mut |_, name| {
                (name == "base").then(|| base.clone())
            });
        }
        if with_status {
            bindings.push(Binding { place: Place::Status, offset: 0, size: STATUS_BYTES, writable: true, operands: 1 });
            let constants = vec![("BINDING", bindings.len()), ("REPORTS", REPORTS)];
            self.instantiate(shader!("storage/status"), constants, &mut |_, _| None);
        }
        bindings
    }
}
