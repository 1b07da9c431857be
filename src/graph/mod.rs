//! What a computation means, as plain data: primitives over views of typed values. It knows no shader and no device.

mod expression;
mod layout;
mod number;
mod primitive;
mod program;
mod refusal;
mod sliding;
mod taps;
mod user_kernel;

pub(crate) use expression::{Binary, Comparison, Expr, Unary};
pub(crate) use layout::{
    Layout, MAX_ELEMENTS, MAX_RANK, broadcast_shapes, check_public_shape, check_shape, resolve_axis,
};
pub(crate) use number::{Number, Real};
pub(crate) use primitive::{
    Attention, Edge, FOURIER_LENGTHS, Fold, Norm, Pooling, Primitive, Resampling, Rotation, StateRule, Transform,
};
pub use primitive::{Filter, InterpolateOptions};
pub(crate) use program::{Op, Program, Read, Type, Value, Window};
pub(crate) use refusal::Refusal;
pub(crate) use sliding::Geometry;
pub(crate) use taps::{OPENCV_SHARPNESS, Taps};
pub(crate) use user_kernel::UserKernel;
