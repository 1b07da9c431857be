//! Joins tensors.

use super::call::{Entry, entry};
use crate::error::{Result, ensure, error};
use crate::graph::{MAX_RANK, Scalar, resolve_axis, shader};
use crate::{DType, Runtime, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("concat", |call| call.runtime.concat(&call.rest(), call.or("axis", 0)?)),
    entry!("stack", |call| call.runtime.stack(&call.rest(), call.or("axis", 0)?)),
];

/// Each input of one join, with the param that says where it ends. More inputs make a tree of joins.
const PARTS: [(&str, &str); 4] = [("part0", "end0"), ("part1", "end1"), ("part2", "end2"), ("part3", "end3")];

impl Runtime {
    /// Joins tensors along an axis. Their other sizes must be equal.
    pub fn concat(&self, tensors: &[Tensor], axis: isize) -> Result<Tensor> {
        let first =
            tensors.first().ok_or_else(|| error!(InvalidArgument, "concat: there must be at least one tensor"))?;
        let axis = resolve_axis("concat", axis, first.rank())?;
        let mut shape = first.shape().to_vec();
        shape[axis] = 0;
        for tensor in tensors {
            ensure!(
                tensor.rank() == first.rank()
                    && (0..first.rank()).all(|it| it == axis || tensor.shape()[it] == shape[it]),
                InvalidArgument,
                "concat: shapes {:?} and {:?} must be equal but for axis {axis}",
                first.shape(),
                tensor.shape()
            );
            shape[axis] = shape[axis].saturating_add(tensor.shape()[axis]);
        }
        self.check_new_tensor("concat", &shape, DType::F32)?;

        let uniform = tensors.iter().all(|tensor| tensor.dtype() == first.dtype()) && !first.dtype().is_quantized();
        if uniform && first.dtype() == DType::I64 {
            let words = tensors.iter().map(|tensor| tensor.words("concat")).collect::<Result<Vec<_>>>()?;
            return Ok(self.join(&words, axis, DType::I32)?.words_as(DType::I64, &shape));
        }
        self.join(tensors, axis, if uniform { first.dtype() } else { DType::F32 })
    }

    /// Joins tensors of one shape along a new axis.
    pub fn stack(&self, tensors: &[Tensor], axis: isize) -> Result<Tensor> {
        let first =
            tensors.first().ok_or_else(|| error!(InvalidArgument, "stack: there must be at least one tensor"))?;
        ensure!(
            first.rank() < MAX_RANK,
            InvalidArgument,
            "stack: the result's rank would pass the limit of {MAX_RANK}"
        );
        let (axis, mut shape) = (resolve_axis("stack", axis, first.rank() + 1)?, first.shape().to_vec());
        shape.insert(axis, 1);
        let raised = tensors.iter().map(|tensor| {
            let (a, b) = (first.shape(), tensor.shape());
            ensure!(a == b, InvalidArgument, "stack: shapes {a:?} and {b:?} must be equal");
            tensor.reshaped(&shape)
        });
        self.concat(&raised.collect::<Result<Vec<_>>>()?, axis as isize)
    }

    fn join(&self, tensors: &[Tensor], axis: usize, dtype: DType) -> Result<Tensor> {
        if tensors.len() > PARTS.len() {
            let joined = tensors.chunks(PARTS.len()).map(|some| self.join(some, axis, dtype));
            return self.join(&joined.collect::<Result<Vec<_>>>()?, axis, dtype);
        }
        let mut shape = tensors[0].shape().to_vec();
        shape[axis] = tensors.iter().map(|tensor| tensor.shape()[axis]).sum();
        let (mut op, mut end, mut quads) = (self.op("concat").constant("PARTS", tensors.len()), 0, true);
        for (tensor, (port, end_param)) in tensors.iter().zip(PARTS) {
            end += tensor.shape()[axis..].iter().product::<usize>();
            quads &= end % 4 == 0;
            op = op.input_as(port, tensor, Scalar::of(dtype)).param(end_param, end);
        }
        op.flag("QUADS", quads).param("span", end).indexed(shader!("concat"), &shape, dtype)
    }
}
