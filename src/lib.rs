//! Weft compiles tensor graphs and runs them as WGSL kernels on WebGPU, natively and in the browser.

mod dtype;
mod error;
#[cfg(target_arch = "wasm32")]
mod web;

pub use dtype::DType;
pub use error::{Error, ErrorCode, Result};
