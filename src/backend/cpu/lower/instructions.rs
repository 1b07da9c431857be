//! Expression trees as the instructions of the `Map` kernel.

use weftml_simd::{Instruction, Operation};

use super::builder::Operand;
use crate::DType;
use crate::graph::{Binary, Comparison, Expr, Number, Unary};

/// The result of an instruction, and the type that it is computed as: `f32`, `i32`, `u32` or `i64`.
#[derive(Clone, Copy)]
pub struct Typed {
    line: usize,
    dtype: DType,
}

/// An instruction that has no registers yet.
struct Line {
    operation: Operation,
    /// Earlier lines.
    sources: Vec<usize>,
    numbers: [u32; 3],
}

#[derive(Default)]
pub struct Code {
    pub inputs: Vec<Operand>,
    lines: Vec<Line>,
}

/// What an expression is about.
#[derive(Clone, Copy)]
struct Scope<'a> {
    inputs: &'a [Typed],
    shape: &'a [usize],
}

fn computed_as(dtype: DType) -> DType {
    match dtype {
        DType::I64 | DType::U32 => dtype,
        _ if dtype.is_whole() => DType::I32,
        _ => DType::F32,
    }
}

impl Scope<'_> {
    /// That of the first that has one. A constant has none, and takes the type that is asked of it.
    fn type_of(self, exprs: &[Expr]) -> Option<DType> {
        exprs.iter().find_map(|expr| match expr {
            Expr::Input(input) => Some(self.inputs[*input].dtype),
            Expr::Constant(_) => None,
            Expr::Coordinate(_) | Expr::Compare(..) => Some(DType::I32),
            Expr::Cast(dtype, _) => Some(computed_as(*dtype)),
            Expr::Unary(_, x) => self.type_of(std::slice::from_ref(x)),
            Expr::Binary(_, pair) => self.type_of(&pair[..]),
            Expr::Select(parts) => self.type_of(&parts[1..]),
        })
    }
}

impl Code {
    fn apply(&mut self, operation: Operation, sources: &[Typed], dtype: DType) -> Typed {
        self.lines.push(Line { operation, sources: sources.iter().map(|it| it.line).collect(), numbers: [0; 3] });
        Typed { line: self.lines.len() - 1, dtype }
    }

    /// An instruction that takes no registers. Equal ones share a line.
    fn leaf(&mut self, operation: Operation, numbers: [u32; 3], dtype: DType) -> Typed {
        let known = self.lines.iter().position(|line| line.operation == operation && line.numbers == numbers);
        let line = known.unwrap_or_else(|| {
            self.lines.push(Line { operation, sources: Vec::new(), numbers });
            self.lines.len() - 1
        });
        Typed { line, dtype }
    }

    pub fn load(&mut self, operand: &Operand) -> Typed {
        let input = self.inputs.iter().position(|known| known == operand).unwrap_or_else(|| {
            self.inputs.push(operand.clone());
            self.inputs.len() - 1
        });
        self.leaf(Operation::Load, [input as u32, 0, 0], computed_as(operand.dtype()))
    }

    /// An expression in the type that `dtype` is computed as.
    pub fn for_store(&mut self, expr: &Expr, inputs: &[Typed], shape: &[usize], dtype: DType) -> Typed {
        match dtype {
            DType::Bool if !matches!(expr, Expr::Compare(..)) => self.is_not_zero(expr, Scope { inputs, shape }),
            _ => self.expression(expr, Scope { inputs, shape }, computed_as(dtype)),
        }
    }

    /// Loses the bits that storing a value as `dtype` would.
    pub fn narrow(&mut self, value: Typed, dtype: DType) -> Typed {
        let operation = match dtype {
            DType::F16 => Operation::RoundToF16,
            DType::BF16 => Operation::RoundToBf16,
            DType::U8 => Operation::IntWrapToU8,
            DType::I8 => Operation::IntWrapToI8,
            _ => return value,
        };
        self.apply(operation, &[value], value.dtype)
    }

    /// Integers are held in 64 bits, so a result of 32 has to be wrapped round.
    fn wrap(&mut self, value: Typed) -> Typed {
        match value.dtype {
            DType::I32 => self.apply(Operation::IntWrapToI32, &[value], value.dtype),
            DType::U32 => self.apply(Operation::IntWrapToU32, &[value], value.dtype),
            _ => value,
        }
    }

    fn convert(&mut self, value: Typed, dtype: DType) -> Typed {
        let operation = match (value.dtype, dtype) {
            _ if value.dtype == dtype => return value,
            (DType::F32, DType::I32) => Operation::TruncateToI32,
            (DType::F32, DType::U32) => Operation::TruncateToU32,
            (DType::F32, _) => Operation::TruncateToI64,
            (_, DType::F32) => Operation::IntToFloat,
            _ => return self.wrap(Typed { dtype, ..value }),
        };
        self.apply(operation, &[value], dtype)
    }

    fn constant(&mut self, number: Number, dtype: DType) -> Typed {
        let integer = match dtype {
            DType::F32 => return self.leaf(Operation::Constant, [number.to_f32().to_bits(), 0, 0], dtype),
            DType::I32 => (number.to_i64() as i32).into(),
            DType::U32 => (number.to_i64() as u32).into(),
            _ => number.to_i64(),
        };
        self.leaf(Operation::IntConstant, [integer as u32, (integer >> 32) as u32, 0], dtype)
    }

    fn expression(&mut self, expr: &Expr, scope: Scope, wanted: DType) -> Typed {
        let dtype = scope.type_of(std::slice::from_ref(expr)).unwrap_or(wanted);
        let is_float = dtype == DType::F32;
        let value = match expr {
            Expr::Input(input) => scope.inputs[*input],
            Expr::Constant(number) => self.constant(*number, dtype),
            Expr::Coordinate(axis) => {
                let inner: usize = scope.shape[axis + 1..].iter().product();
                self.leaf(Operation::Coordinate, [inner as u32, scope.shape[*axis] as u32, 0], dtype)
            }
            Expr::Cast(DType::Bool, x) => self.is_not_zero(x, scope),
            Expr::Cast(narrow, x) => {
                let wide = self.expression(x, scope, dtype);
                self.narrow(wide, *narrow)
            }
            Expr::Unary(function, x) => {
                let x = self.expression(x, scope, dtype);
                let result = self.apply(unary(*function, is_float), &[x], dtype);
                self.wrap(result)
            }
            Expr::Binary(function, pair) => {
                let pair = pair.each_ref().map(|it| self.expression(it, scope, dtype));
                let result = self.apply(binary(*function, is_float), &pair, dtype);
                self.wrap(result)
            }
            Expr::Compare(comparison, pair) => self.compare(*comparison, pair, scope),
            Expr::Select(parts) => {
                let condition = self.expression(&parts[0], scope, DType::I32);
                let [then, otherwise] = [&parts[1], &parts[2]].map(|it| self.expression(it, scope, dtype));
                let operation = if is_float { Operation::Select } else { Operation::IntSelect };
                self.apply(operation, &[condition, then, otherwise], dtype)
            }
        };
        self.convert(value, wanted)
    }

    fn is_not_zero(&mut self, x: &Expr, scope: Scope) -> Typed {
        self.compare(Comparison::NotEqual, &[x.clone(), Number::ZERO.into()], scope)
    }

    fn compare(&mut self, comparison: Comparison, pair: &[Expr; 2], scope: Scope) -> Typed {
        use Operation::*;
        let dtype = scope.type_of(pair).unwrap_or(DType::F32);
        let [a, b] = pair.each_ref().map(|it| self.expression(it, scope, dtype));
        let (float, integer, sources) = match comparison {
            Comparison::Equal => (Equal, IntEqual, [a, b]),
            Comparison::NotEqual => (NotEqual, IntNotEqual, [a, b]),
            Comparison::Less => (Less, IntLess, [a, b]),
            Comparison::LessOrEqual => (LessOrEqual, IntLessOrEqual, [a, b]),
            Comparison::Greater => (Less, IntLess, [b, a]),
            Comparison::GreaterOrEqual => (LessOrEqual, IntLessOrEqual, [b, a]),
        };
        self.apply(if dtype == DType::F32 { float } else { integer }, &sources, DType::I32)
    }

    /// The instructions that end with a result, and the count of their registers. A register is free again after the
    /// last line that reads it.
    pub fn finish(&self, result: Typed) -> (Vec<Instruction>, usize) {
        let lines = &self.lines[..=result.line];
        let mut last_reader = vec![None; lines.len()];
        for (index, line) in lines.iter().enumerate() {
            line.sources.iter().for_each(|&source| last_reader[source] = Some(index));
        }
        let (mut instructions, mut free, mut count) = (Vec::<Instruction>::new(), Vec::new(), 0);
        for (index, Line { operation, sources, numbers }) in lines.iter().enumerate() {
            let target = free.pop().unwrap_or(count);
            count = count.max(target + 1);
            let mut operands = *numbers;
            for (operand, &source) in operands.iter_mut().zip(sources) {
                *operand = instructions[source].target;
                free.extend(last_reader[source].take_if(|last| *last == index).map(|_| *operand));
            }
            instructions.push(Instruction { operation: *operation, target, operands });
        }
        (instructions, count as usize)
    }
}

/// Maps the functions of an enum to operations: those for both kinds of number, for floats, and for integers.
macro_rules! operation {
    ($function:ident: $kind:ident, $is_float:ident, $($both:ident $integer:ident),+; $($float:ident)+; $($only:ident $bits:ident),*) => {
        match $function {
            $($kind::$both if $is_float => Operation::$both, $kind::$both => Operation::$integer,)+
            $($kind::$float => Operation::$float,)+
            $($kind::$only => Operation::$bits,)*
        }
    };
}

fn unary(function: Unary, is_float: bool) -> Operation {
    operation!(
        function: Unary, is_float, Neg IntNeg, Abs IntAbs, Sign IntSign;
        Floor Ceil Trunc RoundEven RoundAway Sqrt Exp Expm1 Log Log1p Sin Cos Erf Tanh Sigmoid Softplus Gelu GeluTanh;
    )
}

fn binary(function: Binary, is_float: bool) -> Operation {
    operation!(
        function: Binary, is_float, Add IntAdd, Sub IntSub, Mul IntMul, FloorDiv IntFloorDiv, Remainder IntRemainder,
        Min IntMin, Max IntMax; Div Pow Atan2;
        And IntAnd, Or IntOr, Xor IntXor, ShiftLeft IntShiftLeft, ShiftRight IntShiftRight
    )
}
