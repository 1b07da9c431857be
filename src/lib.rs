//! Weft compiles tensor graphs and runs them as WGSL kernels on WebGPU, natively and in the browser.

mod compile;
mod dtype;
mod error;
#[cfg(any(target_arch = "wasm32", test))]
mod formats;
#[cfg(fuzzing)]
pub mod formats;
mod gpu;
mod graph;
#[cfg(target_arch = "wasm32")]
mod model;
pub mod ops;
mod runtime;
mod shader_file;
#[cfg(target_arch = "wasm32")]
mod web;

pub use dtype::DType;
pub use error::{Error, ErrorCode, Result};
pub use gpu::{DeviceInfo, DispatchTime, PowerPreference, RuntimeOptions, Stats};
pub use graph::Capabilities;
pub use ops::{
    AttentionOptions, ConvOptions, Filter, InterpolateOptions, Operand, Pad, RopeOptions, Scanned, Sliding, Sorted,
    Yarn,
};
pub use runtime::{
    BindingSummary, Compiled, DispatchSummary, Element, PlanSummary, Runtime, Tensor, TensorBuffer, Upload,
};
