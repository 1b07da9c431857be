//! What ops have in common: numbers as operands, the types of results, and broadcasting into an expression.

use crate::error::{Result, ensure, error};
use crate::graph::{Expr, Number, Primitive, Refusal, broadcast_shapes};
use crate::{DType, Runtime, Tensor};

/// A tensor, or a number that takes its type from the other operand.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operand<'a> {
    /// Broadcast as in NumPy.
    Tensor(&'a Tensor),
    /// The same value for every element.
    Number(f64),
    /// Likewise, with all 64 bits.
    Integer(i64),
}

impl<'a> From<&'a Tensor> for Operand<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

macro_rules! operand_from_number {
    ($($type:ty => $variant:ident),*) => {
        $(impl From<$type> for Operand<'_> {
            fn from(number: $type) -> Self {
                Self::$variant(number.into())
            }
        })*
    };
}
operand_from_number!(f64 => Number, f32 => Number, i32 => Number, i64 => Integer);

impl Operand<'_> {
    pub(crate) fn beside(self, runtime: &Runtime, dtype: DType) -> Result<Tensor> {
        let (integer, real) = match self {
            Self::Tensor(tensor) => return Ok(tensor.clone()),
            Self::Number(number) => (as_integer(number), number),
            Self::Integer(integer) => (Some(integer), integer as f64),
        };
        let whole = integer.filter(|_| dtype.is_whole()).and_then(|integer| {
            let holder = [number_type(dtype), DType::I32, DType::I64].into_iter().find(|it| it.holds(integer))?;
            Some((Number::Integer(integer), holder))
        });
        let (number, dtype) = whole.unwrap_or((Number::real(real), DType::F32));
        Ok(runtime.apply("number", Primitive::Fill(number), &[], &[], dtype)?.into_number())
    }
}

fn as_integer(value: f64) -> Option<i64> {
    i64::try_from(value as i128).ok().filter(|&integer| integer as f64 == value)
}

/// A setting's value as an element of a tensor of type `dtype`.
pub(crate) fn element(op: &str, value: f64, dtype: DType) -> Result<Number> {
    match dtype {
        DType::Bool => Ok(Number::Integer((value != 0.0).into())),
        _ if dtype.is_whole() => as_integer(value)
            .filter(|&integer| dtype.holds(integer))
            .map(Number::Integer)
            .ok_or_else(|| error!(InvalidArgument, "{op}: {dtype} cannot hold the value {value}")),
        _ => Ok(Number::real(value)),
    }
}

pub(crate) fn check_indices(op: &str, indices: &Tensor) -> Result<()> {
    let dtype = indices.dtype();
    ensure!(is_integer(dtype), InvalidArgument, "{op}: indices must be integers, such as i32 or i64, not {dtype}");
    Ok(())
}

pub(crate) fn is_integer(dtype: DType) -> bool {
    dtype.is_whole() && dtype != DType::Bool
}

/// The type of a float result: a float keeps its type, and all else gives `f32`.
pub(crate) fn float_type(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { DType::F32 }
}

/// The type of a result whose values are only moved: blocks give `f32`.
pub(crate) fn plain_type(dtype: DType) -> DType {
    if dtype.is_quantized() { DType::F32 } else { dtype }
}

/// The type of a result of arithmetic: `bool` counts as `i32`.
pub(crate) fn number_type(dtype: DType) -> DType {
    if dtype == DType::Bool { DType::I32 } else { plain_type(dtype) }
}

/// The type that two operands are combined in.
pub(crate) fn common_type(a: &Tensor, b: &Tensor) -> DType {
    let (a, b) = if a.is_number() { (b, a) } else { (a, b) };
    if b.is_number() && a.dtype().is_float() { a.dtype() } else { a.dtype().promote(b.dtype()) }
}

/// [`common_type`] for a first operand and some optional ones.
pub(crate) fn common_type_of(first: &Tensor, others: &[Option<&Tensor>]) -> DType {
    others.iter().flatten().fold(plain_type(first.dtype()), |dtype, other| dtype.promote(common_type(first, other)))
}

impl Tensor {
    /// This tensor as the nth input of an expression that gives `dtype`.
    pub(crate) fn as_input(&self, nth: usize, dtype: DType) -> Expr {
        match (self.dtype().is_whole(), dtype.is_whole()) {
            (true, false) => Expr::Input(nth).cast(DType::F32),
            (_, true) if self.dtype() != dtype => Expr::Input(nth).cast(dtype),
            _ => Expr::Input(nth),
        }
    }

    /// An expression of this tensor, input 0, and of others, all broadcast together.
    pub(crate) fn map(&self, op: &'static str, others: &[&Self], expr: Expr, dtype: DType) -> Result<Self> {
        let shape =
            others.iter().try_fold(self.shape().to_vec(), |shape, it| broadcast_shapes(op, &shape, it.shape()))?;
        let inputs = [self].into_iter().chain(others.iter().copied()).map(|input| input.broadcast(op, &shape));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        self.runtime().apply(op, Primitive::Map(expr), &inputs.iter().collect::<Vec<_>>(), &shape, dtype)
    }

    /// A function of each value, in the type that `result_type` gives for this tensor's.
    pub(crate) fn unary(
        &self,
        op: &'static str,
        result_type: fn(DType) -> DType,
        function: &dyn Fn(Expr) -> Expr,
    ) -> Result<Self> {
        let dtype = result_type(self.dtype());
        self.map(op, &[], function(self.as_input(0, dtype)), dtype)
    }

    /// A function of each pair of values, in the type that `result_type` gives for the two operands.
    pub(crate) fn binary(
        &self,
        op: &'static str,
        other: Operand,
        result_type: fn(&Self, &Self) -> DType,
        function: &dyn Fn(Expr, Expr) -> Expr,
    ) -> Result<Self> {
        let other = self.operand(other)?;
        let dtype = result_type(self, &other);
        self.map(op, &[&other], function(self.as_input(0, dtype), other.as_input(1, dtype)), dtype)
    }

    pub(crate) fn operand(&self, other: Operand) -> Result<Self> {
        other.beside(self.runtime(), self.dtype())
    }

    /// An `f32` result in the float type of `x`.
    pub(crate) fn as_float_of(&self, op: &'static str, x: &Self) -> Result<Self> {
        self.as_type(op, float_type(x.dtype()))
    }

    /// The same values, whose reads fail if any of `is_bad` holds.
    pub(crate) fn unless(&self, op: &'static str, is_bad: &Self, refusal: Refusal) -> Result<Self> {
        let index = Expr::Input(0).select(i64::from(refusal.index()), 0);
        let index = is_bad.untracked().any(&[], false)?.map(op, &[], index, DType::I32)?.raised(0);
        self.add(&self.runtime().zeros(&[1], self.dtype())?.pick(op, 0, &index, true)?.at(0, 0))
    }

    /// This tensor if it has the type already, else a converted copy.
    pub(crate) fn as_type(&self, op: &'static str, dtype: DType) -> Result<Self> {
        if self.dtype() == dtype { Ok(self.clone()) } else { self.converted(op, dtype) }
    }
}

/// A formula of some tensors, which are broadcast together and converted to the kind of number that `dtype` is.
pub(crate) fn compute<const COUNT: usize>(
    op: &'static str,
    dtype: DType,
    inputs: [&Tensor; COUNT],
    formula: &dyn Fn([Expr; COUNT]) -> Expr,
) -> Result<Tensor> {
    inputs[0].map(op, &inputs[1..], formula(std::array::from_fn(|nth| inputs[nth].as_input(nth, dtype))), dtype)
}

/// [`compute`] for an `f32` result.
pub(crate) fn floats<const COUNT: usize>(
    op: &'static str,
    inputs: [&Tensor; COUNT],
    formula: &dyn Fn([Expr; COUNT]) -> Expr,
) -> Result<Tensor> {
    compute(op, DType::F32, inputs, formula)
}

impl Runtime {
    /// A formula of the coordinates alone.
    pub(crate) fn tabulate(&self, op: &'static str, shape: &[usize], dtype: DType, formula: Expr) -> Result<Tensor> {
        self.apply(op, Primitive::Map(formula), &[], shape, dtype)
    }
}

/// The result type of a function of two floats.
pub(crate) fn as_floats(a: &Tensor, b: &Tensor) -> DType {
    float_type(common_type(a, b))
}

/// The result type of a function that keeps integers whole.
pub(crate) fn as_numbers(a: &Tensor, b: &Tensor) -> DType {
    number_type(common_type(a, b))
}
