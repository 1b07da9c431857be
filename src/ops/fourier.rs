//! Discrete Fourier transforms of any length, from the primitive that takes short powers of two.

use std::f32::consts::TAU;

use weftml_macros::{Options, ops};

use super::argument::{Axes, choices};
use super::operands::floats;
use crate::error::{Result, ensure};
use crate::graph::{Edge, Expr, FOURIER_LENGTHS, Number, Primitive, Transform, Unary};
use crate::{DType, Tensor};

/// Up to this length, a product with the matrix of the transform is as quick as anything.
const MAX_DIRECT_LEN: usize = 64;
/// Four times a phase must fit an `i32`.
const MAX_LEN: usize = 1 << 27;

choices!(
    /// Which direction divides by the length. With `'ortho'` both divide by its root.
    pub FftNorm { Backward = "backward", Ortho = "ortho", Forward = "forward" }
);

/// Options of the Fourier transforms.
#[derive(Options)]
struct FftOptions {
    /// The length of the signal, to which the input is cut or padded with zeros.
    n: Option<usize>,
    /// Which direction divides by the length. With `'ortho'` both divide by its root.
    #[arg(default)]
    norm: FftNorm,
}

/// Fourier transforms. A complex tensor has a last axis of 2, and the transform is over the axis before it.
#[ops(gives = Float)]
impl Tensor {
    /// The transform of complex values.
    #[op(name = "fft")]
    fn fft_as(&self, #[arg(options)] options: FftOptions) -> Result<Self> {
        self.fft(options.n, options.norm)
    }

    /// The inverse of `fft`.
    #[op(name = "ifft")]
    fn ifft_as(&self, #[arg(options)] options: FftOptions) -> Result<Self> {
        self.ifft(options.n, options.norm)
    }

    /// The first `n / 2 + 1` terms of the transform of the real values of the last axis.
    #[op(name = "rfft")]
    fn rfft_as(&self, #[arg(options)] options: FftOptions) -> Result<Self> {
        self.rfft(options.n, options.norm)
    }

    /// The inverse of `rfft`. `n` defaults to the even length that has so many terms.
    #[op(name = "irfft")]
    fn irfft_as(&self, #[arg(options)] options: FftOptions) -> Result<Self> {
        self.irfft(options.n, options.norm)
    }

    /// `fft` over two axes.
    #[op]
    pub fn fft2(&self, #[arg(option, default)] norm: FftNorm) -> Result<Self> {
        self.fft(None, norm)?.down_columns(&|x| x.fft(None, norm))
    }

    /// The inverse of `fft2`.
    #[op]
    pub fn ifft2(&self, #[arg(option, default)] norm: FftNorm) -> Result<Self> {
        self.ifft(None, norm)?.down_columns(&|x| x.ifft(None, norm))
    }

    /// `rfft` of the last axis, and `fft` of the one before it.
    #[op]
    pub fn rfft2(&self, #[arg(option, default)] norm: FftNorm) -> Result<Self> {
        self.rfft(None, norm)?.down_columns(&|x| x.fft(None, norm))
    }

    /// The inverse of `rfft2`, where `n` is the width.
    #[op(name = "irfft2")]
    fn irfft2_as(&self, #[arg(options)] options: FftOptions) -> Result<Self> {
        self.down_columns(&|x| x.ifft(None, options.norm))?.irfft(options.n, options.norm)
    }

    /// Rolls some axes so that frequency 0 is in the middle.
    #[op(alias = "fftshift", gives = Same)]
    pub fn fft_shift(&self, #[arg(from = Axes)] axis: &[isize]) -> Result<Self> {
        self.half_rolled("fftShift", axis, 1)
    }

    /// The inverse of `fftShift`.
    #[op(alias = "ifftshift", gives = Same)]
    pub fn ifft_shift(&self, #[arg(from = Axes)] axis: &[isize]) -> Result<Self> {
        self.half_rolled("ifftShift", axis, -1)
    }

    /// The product of complex values. Their sizes are `norm(-1)`.
    #[op]
    pub fn complex_mul(&self, other: &Tensor) -> Result<Self> {
        const OP: &str = "complexMul";
        let (a, b) = (self.shape(), other.shape());
        ensure!(
            a.ends_with(&[2]) && b.ends_with(&[2]),
            InvalidArgument,
            "{OP}: shapes {a:?} and {b:?} must end with 2"
        );
        let part = |x: &Self, nth| x.narrowed(x.rank() - 1, nth, 1);
        let is_real = Expr::Coordinate(a.len().max(b.len()) - 1).equals(0);
        floats(OP, [self, &part(self, 0), &part(self, 1), &part(other, 0), &part(other, 1)], &|[
            own,
            real,
            imaginary,
            c,
            d,
        ]| {
            own * c + is_real.clone().select(-imaginary, real) * d
        })
    }

    /// The transform of complex values, cut or padded to `n`.
    pub fn fft(&self, n: Option<usize>, norm: FftNorm) -> Result<Self> {
        self.complex_transform("fft", n, norm, Transform::Forward)
    }

    /// The inverse of [`fft`](Self::fft).
    pub fn ifft(&self, n: Option<usize>, norm: FftNorm) -> Result<Self> {
        self.complex_transform("ifft", n, norm, Transform::Inverse)
    }

    /// The first `n / 2 + 1` terms of the transform of the real values of the last axis, cut or padded to `n`.
    pub fn rfft(&self, n: Option<usize>, norm: FftNorm) -> Result<Self> {
        const OP: &str = "rfft";
        ensure!(self.rank() > 0, InvalidArgument, "{OP}: a scalar has no last axis");
        let (len, last) = (checked_len(OP, n.unwrap_or(self.width()))?, self.rank() - 1);
        let (x, terms) = (self.resized(OP, last, len)?, len / 2 + 1);
        let spectrum = if len.is_power_of_two() && FOURIER_LENGTHS.contains(&(len / 2)) {
            let shape = [self.outer_shape(1), &[terms, 2]].concat();
            self.runtime().apply(OP, Primitive::Fourier(Transform::Real), &[&x], &shape, DType::F32)?
        } else {
            let complex = x.as_type(OP, DType::F32)?.raised(last + 1).resized(OP, last + 1, 2)?;
            complex.transformed(OP, Transform::Forward)?.rows(0, terms).contiguous()?
        };
        spectrum.scaled_by(norm, Transform::Forward, len)
    }

    /// The inverse of [`rfft`](Self::rfft).
    pub fn irfft(&self, n: Option<usize>, norm: FftNorm) -> Result<Self> {
        const OP: &str = "irfft";
        let terms = self.complex_len(OP)?;
        let (len, axis) = (checked_len(OP, n.unwrap_or(2 * terms.saturating_sub(1)))?, self.rank() - 2);
        // A term between the ends also stands for its conjugate, which adds as much to the real part.
        let padded = self.resized(OP, axis, len / 2 + 1)?.resized(OP, axis, len)?;
        let is_end = (Expr::Coordinate(axis) * 2).remainder(len as i64).equals(0);
        let signal =
            floats(OP, [&padded], &|[x]| x * is_end.clone().select(1, 2))?.transformed(OP, Transform::Inverse)?;
        signal.at(axis + 1, 0).scaled_by(norm, Transform::Inverse, len)?.contiguous()
    }

    /// The unscaled transform of complex values, as `f32`.
    pub(crate) fn transformed(&self, op: &'static str, transform: Transform) -> Result<Self> {
        let (rt, len) = (self.runtime(), self.height());
        if len.is_power_of_two() && FOURIER_LENGTHS.contains(&len) {
            return rt.apply(op, Primitive::Fourier(transform), &[self], self.shape(), DType::F32);
        }
        let (lines, direction) = (self.len() / (2 * len), if transform == Transform::Inverse { 1 } else { -1 });
        let at = |axis| Expr::Coordinate(axis);
        let result = if len <= MAX_DIRECT_LEN {
            let matrix =
                rt.tabulate(op, &[len, 2, len, 2], DType::F32, root(at(0) * at(2) * direction, len, at(3) - at(1)))?;
            self.reshaped(&[lines, 2 * len])?.product(op, &matrix.reshaped(&[2 * len, 2 * len])?, DType::F32)?
        } else if let Some(first) = factor_of(len) {
            // Cooley and Tukey: down the columns of a matrix, and then along its rows.
            let columns = self.reshaped(&[lines, first, len / first, 2])?.swapped(1, 2).transformed(op, transform)?;
            let twiddles =
                rt.tabulate(op, &columns.shape()[1..], DType::F32, root(at(0) * at(1) * direction, len, at(2)))?;
            columns.complex_mul(&twiddles)?.swapped(1, 2).transformed(op, transform)?.swapped(1, 2).copied(op)?
        } else {
            // Bluestein: a convolution with a chirp, which can be padded to a power of two.
            let padded = (2 * len - 1).next_power_of_two();
            let chirp = |count: usize, direction: i64| {
                let distance = at(0).min(Expr::from(padded as i64) - at(0)).cast(DType::I64);
                let phase = distance.squared().remainder(2 * len as i64).cast(DType::I32);
                rt.tabulate(op, &[count, 2], DType::F32, root(phase * direction, 2 * len, at(1)))
            };
            let (x, own) = (self.reshaped(&[lines, len, 2])?, chirp(len, direction)?);
            let x = x.complex_mul(&own)?.shifted(op, 1, 0, padded, Edge::Constant(Number::ZERO))?;
            let filter = chirp(padded, -direction)?.transformed(op, Transform::Forward)?.div(padded as f64)?;
            let product = x.transformed(op, Transform::Forward)?.complex_mul(&filter)?;
            product.transformed(op, Transform::Inverse)?.rows(0, len).complex_mul(&own)?
        };
        result.reshaped(self.shape())
    }

    fn complex_transform(
        &self,
        op: &'static str,
        n: Option<usize>,
        norm: FftNorm,
        transform: Transform,
    ) -> Result<Self> {
        let len = checked_len(op, n.unwrap_or(self.complex_len(op)?))?;
        self.resized(op, self.rank() - 2, len)?.transformed(op, transform)?.scaled_by(norm, transform, len)
    }

    pub(super) fn complex_len(&self, op: &str) -> Result<usize> {
        let shape = self.shape();
        ensure!(
            shape.len() >= 2 && self.width() == 2,
            InvalidArgument,
            "{op}: complex values must be [..., n, 2], not {shape:?}"
        );
        Ok(self.height())
    }

    fn scaled_by(&self, norm: FftNorm, transform: Transform, len: usize) -> Result<Self> {
        match (norm, transform) {
            (FftNorm::Ortho, _) => self.mul((len as f64).sqrt().recip()),
            (FftNorm::Backward, Transform::Inverse) | (FftNorm::Forward, Transform::Forward) => {
                self.mul((len as f64).recip())
            }
            _ => Ok(self.clone()),
        }
    }

    fn down_columns(&self, transform: &dyn Fn(&Self) -> Result<Self>) -> Result<Self> {
        transform(&self.transpose(-3, -2)?)?.transpose(-3, -2)?.contiguous()
    }

    fn half_rolled(&self, op: &str, axes: &[isize], direction: isize) -> Result<Self> {
        let axes = self.reduced_axes(op, axes)?.into_iter();
        let (shifts, axes): (Vec<_>, Vec<_>) =
            axes.map(|axis| (self.shape()[axis] as isize / 2 * direction, axis as isize)).unzip();
        self.roll(&shifts, &axes)
    }
}

fn checked_len(op: &str, len: usize) -> Result<usize> {
    ensure!((1..=MAX_LEN).contains(&len), InvalidArgument, "{op}: the length must be from 1 to {MAX_LEN}, not {len}");
    Ok(len)
}

/// A part of `exp(2πi phase / period)`: the real one for 0, the imaginary one for 1, and its negative for -1.
fn root(phase: Expr, period: usize, part: Expr) -> Expr {
    // As a sine near 0, which keeps the zeros exact.
    let (quarter, turn) = (period as i64, 4 * period as i64);
    let quarters = (phase * 4 - part * quarter).remainder(turn);
    let from_top = Expr::from(quarter) - quarters.clone().min(Expr::from(turn) - quarters);
    // A GPU's sine need not reach 1, and the term of frequency 0 must be a plain sum.
    let [sine, sign] =
        [Unary::Sin, Unary::Sign].map(|it| (from_top.clone().cast(DType::F32) * (TAU / turn as f32)).apply(it));
    from_top.abs().equals(quarter).select(sign, sine)
}

/// The length of the first of two transforms that make a longer one, unless that is a prime.
fn factor_of(len: usize) -> Option<usize> {
    let power = (1 << len.trailing_zeros()).min(*FOURIER_LENGTHS.end());
    let balanced = || (2..=len.isqrt()).rev().find(|&factor| len.is_multiple_of(factor));
    if FOURIER_LENGTHS.contains(&power) && !len.is_power_of_two() { Some(power) } else { balanced() }
}
