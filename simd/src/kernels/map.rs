//! Chains of elementwise ops. A wasm module cannot make code, so a chain is a list of instructions, each of which is a
//! loop over one tile. The tiles stay in the cache, and memory is passed over once.

use bytemuck::{CheckedBitPattern, NoUninit, cast_slice, cast_slice_mut};
use wide::f32x4;

use super::{Kernel, TILE, Task, piece};
use crate::format::{narrow_bf16, narrow_f16, widen_bf16, widen_f16};
use crate::lane::Lane;
use crate::memory::Workspace;
use crate::{Slot, View, math};

/// A tile of either lane.
type Register = [i64; TILE];

/// What an instruction does. Those that start with `Int` take integers; comparisons give them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(u32)]
#[rustfmt::skip]
pub enum Operation {
    /// Takes the number of an input.
    Load,
    /// Takes the bits of a float.
    Constant,
    /// Takes the low and the high bits.
    IntConstant,
    /// Takes the elements in a step along an axis, and the axis's size.
    Coordinate,
    /// Takes an integer condition, and two floats.
    Select,
    IntSelect,

    RoundToF16, RoundToBf16, TruncateToI32, TruncateToU32, TruncateToI64,
    IntToFloat, IntWrapToU8, IntWrapToI8, IntWrapToU32, IntWrapToI32,

    Neg, Abs, Sign, Floor, Ceil, Trunc, RoundEven, RoundAway,
    Sqrt, Exp, Expm1, Log, Log1p, Sin, Cos, Erf, Tanh, Sigmoid, Softplus, Gelu, GeluTanh,
    Add, Sub, Mul, Div, FloorDiv, Remainder, Min, Max, Pow, Atan2,
    Equal, NotEqual, Less, LessOrEqual,

    IntNeg, IntAbs, IntSign,
    IntAdd, IntSub, IntMul, IntFloorDiv, IntRemainder, IntMin, IntMax,
    IntAnd, IntOr, IntXor, IntShiftLeft, IntShiftRight,
    IntEqual, IntNotEqual, IntLess, IntLessOrEqual,
}

#[derive(Clone, Copy, Debug, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct Instruction {
    pub operation: Operation,
    /// A register that is none of the operands.
    pub target: u32,
    /// Registers, unless the operation says otherwise.
    pub operands: [u32; 3],
}

/// An item is a tile.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Map {
    /// A table of [`View`]s, each of `len` elements.
    pub inputs: Slot,
    /// A table of [`Instruction`]s. The last one gives the result, in the lane of `out`.
    pub code: Slot,
    pub out: View,
    pub len: usize,
    pub registers: usize,
}

impl Kernel for Map {
    fn items(&self) -> usize {
        self.len.div_ceil(TILE)
    }

    fn workspace_words(&self) -> usize {
        Workspace::words::<Register>(self.registers)
    }

    fn run(&self, task: &mut Task) {
        let (memory, registers) = (task.memory, task.workspace.take::<Register>(self.registers));
        let (inputs, code) = (memory.table::<View>(self.inputs), memory.table::<Instruction>(self.code));
        for tile in task.items.clone().map(|item| piece(item, TILE, self.len)) {
            for &Instruction { operation, target, operands } in code {
                let (below, rest) = registers.split_at_mut(target as usize);
                let (target, above) = rest.split_first_mut().expect("the target is a register");
                let mut step = Step { below, target, above, operands, len: tile.len() };
                if operation != Operation::Load {
                    step.compute(operation, tile.start);
                    continue;
                }
                let input = &inputs[operands[0] as usize];
                match input.format.is_whole() {
                    true => input.open(memory).read::<i64>(tile.start, step.target()),
                    false => input.open(memory).read::<f32>(tile.start, step.target()),
                }
            }
            let result = &registers[code[code.len() - 1].target as usize];
            match self.out.format.is_whole() {
                true => self.out.open(memory).write(tile.start, &result[..tile.len()]),
                false => self.out.open(memory).write::<f32>(tile.start, &cast_slice(result)[..tile.len()]),
            }
        }
    }
}

/// One instruction on one tile.
struct Step<'a> {
    below: &'a [Register],
    target: &'a mut Register,
    above: &'a [Register],
    operands: [u32; 3],
    len: usize,
}

impl<'a> Step<'a> {
    fn target<T: Lane>(&mut self) -> &mut [T] {
        &mut cast_slice_mut(self.target)[..self.len]
    }

    fn operand<T: Lane>(&self, nth: usize) -> &'a [T] {
        let number = self.operands[nth] as usize;
        let register = self.below.get(number).unwrap_or_else(|| &self.above[number - self.below.len() - 1]);
        &cast_slice(register)[..self.len]
    }

    fn unary<A: Lane, T: Lane>(&mut self, function: impl Fn(A) -> T) {
        let x = self.operand(0);
        self.target().iter_mut().zip(x).for_each(|(result, &x)| *result = function(x));
    }

    fn in_fours(&mut self, function: impl Fn(f32x4) -> f32x4) {
        self.unary(|x: f32| x);
        math::apply(self.target(), function);
    }

    fn binary<A: Lane, T: Lane>(&mut self, function: impl Fn(A, A) -> T) {
        let pairs = self.operand(0).iter().zip(self.operand(1));
        self.target().iter_mut().zip(pairs).for_each(|(result, (&a, &b))| *result = function(a, b));
    }

    fn select<T: Lane>(&mut self) {
        let choices = self.operand::<i64>(0).iter().zip(self.operand::<T>(1).iter().zip(self.operand(2)));
        for (result, (&condition, (&then, &otherwise))) in self.target().iter_mut().zip(choices) {
            *result = if condition != 0 { then } else { otherwise };
        }
    }

    fn compute(&mut self, operation: Operation, first: usize) {
        use Operation::*;
        let [a, b, _] = self.operands;
        match operation {
            Load => unreachable!("a load needs the memory"),
            Constant => self.target().fill(f32::from_bits(a)),
            IntConstant => self.target().fill(i64::from(b) << 32 | i64::from(a)),
            Coordinate => (first as u32..).zip(self.target()).for_each(|(index, it)| *it = i64::from(index / a % b)),
            Select => self.select::<f32>(),
            IntSelect => self.select::<i64>(),

            RoundToF16 => self.unary(|x| widen_f16(narrow_f16(x))),
            RoundToBf16 => self.unary(|x| widen_bf16(narrow_bf16(x))),
            TruncateToI32 => self.unary(|x: f32| i64::from(x as i32)),
            TruncateToU32 => self.unary(|x: f32| i64::from(x as u32)),
            TruncateToI64 => self.unary(f32::to_i64),
            IntToFloat => self.unary(i64::to_f32),
            IntWrapToU8 => self.unary(|x: i64| i64::from(x as u8)),
            IntWrapToI8 => self.unary(|x: i64| i64::from(x as i8)),
            IntWrapToU32 => self.unary(|x: i64| i64::from(x as u32)),
            IntWrapToI32 => self.unary(|x: i64| i64::from(x as i32)),

            Neg => self.unary(|x: f32| -x),
            Abs => self.unary(f32::abs),
            Sign => self.unary(|x: f32| f32::from(i8::from(x > 0.0) - i8::from(x < 0.0))),
            Floor => self.unary(libm::floorf),
            Ceil => self.unary(libm::ceilf),
            Trunc => self.unary(libm::truncf),
            RoundEven => self.unary(libm::rintf),
            RoundAway => self.unary(libm::roundf),
            Sqrt => self.in_fours(f32x4::sqrt),
            Exp => self.in_fours(math::exp),
            Expm1 => self.unary(libm::expm1f),
            Log => self.unary(libm::logf),
            Log1p => self.unary(libm::log1pf),
            Sin => self.unary(libm::sinf),
            Cos => self.unary(libm::cosf),
            Erf => self.unary(libm::erff),
            Tanh => self.unary(libm::tanhf),
            Sigmoid => self.in_fours(math::sigmoid),
            Softplus => self.unary(|x: f32| x.larger(0.0) + libm::log1pf(libm::expf(-x.abs()))),
            Gelu => self.in_fours(math::gelu),
            GeluTanh => self.in_fours(math::gelu_tanh),
            Add => self.binary(f32::plus),
            Sub => self.binary(|a: f32, b| a - b),
            Mul => self.binary(f32::times),
            Div => self.binary(|a: f32, b| a / b),
            FloorDiv => self.binary(|a, b| divide_floats(a, b).0),
            Remainder => self.binary(|a, b| divide_floats(a, b).1),
            Min => self.binary(f32::smaller),
            Max => self.binary(f32::larger),
            Pow => self.binary(libm::powf),
            Atan2 => self.binary(libm::atan2f),
            Equal => self.binary(|a: f32, b| i64::from(a == b)),
            NotEqual => self.binary(|a: f32, b| i64::from(a != b)),
            Less => self.binary(|a: f32, b| i64::from(a < b)),
            LessOrEqual => self.binary(|a: f32, b| i64::from(a <= b)),

            IntNeg => self.unary(i64::wrapping_neg),
            IntAbs => self.unary(i64::wrapping_abs),
            IntSign => self.unary(i64::signum),
            IntAdd => self.binary(i64::plus),
            IntSub => self.binary(i64::wrapping_sub),
            IntMul => self.binary(i64::times),
            IntFloorDiv => self.binary(|a, b| divide_integers(a, b).0),
            IntRemainder => self.binary(|a, b| divide_integers(a, b).1),
            IntMin => self.binary(i64::smaller),
            IntMax => self.binary(i64::larger),
            IntAnd => self.binary(|a: i64, b| a & b),
            IntOr => self.binary(|a: i64, b| a | b),
            IntXor => self.binary(|a: i64, b| a ^ b),
            IntShiftLeft => self.binary(|a: i64, b| a.wrapping_shl(b as u32)),
            IntShiftRight => self.binary(|a: i64, b| a.wrapping_shr(b as u32)),
            IntEqual => self.binary(|a: i64, b| i64::from(a == b)),
            IntNotEqual => self.binary(|a: i64, b| i64::from(a != b)),
            IntLess => self.binary(|a: i64, b| i64::from(a < b)),
            IntLessOrEqual => self.binary(|a: i64, b| i64::from(a <= b)),
        }
    }
}

/// Python's `divmod`: the quotient is rounded down, and the remainder has the divisor's sign.
fn divide_floats(a: f32, b: f32) -> (f32, f32) {
    let rest = libm::fmodf(a, b);
    let quotient = if b == 0.0 { a / b } else { libm::roundf((a - rest) / b) };
    if b != 0.0 && rest != 0.0 && (rest < 0.0) != (b < 0.0) { (quotient - 1.0, rest + b) } else { (quotient, rest) }
}

/// As for floats. An integer divided by 0 gives itself as both.
fn divide_integers(a: i64, b: i64) -> (i64, i64) {
    if b == 0 {
        return (a, a);
    }
    let (quotient, rest) = (a.wrapping_div(b), a.wrapping_rem(b));
    if rest != 0 && (rest < 0) != (b < 0) { (quotient - 1, rest + b) } else { (quotient, rest) }
}
