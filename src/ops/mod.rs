//! The public ops, one file a family. Each checks its arguments, and is a primitive or a composition of others.
//!
//! A method with `#[op]` is the op's one declaration. [`call`] reaches it by name, with its arguments checked, and
//! `generate` writes its TypeScript method and its row of the manual. Names become camelCase.
//!
//! | Attribute | Meaning |
//! |---|---|
//! | `#[op(name = "..")]` | The name in JavaScript, where it is not the method's |
//! | `#[op(ggml = "..")]` | The ops of ggml that it covers |
//! | `#[op(writes)]` | It writes in place, and gives the tensor itself |
//! | `#[arg(default = ..)]`, `#[arg(default)]` | The parameter may be left out, as an `Option` may |
//! | `#[arg(option)]` | It is a key of the last argument, an options object. Its doc comment goes with it |
//! | `#[arg(options)]` | It is a struct with `#[derive(Options)]`, whose fields are such keys |
//! | `#[arg(from = ..)]` | A call gives this type, which is converted |
//!
//! Where an option chooses among several Rust methods, a private one declares the op.

mod activation;
mod argument;
mod arithmetic;
mod arrange;
mod attention;
mod call;
mod compare;
mod conv;
mod creation;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod generate;
mod indexing;
mod matrix;
mod norm;
mod operands;
mod position;
mod recurrent;
mod reduce;
mod resize;
mod sort;
mod supports;
mod view;
mod window;

pub use arrange::Pad;
pub use attention::AttentionOptions;
pub use call::{Setting, Settings, call, names};
pub use conv::ConvOptions;
pub use operands::Operand;
pub use position::{RopeOptions, Yarn};
pub use recurrent::Scanned;
pub use sort::Sorted;
pub use window::Sliding;

/// In the order of the manual.
const FAMILIES: &[call::Family] = &[
    creation::FAMILY,
    view::FAMILY,
    arithmetic::FAMILY,
    compare::FAMILY,
    activation::FAMILY,
    arrange::FAMILY,
    indexing::FAMILY,
    reduce::FAMILY,
    sort::FAMILY,
    norm::FAMILY,
    matrix::FAMILY,
    conv::FAMILY,
    window::FAMILY,
    resize::FAMILY,
    position::FAMILY,
    attention::FAMILY,
    recurrent::FAMILY,
];
