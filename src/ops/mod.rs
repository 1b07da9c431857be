//! The ops, one file a family. Each is a method that checks shapes and picks a kernel, and a row of its file's `OPS`.

mod attention;
mod call;
mod concat;
mod copy;
mod creation;
mod elementwise;
mod matmul;
mod matvec;
mod norm;
mod reduce;
mod rope;
mod rows;
mod sample;
mod tiles;

pub use attention::AttentionOptions;
pub use call::{Setting, Settings, call, names};
pub use elementwise::Operand;
pub use rope::{RopeOptions, Yarn};

use self::call::Entry;

const FAMILIES: &[&[Entry]] = &[
    attention::OPS,
    concat::OPS,
    copy::OPS,
    creation::OPS,
    elementwise::OPS,
    matmul::OPS,
    norm::OPS,
    reduce::OPS,
    rope::OPS,
    rows::OPS,
    sample::OPS,
];
