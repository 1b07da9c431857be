//! The header of a safetensors file: a length, then that many bytes of JSON.

use serde::Deserializer as _;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Head, Header, MAX_ENTRIES, MAX_NAME_BYTES, MAX_RANK, Parsed, TensorInfo, Value, check_limit, json_text};
use crate::DType;
use crate::error::{Error, Result, ensure, error};

/// The format itself nests three deep.
const MAX_DEPTH: usize = 16;
const LENGTH_BYTES: usize = size_of::<u64>();

/// Parses the header at the start of a file.
pub fn parse(head: Head) -> Parsed<Header> {
    let length: u64 = bytemuck::pod_read_unaligned(head.get(0, LENGTH_BYTES as u64, "the header length")?);
    let json = std::str::from_utf8(head.get(LENGTH_BYTES, length, "the JSON header")?).map_err(not_json)?;
    let (metadata, tensors) = read_entries(json.trim_end_matches(|it: char| it == '\0' || it.is_ascii_whitespace()))?;
    Ok(Header::new(metadata, tensors, LENGTH_BYTES as u64 + length, head)?)
}

type Metadata = Vec<(String, Value)>;

fn read_entries(json: &str) -> Result<(Metadata, Vec<TensorInfo>)> {
    ensure!(json_text::depth(json) <= MAX_DEPTH, BadFile, "the header's JSON nests past the limit of {MAX_DEPTH}");
    let (mut metadata, mut tensors) = (Vec::new(), Vec::new());
    for_each_member(json, &mut |name, value| {
        if name == "__metadata__" {
            return read_metadata(value, &mut metadata);
        }
        check_limit(name.len() as u64, MAX_NAME_BYTES, "the length of a tensor name")?;
        check_limit(tensors.len() as u64 + 1, MAX_ENTRIES, "the tensor count")?;
        tensors.extend(read_tensor(value, name)?);
        Ok(())
    })?;
    Ok((metadata, tensors))
}

/// The format allows only strings here. Some writers put other values, which are left out.
fn read_metadata(json: &str, metadata: &mut Metadata) -> Result<()> {
    if !json.starts_with('{') {
        return Ok(());
    }
    for_each_member(json, &mut |key, value| {
        if let Ok(text) = serde_json::from_str(value) {
            check_limit(metadata.len() as u64 + 1, MAX_ENTRIES, "the metadata count")?;
            metadata.push((key, Value::Text(text)));
        }
        Ok(())
    })
}

fn read_tensor(json: &str, name: String) -> Result<Vec<TensorInfo>> {
    let (mut dtype, mut shape, mut offsets) = (None, None, None);
    if json.starts_with('{') {
        for_each_member(json, &mut |key, value| {
            match key.as_str() {
                "dtype" => dtype = serde_json::from_str::<String>(value).ok(),
                "shape" => shape = Some(whole_numbers(value, MAX_RANK, &key, &name)?),
                "data_offsets" => offsets = Some(whole_numbers(value, 2, &key, &name)?),
                _ => {}
            }
            Ok(())
        })?;
    }
    let (Some(dtype), Some(shape), Some(&[start, end])) = (dtype, shape, offsets.as_deref()) else {
        return Err(error!(BadFile, "tensor {name} needs a dtype, a shape and two data_offsets"));
    };
    let dtype = DType::from_name(&dtype.to_ascii_lowercase())
        .filter(|known| !known.is_quantized())
        .ok_or_else(|| error!(Unsupported, "tensor {name} has type {dtype:.32}, which is not supported"))?;
    let pieces = TensorInfo::pieces(name.clone(), dtype, &shape, start)?;
    ensure!(
        pieces.last().is_some_and(|last| last.bytes.end == end),
        BadFile,
        "the data_offsets of tensor {name}, {start} to {end}, do not fit {dtype} values of shape {shape:?}"
    );
    Ok(pieces)
}

fn whole_numbers(json: &str, limit: usize, key: &str, tensor: &str) -> Result<Vec<u64>> {
    let numbers = (json.matches(',').count() < limit).then(|| serde_json::from_str(json).ok()).flatten();
    numbers.ok_or_else(|| error!(BadFile, "the {key} of tensor {tensor} must be at most {limit} whole numbers"))
}

fn not_json(cause: impl std::fmt::Display) -> Error {
    error!(BadFile, "the header is not valid JSON: {cause}")
}

/// Visits an object's keys in the file's order, each with the text of its value. No tree is built, so the limits hold
/// before any memory is taken.
fn for_each_member(json: &str, visit: &mut dyn FnMut(String, &str) -> Result<()>) -> Result<()> {
    let (mut reader, mut refusal) = (serde_json::Deserializer::from_str(json), None);
    let read = reader.deserialize_map(Members { visit, refusal: &mut refusal }).and_then(|()| reader.end());
    refusal.map_or(read.map_err(not_json), Err)
}

struct Members<'a> {
    visit: &'a mut dyn FnMut(String, &str) -> Result<()>,
    /// Kept apart, since an error of serde's has no code.
    refusal: &'a mut Option<Error>,
}

impl<'de> Visitor<'de> for Members<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<Map: MapAccess<'de>>(self, mut map: Map) -> std::result::Result<(), Map::Error> {
        while self.refusal.is_none()
            && let Some((key, value)) = map.next_entry::<String, &RawValue>()?
        {
            *self.refusal = (self.visit)(key, value.get()).err();
        }
        Ok(())
    }
}
