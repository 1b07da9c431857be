//! Protocol buffers' wire format, read through a small window so that weights are passed over and never copied.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use crate::error::{Error, Result, ensure, error};

const WINDOW_BYTES: u64 = 16 << 10;
/// What a graph may take in memory, apart from its weights.
const MAX_GRAPH_BYTES: u64 = 256 << 20;
/// About what a field takes once it is parsed.
const FIELD_BYTES: u64 = 48;

/// A whole file, which need not be in this program's memory.
pub trait Source {
    fn len(&self) -> u64;

    /// The range lies within the file.
    fn read(&self, range: Range<u64>) -> Vec<u8>;
}

impl Source for &[u8] {
    fn len(&self) -> u64 {
        <[u8]>::len(self) as u64
    }

    fn read(&self, range: Range<u64>) -> Vec<u8> {
        self[range.start as usize..range.end as usize].to_vec()
    }
}

pub enum Field {
    Varint(u64),
    /// A message, a text, a packed list, or a number of fixed width.
    Bytes(Range<u64>),
}

pub struct Reader<'a> {
    source: &'a dyn Source,
    window: RefCell<(u64, Vec<u8>)>,
    spent: Cell<u64>,
}

fn damaged(at: u64) -> Error {
    error!(BadFile, "this is not an ONNX model, or it is damaged or cut short near byte {at}")
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a dyn Source) -> Self {
        Self { source, window: RefCell::default(), spent: Cell::new(0) }
    }

    fn spend(&self, bytes: u64) -> Result<()> {
        self.spent.set(self.spent.get().saturating_add(bytes));
        let limit = MAX_GRAPH_BYTES >> 20;
        ensure!(self.spent.get() <= MAX_GRAPH_BYTES, Unsupported, "the graph takes more than {limit} MiB");
        Ok(())
    }

    /// Takes a varint from the start of the range.
    fn varint(&self, range: &mut Range<u64>) -> Result<u64> {
        let (start, window) = &mut *self.window.borrow_mut();
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let at = range.next().ok_or_else(|| damaged(range.end))?;
            if !(*start..*start + window.len() as u64).contains(&at) {
                (*start, *window) = (at, self.source.read(at..self.source.len().min(at + WINDOW_BYTES)));
            }
            let byte = window[(at - *start) as usize];
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(damaged(range.start))
    }

    /// Calls `visit` with the number and the value of each field of a message.
    pub fn message(&self, message: Field, visit: &mut dyn FnMut(u64, Field) -> Result<()>) -> Result<()> {
        let mut rest = message.range()?;
        while !rest.is_empty() {
            self.spend(FIELD_BYTES)?;
            let tag = self.varint(&mut rest)?;
            let len = match tag & 7 {
                _ if tag < 8 => return Err(damaged(rest.start)),
                0 => {
                    visit(tag >> 3, Field::Varint(self.varint(&mut rest)?))?;
                    continue;
                }
                1 => 8,
                2 => self.varint(&mut rest)?,
                5 => 4,
                _ => return Err(damaged(rest.start)),
            };
            let end = rest.start.checked_add(len).filter(|&end| end <= rest.end).ok_or_else(|| damaged(rest.start))?;
            visit(tag >> 3, Field::Bytes(rest.start..end))?;
            rest.start = end;
        }
        Ok(())
    }

    pub fn bytes(&self, field: Field) -> Result<Vec<u8>> {
        let range = field.range()?;
        self.spend(range.end - range.start)?;
        let (start, window) = &*self.window.borrow();
        let within = range.start.checked_sub(*start).filter(|_| range.end <= start + window.len() as u64);
        Ok(match within {
            Some(first) => window[first as usize..(range.end - start) as usize].to_vec(),
            None => self.source.read(range),
        })
    }

    pub fn text(&self, field: Field) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(field)?).into_owned())
    }

    /// Adds one integer, or a packed list of them.
    pub fn integers(&self, field: Field, list: &mut Vec<i64>) -> Result<()> {
        match field {
            Field::Varint(value) => list.push(value as i64),
            Field::Bytes(mut rest) => {
                while !rest.is_empty() {
                    self.spend(8)?;
                    list.push(self.varint(&mut rest)? as i64);
                }
            }
        }
        Ok(())
    }
}

impl Field {
    pub fn integer(self) -> Result<i64> {
        match self {
            Self::Varint(value) => Ok(value as i64),
            Self::Bytes(range) => Err(damaged(range.start)),
        }
    }

    pub fn range(self) -> Result<Range<u64>> {
        match self {
            Self::Bytes(range) => Ok(range),
            Self::Varint(_) => Err(error!(BadFile, "this is not an ONNX model: a number stands where a message must")),
        }
    }
}
