//! The header of a safetensors file: a length, then that many bytes of JSON.

use super::json::Json;
use super::{Head, Header, MAX_ENTRIES, MAX_NAME_BYTES, MAX_RANK, Parsed, TensorInfo, Value, check_limit};
use crate::DType;
use crate::error::{Result, ensure, error};

/// Parses the header at the start of a file.
pub fn parse(head: Head) -> Parsed<Header> {
    let length: u64 = bytemuck::pod_read_unaligned(head.get(0, 8, "the header length")?);
    let mut json = Json::new(head.get(8, length, "the JSON header")?);
    let (mut metadata, mut tensors) = (Vec::new(), Vec::new());
    json.object(&mut |json, name| {
        if name == "__metadata__" {
            return read_metadata(json, &mut metadata);
        }
        check_limit(name.len() as u64, MAX_NAME_BYTES, "the length of a tensor name")?;
        check_limit(tensors.len() as u64 + 1, MAX_ENTRIES, "the tensor count")?;
        tensors.push(read_tensor(json, name)?);
        Ok(())
    })?;
    json.end()?;
    Ok(Header::new(metadata, tensors, 8 + length, head)?)
}

/// The format allows only strings here. Some writers put other values, which are left out.
fn read_metadata(json: &mut Json, metadata: &mut Vec<(String, Value)>) -> Result<()> {
    if json.peek() != Some(b'{') {
        return json.skip(1);
    }
    json.object(&mut |json, key| {
        if json.peek() != Some(b'"') {
            return json.skip(2);
        }
        check_limit(metadata.len() as u64 + 1, MAX_ENTRIES, "the metadata count")?;
        metadata.push((key, Value::Text(json.string()?)));
        Ok(())
    })
}

fn read_tensor(json: &mut Json, name: String) -> Result<TensorInfo> {
    let (mut dtype, mut shape, mut offsets) = (None, None, None);
    json.object(&mut |json, key| {
        match key.as_str() {
            "dtype" => dtype = Some(json.string()?),
            "shape" => shape = Some(json.integers(MAX_RANK, &format!("the shape of tensor {name}"))?),
            "data_offsets" => offsets = Some(json.integers(2, &format!("the data_offsets of tensor {name}"))?),
            _ => json.skip(2)?,
        }
        Ok(())
    })?;
    let (Some(dtype), Some(shape), Some(&[start, end])) = (dtype, shape, offsets.as_deref()) else {
        return Err(error!(BadFile, "tensor {name} needs a dtype, a shape and two data_offsets"));
    };
    let dtype = DType::from_name(&dtype.to_ascii_lowercase())
        .filter(|known| !known.is_quantized())
        .ok_or_else(|| error!(Unsupported, "tensor {name} has type {dtype:.32}, which is not supported"))?;
    let tensor = TensorInfo::new(name, dtype, &shape, start)?;
    ensure!(
        tensor.bytes.end == end,
        BadFile,
        "the data_offsets of tensor {}, {start} to {end}, do not fit {dtype} values of shape {shape:?}",
        tensor.name
    );
    Ok(tensor)
}
