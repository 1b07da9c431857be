//! What must hold for a header parser on any input.

use weftml::formats::{Head, Header, Stop, Value};

/// Parses `bytes` as a whole file, and as the start of a file of unknown size.
pub fn check(parse: fn(Head) -> Result<Header, Stop>, bytes: &[u8]) {
    let size = bytes.len() as u64;
    let streamed = parse(Head { bytes, file_size: None });
    if let Err(Stop::Needs(needed)) = streamed {
        assert!(needed > bytes.len());
    }
    match parse(Head { bytes, file_size: Some(size) }) {
        Ok(header) => {
            for tensor in &header.tensors {
                assert!(tensor.bytes.end <= size);
                assert_eq!(
                    tensor.bytes.end - tensor.bytes.start,
                    tensor.dtype.file_row_bytes(tensor.shape.iter().product())
                );
            }
            for (_, value) in &header.metadata {
                assert!(!matches!(value, Value::Stored { bytes: range, .. } if range.end > bytes.len()));
            }
            assert_eq!(streamed, Ok(header));
        }
        Err(stop) => assert!(matches!(stop, Stop::Refused(_))),
    }
}
