//! What ops that map elements one by one have in common: operands, result types and broadcasting.
//!
//! Such an op is a WGSL expression over `vec4`s. It may call the functions of the libraries in `shaders/lib`.

use crate::error::{Result, ensure};
use crate::graph::{Param, Scalar, broadcast_shapes};
use crate::runtime::OpBuilder;
use crate::{DType, Tensor};

/// A tensor, or a number that takes its type from the other operand.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operand<'a> {
    /// Broadcast as in NumPy.
    Tensor(&'a Tensor),
    /// The same value for every element.
    Number(f64),
}

impl<'a> From<&'a Tensor> for Operand<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

macro_rules! operand_from_number {
    ($($type:ty),*) => {
        $(impl From<$type> for Operand<'_> {
            fn from(number: $type) -> Self {
                Self::Number(number.into())
            }
        })*
    };
}
operand_from_number!(f64, f32, i32);

impl Operand<'_> {
    pub(super) fn beside(self, other: &Tensor) -> Result<Tensor> {
        match self {
            Self::Tensor(tensor) => Ok(tensor.clone()),
            Self::Number(number) => other.runtime().number(number, other.dtype()),
        }
    }
}

/// The type of a float result: a float keeps its type, and all else gives `f32`.
pub(super) fn float_type(dtype: DType) -> DType {
    if matches!(dtype, DType::F16 | DType::BF16) { dtype } else { DType::F32 }
}

/// The type of a result whose values are only moved: blocks give `f32`.
pub(super) fn plain_type(dtype: DType) -> DType {
    if dtype.is_quantized() { DType::F32 } else { dtype }
}

/// The type of a sum or product: `bool` counts as `i32`.
pub(super) fn number_type(dtype: DType) -> DType {
    if dtype == DType::Bool { DType::I32 } else { plain_type(dtype) }
}

/// The type that two operands are combined in.
pub(super) fn common_type(a: &Tensor, b: &Tensor) -> DType {
    let (a, b) = if a.is_number() { (b, a) } else { (a, b) };
    match (a.dtype(), b.dtype()) {
        (first, second) if first == second => plain_type(first),
        (first, DType::I32) if b.is_number() => number_type(first),
        (first, _) if b.is_number() => float_type(first),
        _ => DType::F32,
    }
}

/// The type of a float result of some operands: theirs if they agree.
pub(super) fn common_float_type(first: &Tensor, others: &[Option<&Tensor>]) -> DType {
    let agree = others.iter().flatten().all(|other| common_type(first, other) == first.dtype());
    if agree { float_type(first.dtype()) } else { DType::F32 }
}

/// A setting's value as an element of a tensor of type `dtype`.
pub(super) fn element_param(op: &str, value: f64, dtype: DType) -> Result<Param> {
    if Scalar::of(dtype) == Scalar::Float {
        return Ok((value as f32).into());
    }
    ensure!(f64::from(value as i32) == value, InvalidArgument, "{op}: {dtype} cannot hold the value {value}");
    Ok((value as i32).into())
}

/// An expression on floats, and for an op that keeps an integer type, one on integers.
pub(super) type Formula = (&'static str, Option<&'static str>);

fn choose((on_floats, on_ints): Formula, dtype: DType) -> (&'static str, DType) {
    match on_ints.filter(|_| Scalar::of(dtype) == Scalar::Int) {
        Some(on_ints) => (on_ints, number_type(dtype)),
        None => (on_floats, float_type(dtype)),
    }
}

/// Declares methods and their table of entries from formulas: of `$x` for `unary`, of `$a` and `$b` for `binary`.
macro_rules! formulas {
    ($table:ident: unary $($(#[$doc:meta])* $method:ident $name:literal => $floats:literal $(| $ints:literal)?,)*) => {
        impl Tensor {
            $($(#[$doc])*
            pub fn $method(&self) -> Result<Self> {
                self.unary($name, ($floats, formulas!(@optional $($ints)?)), &[])
            })*
        }
        pub(super) const $table: &[Entry] = &[$(entry!($name, |call| call.unary(Tensor::$method))),*];
    };
    ($table:ident: binary $($(#[$doc:meta])* $method:ident $name:literal => $floats:literal $(| $ints:literal)?,)*) => {
        impl Tensor {
            $($(#[$doc])*
            pub fn $method<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
                self.binary($name, other.into(), ($floats, formulas!(@optional $($ints)?)), &[])
            })*
        }
        pub(super) const $table: &[Entry] = &[$(entry!($name, |call| call.binary(|x, other| x.$method(other)))),*];
    };
    (@optional) => { None };
    (@optional $ints:literal) => { Some($ints) };
}
pub(super) use formulas;

fn with_params(op: OpBuilder, params: &[(&'static str, f32)]) -> OpBuilder {
    params.iter().fold(op, |op, &(name, value)| op.param(name, value))
}

impl Tensor {
    pub(super) fn unary(&self, op: &'static str, formula: Formula, params: &[(&'static str, f32)]) -> Result<Self> {
        let (expression, dtype) = choose(formula, self.dtype());
        let op = self.runtime().op(op).input_as("x", self, Scalar::of(dtype));
        with_params(op, params).elementwise(expression, self.shape(), dtype)
    }

    pub(super) fn binary(
        &self,
        op: &'static str,
        other: Operand,
        formula: Formula,
        params: &[(&'static str, f32)],
    ) -> Result<Self> {
        let other = other.beside(self)?;
        let (expression, dtype) = choose(formula, common_type(self, &other));
        let (op, shape) = self.paired_with(op, &other, Scalar::of(dtype))?;
        with_params(op, params).elementwise(expression, &shape, dtype)
    }

    /// Starts an op on `a` and `b`, broadcast together, and gives their shape.
    pub(super) fn paired_with(&self, op: &'static str, b: &Self, scalar: Scalar) -> Result<(OpBuilder, Vec<usize>)> {
        let shape = broadcast_shapes(op, self.shape(), b.shape())?;
        let (a, b) = (self.broadcast(op, &shape)?, b.broadcast(op, &shape)?);
        Ok((self.runtime().op(op).input_as("a", &a, scalar).input_as("b", &b, scalar), shape))
    }

    /// This tensor if it has the type already, else a converted copy.
    pub(super) fn as_type(&self, op: &'static str, dtype: DType) -> Result<Self> {
        if self.dtype() == dtype { Ok(self.clone()) } else { self.converted(op, dtype) }
    }
}
