//! Arithmetic and the functions of a maths library.

use super::call::{Entry, entry};
use super::elementwise::{Operand, formulas};
use crate::Tensor;
use crate::error::{Result, ensure};

formulas! { UNARY: unary
    /// The absolute value.
    abs "abs" => "abs($x)" | "abs($x)",
    /// `-x`.
    neg "neg" => "-$x" | "-$x",
    /// -1, 0 or 1.
    sign "sign" => "sign($x)" | "sign($x)",
    /// `x * x`.
    square "square" => "$x * $x" | "$x * $x",
    /// The square root.
    sqrt "sqrt" => "total_sqrt($x)",
    /// `1 / sqrt(x)`.
    rsqrt "rsqrt" => "1 / total_sqrt($x)",
    /// `1 / x`.
    reciprocal "reciprocal" => "1 / $x",
    /// `e^x`.
    exp "exp" => "total_exp($x)",
    /// `e^x - 1`, accurate near 0.
    expm1 "expm1" => "exp_minus_one($x)",
    /// The natural logarithm.
    log "log" => "log_with_excess($x, $x - 1)",
    /// `log(1 + x)`, accurate near 0.
    log1p "log1p" => "log_with_excess(1 + $x, $x)",
    /// The sine, accurate at any angle.
    sin "sin" => "sine($x)",
    /// The cosine, accurate at any angle.
    cos "cos" => "cosine($x)",
    /// The error function.
    erf "erf" => "error_function($x)",
    /// Rounds down.
    floor "floor" => "floor($x)" | "$x",
    /// Rounds up.
    ceil "ceil" => "ceil($x)" | "$x",
    /// Rounds towards zero.
    trunc "trunc" => "trunc($x)" | "$x",
}

formulas! { BINARY: binary
    /// The sum. Integers wrap round.
    add "add" => "$a + $b" | "$a + $b",
    /// The difference.
    sub "sub" => "$a - $b" | "$a - $b",
    /// The product.
    mul "mul" => "$a * $b" | "$a * $b",
    /// The quotient, which is a float even for integers.
    div "div" => "$a / $b",
    /// This to the power of `other`, as a float. A negative base needs a whole exponent.
    pow "pow" => "power($a, $b)",
    /// The quotient rounded down. An integer divided by 0 stays as it is.
    floor_divide "floorDivide" => "floor_ratio($a, $b)" | "floor_quotient($a, $b)",
    /// What `floor_divide` leaves, which has the sign of `other`.
    remainder "remainder" => "$a - $b * floor_ratio($a, $b)" | "$a - $b * floor_quotient($a, $b)",
    /// The smaller of two values, or NaN if either is.
    minimum "minimum" => "smaller($a, $b)" | "min($a, $b)",
    /// The larger of two values, or NaN if either is.
    maximum "maximum" => "larger($a, $b)" | "max($a, $b)",
}

pub(super) const OPS: &[Entry] = &[
    entry!("round", |call| {
        let away = call.choice("halves", &[("even", false), ("away", true)])?;
        call.unary(if away { Tensor::round_away } else { Tensor::round })
    }),
    entry!("clamp", |call| call.tensor("x")?.clamp(call.optional().map(Into::into), call.optional().map(Into::into))),
];

impl Tensor {
    /// Rounds to the nearest whole number, and halves to the even one, as PyTorch does.
    pub fn round(&self) -> Result<Self> {
        self.unary("round", ("round_even($x)", Some("$x")), &[])
    }

    /// Rounds to the nearest whole number, and halves away from zero, as ggml does.
    pub fn round_away(&self) -> Result<Self> {
        self.unary("round", ("round_away($x)", Some("$x")), &[])
    }

    /// Keeps values between two bounds, of which one may be left out.
    pub fn clamp(&self, min: Option<Operand>, max: Option<Operand>) -> Result<Self> {
        ensure!(min.is_some() || max.is_some(), InvalidArgument, "clamp: give min, max or both");
        let bound = |x: Self, limit: Option<Operand>, formula| match limit {
            Some(limit) => x.binary("clamp", limit, formula, &[]),
            None => Ok(x),
        };
        let raised = bound(self.clone(), min, ("larger($a, $b)", Some("max($a, $b)")))?;
        bound(raised, max, ("smaller($a, $b)", Some("min($a, $b)")))
    }
}
