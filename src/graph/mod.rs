//! Graphs as plain data: what each op computes, and how it views its inputs.

mod capabilities;
mod layout;
mod op;
mod program;

pub use capabilities::Capabilities;
pub(crate) use layout::{Layout, MAX_ELEMENTS, MAX_RANK, broadcast_shapes, check_shape, resolve_axis};
pub(crate) use op::{Form, Grid, Op, Param, Port, Scalar, Shader, shader};
pub(crate) use program::{Program, Read, Value, Window};
