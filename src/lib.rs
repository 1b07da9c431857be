//! Weft compiles tensor graphs and runs them as WGSL kernels on WebGPU, natively and in the browser.
//!
//! Open a [`Runtime`], make [`Tensor`]s, and call ops on them; `examples/layer.rs` shows how. No type of wgpu is part of
//! the API, so that a new wgpu breaks no program.

// The op table, which the unit tests read too, names the crate as its users do.
#[cfg(test)]
extern crate self as weftml;

mod autodiff;
mod backend;
mod dtype;
mod error;
#[cfg(not(fuzzing))]
mod formats;
#[cfg(fuzzing)]
pub mod formats;
mod generate;
mod graph;
// Embeddings and the warm-up are reached only from the browser, whose build finds any code that is dead.
#[cfg_attr(not(target_arch = "wasm32"), allow(dead_code, unused_imports))]
mod models;
#[cfg_attr(not(target_arch = "wasm32"), allow(dead_code, unused_imports))]
mod onnx;
mod ops;
mod runtime;
mod sorting;
#[cfg(target_arch = "wasm32")]
mod web;

pub use backend::{
    BackendKind, BindingSummary, Capabilities, DeviceInfo, DispatchSummary, DispatchTime, PlanSummary, PowerPreference,
    RuntimeOptions, Stats,
};
pub use dtype::DType;
pub use error::{Error, ErrorCode, Result};
pub use graph::{Filter, InterpolateOptions};
pub use ops::{
    AttentionOptions, ClassLossOptions, ConvOptions, Eigen, FftNorm, GridMode, GridPadding, Indexing, Operand, Pad,
    PadMode, Qr, QrMode, Reduction, RopeOptions, Rounding, Scanned, ScatterFold, SignAndLog, Sliding, Sorted,
    StftOptions, Svd, Yarn,
};
pub use runtime::{Compiled, Element, Runtime, Tensor, Upload};

/// Calls ops by their JavaScript names, for programs that choose them at run time.
pub mod by_name {
    pub use crate::ops::{Setting, Settings, call, names};
}

/// Language models: open a [`Model`](llm::Model), and generate tokens in a [`Session`](llm::Session) of it.
///
/// These deal in token ids. `examples/chat` adds a tokenizer and a chat template.
pub mod llm {
    pub use crate::generate::{Sampling, Session};
    pub use crate::models::{LoadOptions, Model, ModelInfo};
}
