//! The ops, one file a family. Each is a method that checks shapes and picks a kernel, and a row of its file's `OPS`.

mod activation;
mod argmax;
mod arithmetic;
mod arrange;
mod attention;
mod attention_launch;
mod call;
mod compare;
mod concat;
mod conv;
mod copy;
mod creation;
mod elementwise;
mod gather;
mod matmul;
mod matvec;
mod norm;
mod quantize;
mod recurrent;
mod reduce;
mod resize;
mod rope;
mod rows;
mod sample;
mod scan;
mod solve;
mod sort;
mod supports;
mod tiles;
mod window;

pub use arrange::Pad;
pub use attention::AttentionOptions;
pub use call::{Setting, Settings, call, names};
pub use conv::ConvOptions;
pub use elementwise::Operand;
pub use recurrent::Scanned;
pub use resize::{Filter, InterpolateOptions};
pub use rope::{RopeOptions, Yarn};
pub use sort::Sorted;
pub use window::Sliding;

use self::call::Entry;

const FAMILIES: &[&[Entry]] = &[
    activation::OPS,
    activation::UNARY,
    argmax::OPS,
    arithmetic::BINARY,
    arithmetic::OPS,
    arithmetic::UNARY,
    arrange::OPS,
    attention::OPS,
    compare::OPS,
    concat::OPS,
    conv::OPS,
    copy::OPS,
    creation::OPS,
    gather::OPS,
    matmul::OPS,
    norm::OPS,
    recurrent::OPS,
    reduce::OPS,
    resize::OPS,
    rope::OPS,
    rows::OPS,
    sample::OPS,
    scan::OPS,
    solve::OPS,
    sort::OPS,
    window::OPS,
];
