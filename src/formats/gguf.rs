//! The header of a GGUF file, version 2 or 3.

use super::{Head, Header, MAX_ENTRIES, MAX_NAME_BYTES, MAX_RANK, Parsed, TensorInfo, Value, check_limit};
use crate::DType;
use crate::error::{Result, ensure, error};

/// The first bytes of every GGUF file.
pub const MAGIC: &[u8] = b"GGUF";
/// As long as the largest vocabulary that a model may have.
const MAX_ARRAY_LENGTH: usize = 1 << 22;
/// Far past any page size.
const MAX_ALIGNMENT: u32 = 1 << 20;

// From the GGUF specification: the default alignment, and the numbers of the types of values.
const DEFAULT_ALIGNMENT: u32 = 32;
const I8: u32 = 1;
const I16: u32 = 3;
const U32: u32 = 4;
const I32: u32 = 5;
const F32: u32 = 6;
const STRING: u32 = 8;
const ARRAY: u32 = 9;
const I64: u32 = 11;
const F64: u32 = 12;
/// The size of a value of each type; for a string, of its length.
const VALUE_BYTES: [u8; 13] = [1, 1, 2, 2, 4, 4, 4, 1, 8, 0, 8, 8, 8];

/// Parses the header at the start of a file.
pub fn parse(head: Head) -> Parsed<Header> {
    let mut reader = Reader { head, at: 0 };
    if reader.take(4, "the magic number")? != MAGIC {
        return Err(error!(BadFile, "the magic number is not GGUF").into());
    }
    check_version(reader.u32("the version")?)?;
    let tensor_count = reader.count(MAX_ENTRIES, "the tensor count")?;
    let key_count = reader.count(MAX_ENTRIES, "the metadata count")?;

    let mut metadata = Vec::new();
    for _ in 0..key_count {
        let key = reader.name("the length of a metadata key")?;
        let value = reader.value(&key)?;
        metadata.push((key, value));
    }
    let alignment = alignment(&metadata, head.bytes)?;
    let mut tensors = Vec::new();
    for _ in 0..tensor_count {
        tensors.extend(reader.tensor()?);
    }
    let data_start = (reader.at as u64).next_multiple_of(alignment.into());
    Ok(Header::new(metadata, tensors, data_start, head)?)
}

/// A [`Value::Stored`] as JSON. A flag becomes 0 or 1, and an array of strings is left empty.
pub(crate) fn decode(kind: u32, count: Option<usize>, bytes: &[u8]) -> serde_json::Value {
    let size = usize::from(VALUE_BYTES[kind as usize]);
    // JSON has no NaN, and `null` would pass for a missing key.
    let float = |value: f64| if value.is_finite() { value.into() } else { value.to_string().into() };
    let number = |bytes: &[u8]| -> serde_json::Value {
        let (bits, spare_bits) = (little_endian(bytes), u64::BITS - u8::BITS * size as u32);
        match kind {
            F32 => float(f32::from_bits(bits as u32).into()),
            F64 => float(f64::from_bits(bits)),
            I8 | I16 | I32 | I64 => ((bits << spare_bits) as i64 >> spare_bits).into(),
            _ => bits.into(),
        }
    };
    match (kind, count) {
        (STRING, None) => String::from_utf8_lossy(&bytes[size..]).into(),
        (STRING, Some(_)) => serde_json::Value::Array(Vec::new()),
        (_, None) => number(bytes),
        (_, Some(_)) => bytes.chunks_exact(size).map(number).collect(),
    }
}

fn check_version(version: u32) -> Result<()> {
    ensure!(!matches!(version.swap_bytes(), 2 | 3), Unsupported, "the version shows a big-endian GGUF file");
    ensure!(matches!(version, 2 | 3), Unsupported, "GGUF version {version} is not supported; 2 and 3 are");
    Ok(())
}

fn alignment(metadata: &[(String, Value)], header: &[u8]) -> Result<u32> {
    let alignment = match metadata.iter().find(|(key, _)| key == "general.alignment") {
        None => DEFAULT_ALIGNMENT,
        Some((_, Value::Stored { kind: U32, count: None, bytes })) => little_endian(&header[bytes.clone()]) as u32,
        Some(_) => return Err(error!(BadFile, "general.alignment is not a 32-bit unsigned integer")),
    };
    ensure!(
        (1..=MAX_ALIGNMENT).contains(&alignment),
        BadFile,
        "general.alignment is {alignment}; it must be from 1 to {MAX_ALIGNMENT}"
    );
    Ok(alignment)
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// A cursor in the header. Each read names its field, for the error.
struct Reader<'a> {
    head: Head<'a>,
    at: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: u64, field: &str) -> Parsed<&'a [u8]> {
        let bytes = self.head.get(self.at, length, field)?;
        self.at += bytes.len();
        Ok(bytes)
    }

    fn u32(&mut self, field: &str) -> Parsed<u32> {
        Ok(little_endian(self.take(4, field)?) as u32)
    }

    fn u64(&mut self, field: &str) -> Parsed<u64> {
        Ok(little_endian(self.take(8, field)?))
    }

    fn count(&mut self, limit: usize, field: &str) -> Parsed<usize> {
        Ok(check_limit(self.u64(field)?, limit, field)?)
    }

    fn name(&mut self, field: &str) -> Parsed<String> {
        let length = self.count(MAX_NAME_BYTES, field)?;
        Ok(String::from_utf8_lossy(self.take(length as u64, "a name")?).into_owned())
    }

    fn value(&mut self, key: &str) -> Parsed<Value> {
        let (mut kind, mut count) = (self.u32(key)?, None);
        if kind == ARRAY {
            kind = self.u32(key)?;
            count = Some(self.count(MAX_ARRAY_LENGTH, &format!("the length of {key}"))?);
        }
        let (start, items) = (self.at, count.unwrap_or(1));
        match (kind, VALUE_BYTES.get(kind as usize)) {
            (ARRAY, _) => return Err(error!(Unsupported, "{key} is an array of arrays").into()),
            (_, None) => return Err(error!(BadFile, "{key} has the unknown value type {kind}").into()),
            (STRING, _) => self.skip_strings(items, key)?,
            (_, Some(&size)) => _ = self.take(items as u64 * u64::from(size), key)?,
        }
        Ok(Value::Stored { kind, count, bytes: start..self.at })
    }

    /// A vocabulary has hundreds of thousands, so one that lies whole within the bytes read takes no further checks.
    fn skip_strings(&mut self, count: usize, key: &str) -> Parsed<()> {
        for _ in 0..count {
            match self.head.bytes[self.at..].split_first_chunk() {
                Some((&length, rest)) if u64::from_le_bytes(length) <= rest.len() as u64 => {
                    self.at += length.len() + u64::from_le_bytes(length) as usize;
                }
                _ => {
                    let length = self.u64(key)?;
                    self.take(length, key)?;
                }
            }
        }
        Ok(self.head.check_extent(self.at as u64, key)?)
    }

    fn tensor(&mut self) -> Parsed<Vec<TensorInfo>> {
        let name = self.name("the length of a tensor name")?;
        let field = format!("the rank of tensor {name}");
        let rank = check_limit(self.u32(&field)?.into(), MAX_RANK, &field)?;
        let field = format!("the description of tensor {name}");
        let mut shape = (0..rank).map(|_| self.u64(&field)).collect::<Parsed<Vec<_>>>()?;
        shape.reverse();
        let id = self.u32(&field)?;
        let dtype = DType::from_ggml_id(id).ok_or_else(|| {
            error!(Unsupported, "tensor {name} has ggml type {id}{}, which is not supported", type_name(id))
        })?;
        Ok(TensorInfo::pieces(name, dtype, &shape, self.u64(&field)?)?)
    }
}

/// ggml's name for a type that Weft lacks, to follow its number in a message.
fn type_name(id: u32) -> &'static str {
    match id {
        9 => " (Q8_1)",
        15 => " (Q8_K)",
        25 => " (I16)",
        28 => " (F64)",
        31..=33 => " (a withdrawn repacking of Q4_0)",
        _ => "",
    }
}
