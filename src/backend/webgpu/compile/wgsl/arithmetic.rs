//! An expression tree as WGSL over four elements at a time. The functions that it names are in `shaders/lib`.

use super::{Width, Writer};
use crate::DType;
use crate::backend::webgpu::compile::{Param, Scalar};
use crate::graph::{Binary, Comparison, Expr, Number, Unary};

// How two values can relate, as `lib/order.wgsl` reports it. A comparison is a set of these, so all share a shader.
const LESS: i32 = 1;
const EQUAL: i32 = 2;
const GREATER: i32 = 4;
const UNORDERED: i32 = 8;

/// What an expression is about.
pub(super) struct Operands<'a> {
    /// The local that holds each input, and its type.
    pub inputs: &'a [(String, Scalar)],
    pub shape: &'a [usize],
}

impl Operands<'_> {
    /// `None` for constants, which take the type that is asked of them.
    fn scalar(&self, expr: &Expr) -> Option<Scalar> {
        match expr {
            Expr::Input(input) => Some(self.inputs[*input].1),
            Expr::Constant(_) => None,
            Expr::Coordinate(_) | Expr::Compare(..) => Some(Scalar::Int),
            Expr::Cast(dtype, _) => Some(Scalar::of(*dtype)),
            Expr::Unary(_, x) => self.scalar(x),
            Expr::Binary(_, pair) => self.first_scalar(&pair[..]),
            Expr::Select(parts) => self.first_scalar(&parts[1..]),
        }
    }

    fn first_scalar(&self, exprs: &[Expr]) -> Option<Scalar> {
        exprs.iter().find_map(|expr| self.scalar(expr))
    }
}

impl Writer<'_> {
    /// The expression's value at the four indices from `i`, as `wanted`.
    pub(super) fn expression(&mut self, expr: &Expr, operands: &Operands, wanted: Scalar) -> String {
        let scalar = operands.scalar(expr).unwrap_or(wanted);
        let text = match expr {
            Expr::Input(input) => operands.inputs[*input].0.clone(),
            Expr::Constant(number) => scalar.splat(&self.param(Param::of(*number, scalar))),
            Expr::Coordinate(axis) => {
                let inner = self.param(operands.shape[axis + 1..].iter().product::<usize>().into());
                format!("vec4i((i + vec4u(0, 1, 2, 3)) / {inner} % {})", self.param(operands.shape[*axis].into()))
            }
            Expr::Cast(DType::Bool, x) => self.comparison(Comparison::NotEqual, x, &Number::ZERO.into(), operands),
            Expr::Cast(dtype, x) => narrowed(*dtype, self.expression(x, operands, scalar)),
            Expr::Unary(function, x) => unary(*function, scalar, &self.expression(x, operands, scalar)),
            Expr::Binary(function, pair) => {
                let [a, b] = pair.each_ref().map(|it| self.expression(it, operands, scalar));
                binary(*function, scalar, &a, &b)
            }
            Expr::Compare(comparison, pair) => self.comparison(*comparison, &pair[0], &pair[1], operands),
            Expr::Select(parts) => {
                let condition = self.expression(&parts[0], operands, Scalar::Int);
                let [then, otherwise] = [&parts[1], &parts[2]].map(|it| self.expression(it, operands, scalar));
                let select = if scalar == Scalar::Long { "select_longs" } else { "select" };
                format!("{select}({otherwise}, {then}, {condition} != vec4i())")
            }
        };
        scalar.convert(wanted, Width::Four, &text)
    }

    fn comparison(&mut self, comparison: Comparison, a: &Expr, b: &Expr, operands: &Operands) -> String {
        let scalar = operands.scalar(a).or(operands.scalar(b)).unwrap_or(Scalar::Float);
        let [a, b] = [a, b].map(|it| self.expression(it, operands, scalar));
        let relations = match comparison {
            Comparison::Equal => EQUAL,
            Comparison::NotEqual => LESS | GREATER | UNORDERED,
            Comparison::Less => LESS,
            Comparison::LessOrEqual => LESS | EQUAL,
            Comparison::Greater => GREATER,
            Comparison::GreaterOrEqual => GREATER | EQUAL,
        };
        let relate = by_scalar(scalar, ["relate_floats", "relate_ints", "relate_words", "relate_longs"]);
        format!("min({relate}({a}, {b}) & vec4({}), vec4(1))", self.param(relations.into()))
    }
}

/// Loses the bits that storing four values as `dtype` would.
pub(super) fn narrowed(dtype: DType, four: String) -> String {
    match dtype {
        DType::F16 => format!("round_to_f16({four})"),
        DType::BF16 => format!("round_to_bf16({four})"),
        DType::U8 => format!("({four} & vec4(0xff))"),
        DType::I8 => format!("extractBits({four}, 0, 8)"),
        _ => four,
    }
}

/// One of the names for floats, signed integers, unsigned ones and `i64`.
fn by_scalar(scalar: Scalar, names: [&'static str; 4]) -> &'static str {
    names[scalar as usize]
}

fn unary(function: Unary, scalar: Scalar, x: &str) -> String {
    let name = match function {
        Unary::Neg => by_scalar(scalar, ["-", "-", "negate_words", "negate_longs"]),
        Unary::Abs => by_scalar(scalar, ["abs", "abs", "abs", "abs_of_longs"]),
        Unary::Sign => by_scalar(scalar, ["sign", "sign", "sign_of_words", "sign_of_longs"]),
        Unary::Floor => "floor",
        Unary::Ceil => "ceil",
        Unary::Trunc => "trunc",
        Unary::RoundEven => "round_even",
        Unary::RoundAway => "round_away",
        Unary::Sqrt => "total_sqrt",
        Unary::Exp => "total_exp",
        Unary::Expm1 => "exp_minus_one",
        Unary::Log => "total_log",
        Unary::Log1p => "log_of_one_plus",
        Unary::Sin => "sine",
        Unary::Cos => "cosine",
        Unary::Erf => "error_function",
        Unary::Tanh => "bounded_tanh",
        Unary::Sigmoid => "sigmoid",
        Unary::Softplus => "softplus",
        Unary::Gelu => "gelu_erf",
        Unary::GeluTanh => "gelu_tanh",
    };
    format!("({name}({x}))")
}

fn binary(function: Binary, scalar: Scalar, a: &str, b: &str) -> String {
    let name = match function {
        Binary::Add => by_scalar(scalar, ["+", "+", "+", "add_longs"]),
        Binary::Sub => by_scalar(scalar, ["-", "-", "-", "subtract_longs"]),
        Binary::Mul => by_scalar(scalar, ["*", "*", "*", "multiply_longs"]),
        Binary::FloorDiv => by_scalar(scalar, ["divide_floats", "divide_ints", "/", "divide_longs"]),
        Binary::Remainder => {
            by_scalar(scalar, ["remainder_of_floats", "remainder_of_ints", "remainder_of_words", "remainder_of_longs"])
        }
        Binary::Min => by_scalar(scalar, ["smaller", "min", "min", "smaller_longs"]),
        Binary::Max => by_scalar(scalar, ["larger", "max", "max", "larger_longs"]),
        Binary::And => by_scalar(scalar, ["", "&", "&", "and_of_longs"]),
        Binary::Or => by_scalar(scalar, ["", "|", "|", "or_of_longs"]),
        Binary::Xor => by_scalar(scalar, ["", "^", "^", "xor_of_longs"]),
        Binary::ShiftLeft if scalar == Scalar::Long => "shift_longs_left",
        Binary::ShiftRight if scalar == Scalar::Long => "shift_longs_right",
        Binary::ShiftLeft => return format!("({a} << vec4u({b}))"),
        Binary::ShiftRight => return format!("({a} >> vec4u({b}))"),
        Binary::Div => "nearest_quotient",
        Binary::Atan2 => "angle_of",
        Binary::Pow => "power",
    };
    let is_operator = name.len() == 1;
    if is_operator { format!("({a} {name} {b})") } else { format!("{name}({a}, {b})") }
}
