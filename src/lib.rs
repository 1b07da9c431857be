//! Weft compiles tensor graphs and runs them as WGSL kernels on WebGPU, natively and in the browser.

mod error;

pub use error::{Error, ErrorCode, Result};
