//! The rule of each primitive: the gradients of its inputs, from `g`, that of its result `y`.

use super::{Gradients, arithmetic, pictures, sequences};
use crate::error::{Error, Result, error};
use crate::graph::{Edge, Expr, Fold, Norm, Number, Op, Primitive, Transform};
use crate::ops::operands::floats;
use crate::runtime::Entry;
use crate::{DType, Tensor};

/// Squared singular values that are closer than this share of the largest count as equal.
const LEAST_GAP: f32 = 1e-6;

/// One use of a primitive.
pub struct Step<'a> {
    pub op: &'static str,
    pub inputs: &'a [Tensor],
    pub y: &'a Tensor,
    pub g: &'a Tensor,
}

pub fn no_gradient(op: &str) -> Error {
    error!(
        InvalidArgument,
        "grad: the result depends on a tensor through {op}, which has no gradient; detach its input if that is meant"
    )
}

pub fn gradients(entry: &Entry, g: &Tensor, wanted: &[bool]) -> Result<Gradients> {
    let (Op { name: op, primitive }, y) = (&*entry.op, &entry.output);
    let inputs: Vec<_> =
        entry.inputs.iter().map(|it| if it.dtype().is_whole() { it.untracked() } else { it.clone() }).collect();
    let (step, mut start) = (Step { op, inputs: &inputs, y, g }, 0);
    match primitive {
        Primitive::Attention(rules) => return sequences::attention(&step, rules, wanted),
        Primitive::Recurrence { rule, scale } => return sequences::recurrence(&step, *rule, scale.0),
        _ if y.dtype().is_quantized() => return Err(no_gradient(&format!("{op} to {}", y.dtype()))),
        _ => {}
    }
    let gradient = |(nth, input): (usize, &Tensor)| match primitive {
        Primitive::Concat { axis } => {
            start += input.shape()[*axis];
            Ok(Some(g.narrowed(*axis, start - input.shape()[*axis], input.shape()[*axis])))
        }
        _ if !wanted[nth] => Ok(None),
        Primitive::Map(expr) => arithmetic::of_map(op, expr, &inputs, [y, g], nth),
        _ => step.gradient(primitive, nth).map(Some),
    };
    inputs.iter().enumerate().map(gradient).collect()
}

impl Step<'_> {
    fn gradient(&self, primitive: &Primitive, nth: usize) -> Result<Tensor> {
        let (&Self { op, inputs, y, g }, x) = (self, &self.inputs[0]);
        match *primitive {
            Primitive::Cast => Ok(g.clone()),
            Primitive::Write => self.write(nth),
            Primitive::GetRows => {
                let g = g.reshaped(
                    &[x.outer_shape(2), &[if x.rank() > 2 { inputs[1].width() } else { inputs[1].len() }, x.width()]]
                        .concat(),
                )?;
                let indices = inputs[1].reshaped(&g.shape_with(g.rank() - 1, 1))?.broadcast(op, g.shape())?;
                self.scattered(x.rank() - 2, &indices, &g)
            }
            Primitive::Gather { axis, .. } if g.shape()[axis] == 1 => {
                let is_picked = Expr::Input(1).equals(Expr::Coordinate(axis));
                g.broadcast(op, x.shape())?.map(op, &[&inputs[1]], is_picked.select(Expr::Input(0), 0), DType::F32)
            }
            Primitive::Gather { axis, .. } => self.scattered(axis, &inputs[1], g),
            Primitive::Scatter { axis, fold } => self.scatter(axis, fold, nth),
            Primitive::Shift { axis, by, edge } => self.shift(axis, by, edge),
            Primitive::Reduce { fold, ref axes } => self.reduce(fold, axes),
            Primitive::Scan { axis, fold: Fold::Sum } => backwards(g, axis, &|g| g.cumsum(axis as isize)),
            Primitive::Scan { axis, fold: Fold::Product } => self.running_product(axis),
            Primitive::Normalize { norm, axis, eps, weighted, .. } => {
                self.normalize(norm, axis, eps.0 as f32, weighted, nth)
            }
            Primitive::Softmax { axis, log: true } => {
                floats(op, [g, y, &total(g, axis)?], &|[g, y, sum]| g - y.exp() * sum)
            }
            Primitive::Softmax { axis, log: false } => {
                floats(op, [g, y, &total(&g.mul(y)?, axis)?], &|[g, y, sum]| (g - sum) * y)
            }
            Primitive::MatMul if nth == 0 => self.product_like(x, g, &inputs[1].transposed()),
            Primitive::MatMul if inputs[1].rank() == 2 => {
                self.product_like(&inputs[1], &rows_of(x)?.transposed(), &rows_of(g)?)
            }
            Primitive::MatMul => self.product_like(&inputs[1], &x.transposed(), g),
            Primitive::ExpertMatMul if nth == 0 => g.linear_experts(&inputs[1].transposed(), &inputs[2]),
            Primitive::ExpertMatMul => {
                let chosen = inputs[2].flattened()?.one_hot(inputs[1].shape()[0], DType::F32)?.transposed().raised(1);
                chosen.mul(&rows_of(g)?.transposed())?.matmul(&rows_of(x)?)
            }
            Primitive::SolveTriangular { upper, unit_diagonal } => {
                let of_b = x.transposed().solve_triangular(g, !upper, unit_diagonal)?;
                let (whole, skipped) = (|| of_b.matmul(&y.transposed())?.neg(), isize::from(unit_diagonal));
                if nth == 1 {
                    Ok(of_b)
                } else if upper {
                    whole()?.triu(skipped, 0.0)
                } else {
                    whole()?.tril(-skipped, 0.0)
                }
            }
            Primitive::Orthogonalize => self.orthogonalize(),
            Primitive::Fourier(Transform::Forward) => g.transformed(op, Transform::Inverse),
            Primitive::Fourier(Transform::Inverse) => g.transformed(op, Transform::Forward),
            Primitive::Fourier(Transform::Real) => {
                Ok(g.resized(op, g.rank() - 2, x.width())?.transformed(op, Transform::Inverse)?.at(x.rank(), 0))
            }
            Primitive::Convolution { ref geometry, groups } => match nth {
                0 => self.like_input(
                    Primitive::TransposedConvolution { geometry: geometry.clone(), groups },
                    &[g, &inputs[1]],
                ),
                _ => pictures::filters(op, x, g, geometry, groups),
            },
            Primitive::TransposedConvolution { ref geometry, groups } => match nth {
                0 => self.like_input(Primitive::Convolution { geometry: geometry.clone(), groups }, &[g, &inputs[1]]),
                _ => pictures::filters(op, g, x, geometry, groups),
            },
            Primitive::Pool { ref geometry, pooling } => pictures::pool(self, geometry, pooling),
            Primitive::Unfold { ref geometry } => {
                self.like_input(Primitive::OverlapAdd { geometry: geometry.clone() }, &[g])
            }
            Primitive::OverlapAdd { ref geometry } => pictures::windows(op, g, geometry)?.reshaped(x.shape()),
            Primitive::Resample(resampling) => pictures::resample(self, resampling),
            Primitive::Rotate(_) => {
                self.like_input(primitive.clone(), &[g, &inputs[1].as_type(op, DType::I32)?.neg()?])
            }
            _ => Err(no_gradient(op)),
        }
    }

    /// A primitive whose result has the shape of the first input.
    pub fn like_input(&self, primitive: Primitive, inputs: &[&Tensor]) -> Result<Tensor> {
        self.g.runtime().apply(self.op, primitive, inputs, self.inputs[0].shape(), DType::F32)
    }

    /// Values added into zeros in the shape of the first input.
    pub fn scattered(&self, axis: usize, indices: &Tensor, values: &Tensor) -> Result<Tensor> {
        self.g.runtime().zeros(self.inputs[0].shape(), DType::F32)?.folded(self.op, axis, indices, values, Fold::Sum)
    }

    /// `a·b` as the gradient of a factor: summed over the batches that shared it, and laid out as it is.
    fn product_like(&self, factor: &Tensor, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let product = match factor.window.layout.stride_from_end(1) {
            1 => b.transposed().product(self.op, &a.transposed(), DType::F32)?.transposed(),
            _ => a.product(self.op, b, DType::F32)?,
        };
        let added = product.rank() - factor.rank();
        let shared =
            (0..product.rank()).filter(|&axis| axis < added || factor.shape()[axis - added] != product.shape()[axis]);
        let shared: Vec<_> = shared.map(|axis| axis as isize).collect();
        if shared.is_empty() { Ok(product) } else { product.sum(&shared, true)?.reshaped(factor.shape()) }
    }

    /// The inputs are a whole value, a source, and the view of that value that it replaces.
    fn write(&self, nth: usize) -> Result<Tensor> {
        let (part, dense) = (self.inputs[1].shape(), self.g.copied(self.op)?);
        let layout = self.inputs[2].window.layout.clone();
        match nth {
            0 => dense.with_part(self.op, layout, &self.g.runtime().zeros(part, DType::F32)?),
            _ => Ok(dense.with_layout(layout)),
        }
    }

    fn scatter(&self, axis: usize, fold: Fold, nth: usize) -> Result<Tensor> {
        let (&Self { op, y, g, .. }, [x, indices, source]) = (self, [0, 1, 2].map(|nth| &self.inputs[nth]));
        let spread =
            |of_places: &Tensor| if nth == 0 { Ok(of_places.clone()) } else { of_places.pick(op, axis, indices, true) };
        let folded = |x: Tensor, source: Tensor, fold| x.folded(op, axis, indices, &source, fold);
        let own = &self.inputs[nth];
        match fold {
            Fold::Sum => spread(g),
            Fold::Product => {
                let is_zero = |x: &Tensor| floats(op, [x], &|[x]| x.equals(0).select(1, 0));
                let not_zero = |x: &Tensor| floats(op, [x], &|[x]| x.clone().equals(0).select(1, x));
                let zeros = spread(&folded(is_zero(x)?, is_zero(source)?, Fold::Sum)?)?;
                let others = spread(&folded(not_zero(x)?, not_zero(source)?, fold)?.mul(g)?)?.div(&not_zero(own)?)?;
                floats(op, [&others, &zeros, &is_zero(own)?], &|[others, zeros, own]| {
                    zeros.equals(own).select(others, 0)
                })
            }
            Fold::Max | Fold::Min => {
                let counts =
                    folded(is_equal(op, x, y)?, is_equal(op, source, &y.pick(op, axis, indices, true)?)?, Fold::Sum)?;
                spread(&g.div(&counts)?)?.mul(&is_equal(op, own, &spread(y)?)?)
            }
        }
    }

    fn shift(&self, axis: usize, by: i64, edge: Edge) -> Result<Tensor> {
        let (Self { op, g, .. }, size, len) = (self, self.inputs[0].shape()[axis], self.g.shape()[axis]);
        match edge {
            Edge::Constant(_) => g.shifted(op, axis, -by, size, Edge::Constant(Number::ZERO)),
            Edge::Circular if len == size => g.shifted(op, axis, -by, size, edge),
            Edge::Reflect if len == size && by == size as i64 - 1 => g.shifted(op, axis, by, size, edge),
            _ => {
                let sources = g
                    .runtime()
                    .tabulate(op, &[size], DType::I32, Expr::Coordinate(0))?
                    .shifted(op, 0, by, len, edge)?;
                self.scattered(axis, &sources.along(op, axis, g.shape())?, g)
            }
        }
    }

    fn reduce(&self, fold: Fold, axes: &[usize]) -> Result<Tensor> {
        let (op, x) = (self.op, &self.inputs[0]);
        let [y, g] = [self.y, self.g].map(|it| axes.iter().fold(it.clone(), |it, &axis| it.raised(axis)));
        let signed: Vec<_> = axes.iter().map(|&axis| axis as isize).collect();
        match fold {
            _ if axes.is_empty() => Ok(g),
            Fold::Sum => g.broadcast(op, x.shape()),
            // The product of those before each value, and of those after it, which needs no division by a zero.
            Fold::Product => {
                let first = x.rank() - axes.len();
                let last: Vec<_> = (first as isize..x.rank() as isize).collect();
                let moved = x.move_axis(&signed, &last)?;
                let lines = moved.flatten(first as isize, -1)?;
                let earlier = |x: &Tensor| product_before(op, x, first);
                earlier(&lines)?
                    .mul(&backwards(&lines, first, &earlier)?)?
                    .reshaped(moved.shape())?
                    .move_axis(&last, &signed)?
                    .mul(&g)
            }
            // Equal extremes share it.
            Fold::Max | Fold::Min => {
                let is_extreme = is_equal(op, x, &y)?;
                g.div(&is_extreme.sum(&signed, true)?)?.mul(&is_extreme)
            }
        }
    }

    /// Each value gets the product of those before it, times `later[i] = g[i] + x[i + 1] * later[i + 1]`. That sum is found
    /// over stretches that double in length.
    fn running_product(&self, axis: usize) -> Result<Tensor> {
        let (op, x, len) = (self.op, &self.inputs[0], self.g.shape()[axis]);
        let ahead = |x: &Tensor, by: i64| x.shifted(op, axis, -by, len, Edge::Constant(Number::ZERO));
        let (mut later, mut factors) = (self.g.clone(), ahead(&x.as_type(op, DType::F32)?, 1)?);
        for step in (0..len.next_power_of_two().ilog2()).map(|level| 1 << level) {
            later = later.add(&factors.mul(&ahead(&later, step)?)?)?;
            factors = factors.mul(&ahead(&factors, step)?)?;
        }
        later.mul(&product_before(op, x, axis)?)
    }

    fn normalize(&self, norm: Norm, axis: usize, eps: f32, weighted: bool, nth: usize) -> Result<Tensor> {
        let (Self { op, g, .. }, x) = (self, &self.inputs[0]);
        if nth > usize::from(weighted) {
            return Ok((*g).clone());
        }
        let (count, constant) = (x.shape()[axis] as f32, |value| g.runtime().scalar(value, DType::F32));
        let weight = if weighted { self.inputs[1].clone() } else { constant(1.0)? };
        let centre = |x: Tensor| if norm == Norm::Deviation { total(&x, axis)?.div(count) } else { constant(0.0) };
        // Each sum has a formula of its own, so that none of their terms is stored.
        let mean = centre(x.as_type(op, DType::F32)?)?;
        let squares = total(&floats(op, [x, &mean], &|[x, mean]| (x - mean).squared())?, axis)?;
        let scale = |squares: Expr| match norm {
            Norm::Length => Expr::from(1.0) / squares.sqrt().max(eps),
            _ => Expr::from(1.0) / (squares / count + eps).sqrt(),
        };
        if nth == 1 {
            return floats(op, [g, x, &mean, &squares], &|[g, x, mean, squares]| g * (x - mean) * scale(squares));
        }
        let along = total(&floats(op, [g, &weight, x, &mean], &|[g, weight, x, mean]| g * weight * (x - mean))?, axis)?;
        let terms = [*g, &weight, x, &mean, &squares, &along, &centre(g.mul(&weight)?)?];
        floats(op, terms, &|[g, weight, x, mean, squares, along, level]| {
            let share = along * scale(squares.clone()) * scale(squares.clone());
            let share =
                if norm == Norm::Length { squares.clone().sqrt().above(eps).select(share, 0) } else { share / count };
            (g * weight - level - (x - mean) * share) * scale(squares)
        })
    }

    /// The rows of the result are the eigenvectors of `x·xᵀ`, so this is their rule, carried on to `x`.
    fn orthogonalize(&self) -> Result<Tensor> {
        let (Self { op, y, g, .. }, rows) = (self, self.y.matmul(&self.inputs[0])?);
        let (values, turns) = (total(&rows.square()?, y.rank() - 1)?, y.matmul(&g.transposed())?);
        let least =
            values.untracked().resized(op, y.rank() - 2, y.height().max(1))?.max(&[-2], true)?.mul(LEAST_GAP)?;
        let mixing = floats(op, [&turns, &turns.transposed(), &values, &values.transposed(), &least], &|[
            a,
            b,
            own,
            other,
            least,
        ]| {
            let gap = other - own;
            gap.clone().abs().above(least).select((a - b) / gap, 0)
        })?;
        y.transposed().matmul(&mixing.matmul(&rows)?)
    }
}

/// The sums along an axis, which stays.
fn total(x: &Tensor, axis: usize) -> Result<Tensor> {
    x.sum(&[axis as isize], true)
}

/// With all batches as rows of one matrix.
fn rows_of(x: &Tensor) -> Result<Tensor> {
    x.reshaped(&[x.row_count(), x.width()])
}

/// 1 or 0 as `f32`, where NaN equals NaN.
fn is_equal(op: &'static str, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    floats(op, [&a.untracked(), &b.untracked()], &|[a, b]| {
        a.clone().equals(a.clone()).select(a.equals(b).select(1, 0), 1)
    })
}

/// A scan from the end of an axis.
fn backwards(x: &Tensor, axis: usize, scan: &dyn Fn(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    scan(&x.flip(&[axis as isize])?)?.flip(&[axis as isize])
}

fn product_before(op: &'static str, x: &Tensor, axis: usize) -> Result<Tensor> {
    let shifted =
        x.as_type(op, DType::F32)?.shifted(op, axis, 1, x.shape()[axis], Edge::Constant(Number::Integer(1)))?;
    shifted.cumprod(axis as isize)
}
