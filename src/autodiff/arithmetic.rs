//! The derivatives of elementwise expressions, which are expressions too.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use crate::error::Result;
use crate::graph::{Binary, Expr, Unary};
use crate::{DType, Tensor};

/// `gelu_tanh(x)` is `x * sigmoid(SLOPE * (x + CUBIC * x³))`, and is straight beyond `BOUND`.
const GELU_SLOPE: f32 = FRAC_2_SQRT_PI / FRAC_1_SQRT_2;
const GELU_CUBIC: f32 = 0.044715;
const GELU_BOUND: f32 = 20.0;

/// The gradient of the nth input of a `Map`, given its result and that result's gradient.
pub fn of_map(
    op: &'static str,
    expr: &Expr,
    inputs: &[Tensor],
    [result, gradient]: [&Tensor; 2],
    nth: usize,
) -> Result<Option<Tensor>> {
    // Where the result will do, the input need not be kept, and the forward pass can fuse it away.
    let value = if result.dtype() == DType::F32 { Expr::Input(inputs.len() + 1) } else { expr.clone() };
    let Some(mut derivative) = derivative(expr, value, nth, Expr::Input(inputs.len())) else { return Ok(None) };
    let (all, mut used) = (inputs.iter().chain([gradient, result]).collect::<Vec<_>>(), vec![inputs.len()]);
    renumber(&mut derivative, &mut used);
    if derivative == Expr::Input(0) {
        return Ok(Some(gradient.clone()));
    }
    gradient.map(op, &used[1..].iter().map(|&input| all[input]).collect::<Vec<_>>(), derivative, DType::F32).map(Some)
}

/// Numbers the inputs by their places in `used`, to which each is added when it is first met.
fn renumber(expr: &mut Expr, used: &mut Vec<usize>) {
    match expr {
        Expr::Input(input) => {
            let place = used.iter().position(|it| it == input).unwrap_or(used.len());
            used.extend((place == used.len()).then_some(*input));
            *input = place;
        }
        Expr::Constant(_) | Expr::Coordinate(_) => {}
        Expr::Cast(_, x) | Expr::Unary(_, x) => renumber(x, used),
        Expr::Binary(_, pair) | Expr::Compare(_, pair) => pair.iter_mut().for_each(|x| renumber(x, used)),
        Expr::Select(parts) => parts.iter_mut().for_each(|x| renumber(x, used)),
    }
}

/// `seed` times the derivative of an expression, whose value is `y`, by one input; `None` where that is always zero.
fn derivative(expr: &Expr, y: Expr, input: usize, seed: Expr) -> Option<Expr> {
    let through = |x: &Expr, seed: Option<Expr>| derivative(x, x.clone(), input, seed?);
    match expr {
        Expr::Input(nth) => (*nth == input).then_some(seed),
        Expr::Cast(dtype, x) if !dtype.is_whole() => through(x, Some(seed)),
        Expr::Constant(_) | Expr::Coordinate(_) | Expr::Cast(..) | Expr::Compare(..) => None,
        Expr::Unary(function, x) => through(x, unary(*function, x, y, seed)),
        Expr::Binary(function, pair) => {
            let seeds = binary(*function, pair, y, seed);
            pair.iter().zip(seeds).filter_map(|(x, seed)| through(x, seed)).reduce(|a, b| a + b)
        }
        // The choice comes last, so that the side that is not taken cannot give NaN.
        Expr::Select(parts) => match [&parts[1], &parts[2]].map(|x| through(x, Some(seed.clone()))) {
            [None, None] => None,
            [then, otherwise] => Some(parts[0].clone().select(then.unwrap_or(0.into()), otherwise.unwrap_or(0.into()))),
        },
    }
}

fn unary(function: Unary, x: &Expr, y: Expr, seed: Expr) -> Option<Expr> {
    let x = || x.clone();
    Some(match function {
        Unary::Sign | Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundEven | Unary::RoundAway => return None,
        Unary::Neg => -seed,
        Unary::Abs => seed * x().apply(Unary::Sign),
        Unary::Sqrt => seed / (y * 2),
        Unary::Exp => seed * y,
        Unary::Expm1 => seed * x().exp(),
        Unary::Log => seed / x(),
        Unary::Log1p => seed / (x() + 1),
        Unary::Sin => seed * x().apply(Unary::Cos),
        Unary::Cos => -seed * x().apply(Unary::Sin),
        Unary::Erf => seed * (-x().squared()).exp() * FRAC_2_SQRT_PI,
        Unary::Tanh => seed * (-y.squared() + 1),
        Unary::Sigmoid => seed * y.clone() * (-y + 1),
        Unary::Softplus => seed * x().apply(Unary::Sigmoid),
        Unary::Gelu => {
            let z = || x() * FRAC_1_SQRT_2;
            seed * (z().apply(Unary::Erf) + z() * (-z().squared()).exp() * FRAC_2_SQRT_PI + 1) / 2
        }
        Unary::GeluTanh => {
            let x = || x().max(-GELU_BOUND).min(GELU_BOUND);
            let gate = ((x().squared() * GELU_CUBIC + 1) * x() * GELU_SLOPE).apply(Unary::Sigmoid);
            seed * gate.clone() * ((-gate + 1) * (x().squared() * (3.0 * GELU_CUBIC) + 1) * x() * GELU_SLOPE + 1)
        }
    })
}

fn binary(function: Binary, [a, b]: &[Expr; 2], y: Expr, seed: Expr) -> [Option<Expr>; 2] {
    let (is_bound, a, b, seed) = (matches!(b, Expr::Constant(_)), || a.clone(), || b.clone(), || seed.clone());
    // Equal values share it.
    let if_below =
        |low: Expr, high: Expr| low.clone().above(high.clone()).select(0, seed() * low.equals(high).select(0.5, 1));
    let both = match function {
        Binary::Add => [seed(), seed()],
        Binary::Sub => [seed(), -seed()],
        Binary::Mul => [seed() * b(), seed() * a()],
        Binary::Div => [seed() / b(), -seed() * y / b()],
        Binary::Remainder => [seed(), -seed() * a().combine(Binary::FloorDiv, b())],
        // At a fixed bound it is 0, as that of PyTorch's `relu` is.
        Binary::Min if is_bound => return [Some(y.below(b()).select(seed(), 0)), None],
        Binary::Max if is_bound => return [Some(y.above(b()).select(seed(), 0)), None],
        Binary::Min => [if_below(a(), b()), if_below(b(), a())],
        Binary::Max => [if_below(b(), a()), if_below(a(), b())],
        Binary::Pow => [
            b().equals(0).select(0, seed() * b() * a().combine(Binary::Pow, b() - 1)),
            a().equals(0).select(0, seed() * y * a().log()),
        ],
        Binary::Atan2 => [b(), -a()].map(|side| seed() * side / (a().squared() + b().squared())),
        Binary::FloorDiv | Binary::And | Binary::Or | Binary::Xor | Binary::ShiftLeft | Binary::ShiftRight => {
            return [None, None];
        }
    };
    both.map(Some)
}
