//! Kernels that move values to other places.

use super::View;
use crate::DType;
use crate::backend::webgpu::compile::{Param, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::{Edge, Number, Type};

/// Each input of one join, with the param that says where it ends. More inputs make a tree of joins.
const PARTS: [(&str, &str); 4] = [("part0", "end0"), ("part1", "end1"), ("part2", "end2"), ("part3", "end3")];

pub(super) fn concat(parts: &[View], axis: usize, dtype: DType) -> Result<View> {
    if parts.len() > PARTS.len() {
        let joined = parts.chunks(PARTS.len()).map(|some| concat(some, axis, dtype));
        return concat(&joined.collect::<Result<Vec<_>>>()?, axis, dtype);
    }
    let mut shape = parts[0].shape.clone();
    shape[axis] = parts.iter().map(|part| part.shape[axis]).sum();
    let (mut kernel, mut end, mut in_fours) = (parts[0].kernel().constant("PARTS", parts.len()), 0, true);
    for (part, (port, end_param)) in parts.iter().zip(PARTS) {
        end += part.shape[axis..].iter().product::<usize>();
        in_fours &= end % 4 == 0;
        kernel = kernel.input_as(port, part, Scalar::of(dtype)).param(end_param, end);
    }
    kernel.flag("VEC4S", in_fours).param("span", end).indexed(shader!("kernels/concat"), &shape, dtype)
}

/// [`concat`] along the last axis, with no kernel for a single part.
pub(super) fn side_by_side(mut parts: Vec<View>) -> Result<View> {
    if parts.len() == 1 { Ok(parts.remove(0)) } else { concat(&parts, parts[0].rank() - 1, parts[0].dtype()) }
}

impl View {
    pub fn shift(&self, axis: usize, by: i64, edge: Edge, Type { shape, dtype }: &Type) -> Result<Self> {
        let (size, scalar) = (self.shape[axis], Scalar::of(*dtype));
        // The kernel's places are then never negative, so an unsigned remainder serves.
        let by = if edge == Edge::Circular { by.rem_euclid(size.max(1) as i64) - size as i64 } else { by };
        let fill = if let Edge::Constant(fill) = edge { fill } else { Number::ZERO };
        (self.kernel().input_as("x", self, scalar))
            .flag("CONSTANT", matches!(edge, Edge::Constant(_)))
            .flag("REFLECT", edge == Edge::Reflect)
            .flag("CIRCULAR", edge == Edge::Circular)
            .param("fill", Param::of(fill, scalar))
            .param("shift", by as i32)
            .param("size", size)
            .param("len", shape[axis])
            .param("inner", self.inner_len(axis))
            .indexed(shader!("kernels/shift"), shape, *dtype)
    }

    pub fn gather(&self, axis: usize, indices: &Self, checked: bool, dtype: DType) -> Result<Self> {
        (self.kernel().input_as("x", self, Scalar::of(dtype)).int_input("indices", indices))
            .checks_indices(checked)
            .flag("CHECKED", checked)
            .param("size", self.shape[axis])
            .param("len", indices.shape[axis])
            .param("inner", indices.inner_len(axis))
            .indexed(shader!("kernels/gather"), &indices.shape, dtype)
    }
}
