//! Ops that map elements one by one. Each is a WGSL expression over `vec4`s, with `lib/elementwise.wgsl` in scope.

use super::call::{Entry, entry};
use crate::error::Result;
use crate::graph::{Scalar, broadcast_shapes};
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

/// The type that two operands are combined in.
pub(super) fn common_type(a: &Tensor, b: &Tensor) -> DType {
    let (a, b) = if a.is_number() { (b, a) } else { (a, b) };
    match (a.dtype(), b.dtype()) {
        (DType::Bool, DType::Bool) => DType::Bool,
        (DType::I32 | DType::Bool, DType::I32) if a.dtype() == DType::I32 || b.is_number() => DType::I32,
        (DType::I64, DType::I64) => DType::I64,
        (DType::I64, DType::I32) if b.is_number() => DType::I64,
        (first, second) if first == second || b.is_number() => float_type(first),
        _ => DType::F32,
    }
}

macro_rules! elementwise_ops {
    (
        unary { $($(#[$unary_doc:meta])* $unary:ident $unary_name:literal => $unary_wgsl:literal,)* }
        binary { $($(#[$binary_doc:meta])* $binary:ident $binary_name:literal => $float_wgsl:literal, $int_wgsl:expr,)* }
        others { $($other:expr,)* }
    ) => {
        impl Tensor {
            $($(#[$unary_doc])*
            pub fn $unary(&self) -> Result<Self> {
                self.unary($unary_name, $unary_wgsl)
            })*
            $($(#[$binary_doc])*
            pub fn $binary<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
                self.binary($binary_name, other.into(), $float_wgsl, $int_wgsl)
            })*
        }

        pub(super) const OPS: &[Entry] = &[
            $(entry!($unary_name, |call| call.tensor("x")?.$unary()),)*
            $(entry!($binary_name, |call| call.tensor("x")?.$binary(call.tensor("other")?)),)*
            $($other,)*
        ];
    };
}

elementwise_ops! {
    unary {
        /// `e^x`.
        exp "exp" => "exp($x)",
        /// The square root.
        sqrt "sqrt" => "sqrt($x)",
        /// `max(x, 0)`.
        relu "relu" => "select($x, vec4f(), $x < vec4f())",
        /// The hyperbolic tangent.
        tanh "tanh" => "bounded_tanh($x)",
        /// `1 / (1 + e^-x)`.
        sigmoid "sigmoid" => "sigmoid($x)",
        /// `x * sigmoid(x)`.
        silu "silu" => "$x * sigmoid($x)",
    }
    binary {
        /// The sum.
        add "add" => "$a + $b", Some("$a + $b"),
        /// The difference.
        sub "sub" => "$a - $b", Some("$a - $b"),
        /// The product.
        mul "mul" => "$a * $b", Some("$a * $b"),
        /// The quotient, which is a float even for integers.
        div "div" => "$a / $b", None,
    }
    others {
        entry!("gelu", |call| {
            let x = call.tensor("x")?;
            if call.choice("approximate", &[("none", false), ("tanh", true)])? { x.gelu_tanh() } else { x.gelu() }
        }),
    }
}

impl Tensor {
    /// The Gaussian error linear unit, in its exact form.
    pub fn gelu(&self) -> Result<Self> {
        self.unary("gelu", "gelu_erf($x)")
    }

    /// The Gaussian error linear unit, in its tanh approximation.
    pub fn gelu_tanh(&self) -> Result<Self> {
        self.unary("gelu", "gelu_tanh($x)")
    }

    fn unary(&self, op: &'static str, expression: &'static str) -> Result<Self> {
        self.runtime().op(op).input("x", self).elementwise(expression, self.shape(), float_type(self.dtype()))
    }

    fn binary(
        &self,
        op: &'static str,
        other: Operand,
        on_floats: &'static str,
        on_ints: Option<&'static str>,
    ) -> Result<Self> {
        let other = other.beside(self)?;
        let (shape, dtype) = (broadcast_shapes(op, self.shape(), other.shape())?, common_type(self, &other));
        let (expression, dtype) = match on_ints.filter(|_| Scalar::of(dtype) == Scalar::Int) {
            Some(on_ints) => (on_ints, if dtype == DType::Bool { DType::I32 } else { dtype }),
            None => (on_floats, float_type(dtype)),
        };
        let (a, b, scalar) = (self.broadcast(op, &shape)?, other.broadcast(op, &shape)?, Scalar::of(dtype));
        self.runtime().op(op).input_as("a", &a, scalar).input_as("b", &b, scalar).elementwise(expression, &shape, dtype)
    }
}
