//! The primitives that the host knows, an element at a time.

use std::rc::Rc;

use super::array::{Array, coordinates, stored_as};
use crate::DType;
use crate::backend::bad_index;
use crate::error::Result;
use crate::graph::{Binary, Comparison, Edge, Expr, Fold, Layout, Number, Op, Primitive, Type, Unary};

type View<'a> = (Rc<Array>, &'a Layout);

pub fn knows(primitive: &Primitive) -> bool {
    use Primitive::{Cast, Concat, Fill, Gather, Map, Reduce, Scan, Shift};
    match primitive {
        Map(expr) => is_exact(expr),
        _ => matches!(
            primitive,
            Fill(_) | Cast | Gather { .. } | Concat { .. } | Shift { .. } | Reduce { .. } | Scan { .. }
        ),
    }
}

/// Other functions would add a maths library to the download.
fn is_exact(expr: &Expr) -> bool {
    use Binary::{Add, And, Div, FloorDiv, Max, Min, Mul, Or, Remainder, Sub, Xor};
    use Unary::{Abs, Ceil, Floor, Neg, RoundEven, Sqrt, Trunc};
    match expr {
        Expr::Input(_) | Expr::Constant(_) | Expr::Coordinate(_) => true,
        Expr::Cast(_, x) | Expr::Unary(Neg | Abs | Floor | Ceil | Trunc | RoundEven | Sqrt, x) => is_exact(x),
        Expr::Binary(Add | Sub | Mul | Div | FloorDiv | Remainder | Min | Max | And | Or | Xor, both)
        | Expr::Compare(_, both) => both.iter().all(is_exact),
        Expr::Select(all) => all.iter().all(is_exact),
        _ => false,
    }
}

fn element((array, layout): &View, at: &[usize]) -> Number {
    array.get(layout.offset + at.iter().zip(&layout.strides).map(|(index, stride)| index * stride).sum::<usize>())
}

pub fn apply(op: &Op, inputs: &[View], result: &Type) -> Result<Array> {
    let numbers = (0..result.len()).map(|index| value_at(op, inputs, result.dtype, coordinates(&result.shape, index)));
    Ok(Array::new(result.dtype, &result.shape, &mut numbers.collect::<Result<Vec<_>>>()?.into_iter()))
}

fn value_at(op: &Op, inputs: &[View], dtype: DType, mut at: Vec<usize>) -> Result<Number> {
    let size = |axis: usize| inputs[0].1.shape[axis];
    let fold_over = |fold: Fold, places: &mut dyn Iterator<Item = Vec<usize>>| {
        let function = match fold {
            Fold::Sum => Binary::Add,
            Fold::Product => Binary::Mul,
            Fold::Max => Binary::Max,
            Fold::Min => Binary::Min,
        };
        places.fold(fold.identity(dtype), |total, at| combine(function, total, element(&inputs[0], &at)))
    };
    match op.primitive {
        Primitive::Fill(number) => return Ok(number),
        Primitive::Map(ref expr) => return Ok(compute(expr, inputs, &at)),
        Primitive::Gather { axis, .. } => {
            let index = element(&inputs[1], &at).to_i64();
            let refusal = || bad_index(op.name, index.clamp(i32::MIN.into(), i32::MAX.into()) as i32, size(axis));
            at[axis] = usize::try_from(index).ok().filter(|&index| index < size(axis)).ok_or_else(refusal)?;
        }
        Primitive::Concat { axis } => {
            for part in inputs {
                let Some(rest) = at[axis].checked_sub(part.1.shape[axis]) else { return Ok(element(part, &at)) };
                at[axis] = rest;
            }
        }
        Primitive::Shift { axis, by, edge } => {
            let (index, last) = (at[axis] as i64 - by, size(axis) as i64 - 1);
            at[axis] = match edge {
                _ if (0..=last).contains(&index) => index,
                Edge::Constant(number) => return Ok(number),
                Edge::Reflect => last - (last - index.abs()).abs(),
                Edge::Replicate => index.clamp(0, last),
                Edge::Circular => index.rem_euclid(last + 1),
            } as usize;
        }
        Primitive::Reduce { fold, ref axes } => {
            let sizes: Vec<_> = axes.iter().map(|&axis| size(axis)).collect();
            let place = |index| {
                let mut place = at.clone();
                axes.iter().zip(coordinates(&sizes, index)).for_each(|(&axis, index)| place.insert(axis, index));
                place
            };
            return Ok(fold_over(fold, &mut (0..sizes.iter().product()).map(place)));
        }
        Primitive::Scan { axis, fold } => {
            return Ok(fold_over(
                fold,
                &mut (0..=at[axis]).map(|index| [&at[..axis], &[index], &at[axis + 1..]].concat()),
            ));
        }
        _ => {}
    }
    Ok(element(&inputs[0], &at))
}

fn compute(expr: &Expr, inputs: &[View], at: &[usize]) -> Number {
    let of = |expr| compute(expr, inputs, at);
    match expr {
        Expr::Input(nth) => element(&inputs[*nth], at),
        Expr::Constant(number) => *number,
        Expr::Coordinate(axis) => Number::Integer(at[*axis] as i64),
        Expr::Cast(dtype, x) => stored_as(of(x), *dtype),
        Expr::Unary(function, x) => match (function, of(x)) {
            (Unary::Neg, Number::Integer(x)) => Number::Integer(x.wrapping_neg()),
            (Unary::Abs, Number::Integer(x)) => Number::Integer(x.wrapping_abs()),
            (_, x) => Number::real(round_or_root(*function, x.to_f32())),
        },
        Expr::Binary(function, both) => combine(*function, of(&both[0]), of(&both[1])),
        Expr::Compare(comparison, both) => {
            let order = match (of(&both[0]), of(&both[1])) {
                (Number::Integer(a), Number::Integer(b)) => Some(a.cmp(&b)),
                (a, b) => a.to_f32().partial_cmp(&b.to_f32()),
            };
            let holds = order.map_or(*comparison == Comparison::NotEqual, |order| match comparison {
                Comparison::Equal => order.is_eq(),
                Comparison::NotEqual => order.is_ne(),
                Comparison::Less => order.is_lt(),
                Comparison::LessOrEqual => order.is_le(),
                Comparison::Greater => order.is_gt(),
                Comparison::GreaterOrEqual => order.is_ge(),
            });
            Number::Integer(holds.into())
        }
        Expr::Select(all) => of(&all[if of(&all[0]).to_i64() != 0 { 1 } else { 2 }]),
    }
}

fn round_or_root(function: Unary, x: f32) -> f32 {
    match function {
        Unary::Neg => -x,
        Unary::Abs => x.abs(),
        Unary::Floor => x.floor(),
        Unary::Ceil => x.ceil(),
        Unary::Trunc => x.trunc(),
        Unary::RoundEven => x.round_ties_even(),
        _ => x.sqrt(),
    }
}

fn combine(function: Binary, a: Number, b: Number) -> Number {
    if let (Number::Integer(a), Number::Integer(b), false) = (a, b, function == Binary::Div) {
        let rest = if b == 0 { 0 } else { a.wrapping_rem(b) };
        let is_below = rest != 0 && (rest < 0) != (b < 0);
        return Number::Integer(match function {
            Binary::Add => a.wrapping_add(b),
            Binary::Sub => a.wrapping_sub(b),
            Binary::Mul => a.wrapping_mul(b),
            Binary::FloorDiv | Binary::Remainder if b == 0 => a,
            Binary::FloorDiv => a.wrapping_div(b) - i64::from(is_below),
            Binary::Remainder => rest + if is_below { b } else { 0 },
            Binary::Min => a.min(b),
            Binary::Max => a.max(b),
            Binary::And => a & b,
            Binary::Or => a | b,
            _ => a ^ b,
        });
    }
    let (a, b) = (a.to_f32(), b.to_f32());
    Number::real(match function {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::FloorDiv => (a / b).floor(),
        Binary::Remainder if a % b == 0.0 || (a < 0.0) == (b < 0.0) => a % b,
        Binary::Remainder => a % b + b,
        Binary::Min | Binary::Max if a.is_nan() || b.is_nan() => f32::NAN,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        _ => a / b,
    })
}
