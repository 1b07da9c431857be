//! Weft compiles tensor graphs and runs them as WGSL kernels on WebGPU, natively and in the browser.

mod dtype;
mod error;

pub use dtype::DType;
pub use error::{Error, ErrorCode, Result};
