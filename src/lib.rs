//! Weft compiles tensor graphs and runs them as WGSL kernels on WebGPU, natively and in the browser.
//!
//! Open a [`Runtime`], make [`Tensor`]s, and call ops on them; `examples/layer.rs` shows how. No type of wgpu is part of
//! the API, so that a new wgpu breaks no program.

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
mod ops;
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
pub use runtime::{BindingSummary, Compiled, DispatchSummary, Element, PlanSummary, Runtime, Tensor, Upload};

/// Calls ops by their JavaScript names, for programs that choose them at run time.
pub mod by_name {
    pub use crate::ops::{Setting, Settings, call, names};
}
