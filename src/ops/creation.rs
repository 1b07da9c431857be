//! Tensors made from nothing but numbers, or joined from others.

use weftml_macros::ops;

use super::operands::{Operand, element, number_type, plain_type};
use crate::error::{Result, ensure, error};
use crate::graph::{Expr, MAX_ELEMENTS, MAX_RANK, Primitive, resolve_axis};
use crate::{DType, Runtime, Tensor};

/// New tensors. These are methods of the runtime.
#[ops(gives = Any)]
impl Runtime {
    /// A tensor of zeros, of any type.
    #[op]
    pub fn zeros(&self, shape: &[usize], #[arg(default = DType::F32)] dtype: DType) -> Result<Tensor> {
        self.filled("zeros", shape, 0.0, dtype)
    }

    /// A tensor of ones.
    #[op]
    pub fn ones(&self, shape: &[usize], #[arg(default = DType::F32)] dtype: DType) -> Result<Tensor> {
        self.filled("ones", shape, 1.0, dtype)
    }

    /// A tensor of one value, which may be infinite or NaN.
    #[op(ggml = "FILL")]
    pub fn full(&self, shape: &[usize], value: f64, #[arg(default = DType::F32)] dtype: DType) -> Result<Tensor> {
        self.filled("full", shape, value, dtype)
    }

    /// Zeros in the shape and type of a tensor.
    #[op]
    pub fn zeros_like(&self, tensor: &Tensor, dtype: Option<DType>) -> Result<Tensor> {
        self.full_like(tensor, 0.0, dtype)
    }

    /// Ones in the shape and type of a tensor.
    #[op]
    pub fn ones_like(&self, tensor: &Tensor, dtype: Option<DType>) -> Result<Tensor> {
        self.full_like(tensor, 1.0, dtype)
    }

    /// One value in the shape and type of a tensor.
    #[op]
    pub fn full_like(&self, tensor: &Tensor, value: f64, dtype: Option<DType>) -> Result<Tensor> {
        self.filled("fullLike", tensor.shape(), value, dtype.unwrap_or(plain_type(tensor.dtype())))
    }

    /// The vector `start`, `start + step`, and so on, up to but not including `end`.
    #[op(ggml = "ARANGE", overloaded)]
    pub fn arange(
        &self,
        #[arg(default = 0.0)] start: f64,
        end: f64,
        #[arg(default = 1.0)] step: f64,
        #[arg(option, default = DType::F32)] dtype: DType,
    ) -> Result<Tensor> {
        const OP: &str = "arange";
        let len = ((end - start) / step).ceil().max(0.0);
        ensure!(
            [start, end, step].iter().all(|it| it.is_finite()) && step != 0.0 && len <= MAX_ELEMENTS as f64,
            InvalidArgument,
            "{OP}: from {start} to {end} with step {step} must be finite and have at most {MAX_ELEMENTS} values"
        );
        let kind = if dtype.is_whole() { number_type(dtype) } else { DType::F32 };
        let first = element(OP, start, kind)?;
        element(OP, start + step * (len - 1.0).max(0.0), kind)?;
        let step = element(OP, step, if kind.is_whole() { DType::I64 } else { kind })?;
        let values = self.tabulate(OP, &[len as usize], kind, Expr::Coordinate(0).cast(kind) * step + first)?;
        if dtype == kind { Ok(values) } else { values.cast(dtype) }
    }

    /// Joins tensors along an axis that they have. Their other sizes must be equal.
    #[op(ggml = "CONCAT", alias = "cat")]
    pub fn concat(&self, tensors: &[Tensor], #[arg(default = 0)] axis: isize) -> Result<Tensor> {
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
        let dtype = tensors.iter().fold(plain_type(first.dtype()), |dtype, tensor| dtype.promote(tensor.dtype()));
        self.apply("concat", Primitive::Concat { axis }, &tensors.iter().collect::<Vec<_>>(), &shape, dtype)
    }

    /// Joins tensors of one shape along a new axis.
    #[op]
    pub fn stack(&self, tensors: &[Tensor], #[arg(default = 0)] axis: isize) -> Result<Tensor> {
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

    /// A tensor of rank 0.
    pub fn scalar(&self, value: f64, dtype: DType) -> Result<Tensor> {
        self.full(&[], value, dtype)
    }

    /// A plain number as an operand beside a tensor of type `beside`. Unlike a scalar tensor, it has no say in
    /// the result's type, unless it stands beside integers that cannot hold it.
    pub fn number(&self, value: f64, beside: DType) -> Result<Tensor> {
        Operand::Number(value).beside(self, beside)
    }

    fn filled(&self, op: &'static str, shape: &[usize], value: f64, dtype: DType) -> Result<Tensor> {
        self.check_new_tensor(op, shape, dtype)?;
        if dtype.is_quantized() && value != 0.0 {
            return self.filled(op, shape, value, DType::F32)?.cast(dtype);
        }
        self.apply(op, Primitive::Fill(element(op, value, dtype)?), &[], shape, dtype)
    }
}
