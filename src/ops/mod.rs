//! The public ops, one file a family. Each checks its arguments, and is a primitive or a composition of others.
//!
//! A method with `#[op]` is the op's one declaration. [`call`] reaches it by name, with its arguments checked, and
//! `generate` writes its TypeScript method and its row of the manual. Names become camelCase.
//!
//! | Attribute | Meaning |
//! |---|---|
//! | `#[op(name = "..")]` | The name in JavaScript, where it is not the method's |
//! | `#[op(alias = "..")]` | Its other names there |
//! | `#[op(gives = ..)]`, `#[ops(gives = ..)]` | What TypeScript may assume of its result, as `generate::Gives`; the default of a family |
//! | `#[op(overloaded)]` | `js/` spells out its forms, which one signature cannot |
//! | `#[op(ggml = "..")]` | The ops of ggml that it covers |
//! | `#[op(writes)]` | It writes in place, and gives the tensor itself |
//! | `#[arg(default = ..)]`, `#[arg(default)]` | The parameter may be left out, as an `Option` may |
//! | `#[arg(option)]` | It is a key of the last argument, an options object. Its doc comment goes with it |
//! | `#[arg(options)]` | It is a struct with `#[derive(Options)]`, whose fields are such keys |
//! | `#[arg(from = ..)]` | A call gives this type, which is converted |
//! | `#[result(name = "..", gives = ..)]` | As for an op, on a field of a struct with `#[derive(Results)]` |
//!
//! Where an option chooses among several Rust methods, a private one declares the op.

mod activation;
mod argument;
mod arithmetic;
mod arrange;
mod attention;
mod axes;
mod bitwise;
mod blocks;
mod call;
mod compare;
mod conv;
mod creation;
mod eigen;
mod einsum;
mod factor;
mod fourier;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod generate;
mod grids;
mod indexing;
mod loss;
mod matrix;
mod norm;
pub(crate) mod operands;
mod patches;
mod position;
mod random;
mod recurrent;
mod reduce;
mod resize;
mod sampling;
mod scan;
mod scatter;
mod sort;
mod special;
mod spectrogram;
mod supports;
mod trigonometry;
mod view;
mod warp;
mod window;

pub use arithmetic::Rounding;
pub use arrange::{Pad, PadMode};
pub use attention::AttentionOptions;
pub use call::{Setting, Settings, call, names};
pub use conv::ConvOptions;
pub use eigen::{Eigen, Svd};
pub use factor::{Qr, QrMode, SignAndLog};
pub use fourier::FftNorm;
pub use grids::Indexing;
pub use loss::{ClassLossOptions, Reduction};
pub use operands::Operand;
pub use position::{RopeOptions, Yarn};
pub use recurrent::Scanned;
pub use scatter::ScatterFold;
pub use sort::Sorted;
pub use spectrogram::StftOptions;
pub use warp::{GridMode, GridPadding};
pub use window::Sliding;

/// In the order of the manual.
const FAMILIES: &[call::Family] = &[
    creation::FAMILY,
    grids::FAMILY,
    random::FAMILY,
    einsum::FAMILY,
    view::FAMILY,
    axes::FAMILY,
    arithmetic::FAMILY,
    trigonometry::FAMILY,
    special::FAMILY,
    bitwise::FAMILY,
    compare::FAMILY,
    activation::FAMILY,
    arrange::FAMILY,
    indexing::FAMILY,
    scatter::FAMILY,
    reduce::FAMILY,
    scan::FAMILY,
    sort::FAMILY,
    sampling::FAMILY,
    norm::FAMILY,
    loss::FAMILY,
    matrix::FAMILY,
    factor::FAMILY,
    eigen::FAMILY,
    fourier::FAMILY,
    spectrogram::FAMILY,
    conv::FAMILY,
    window::FAMILY,
    resize::FAMILY,
    warp::FAMILY,
    patches::FAMILY,
    position::FAMILY,
    attention::FAMILY,
    recurrent::FAMILY,
];
