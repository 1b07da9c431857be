//! Convolutions and pooling.

use super::arrange::padded;
use super::elementwise::wide;
use super::{Op, many, one};
use crate::error::{Result, ensure};
use crate::graph::{Expr, Fold, Layout, Number, Pooling};
use crate::onnx::call::{Call, dims, size, sizes};
use crate::{ConvOptions, DType, Sliding, Tensor};

pub const CONV: &str = "auto_pad dilations group kernel_shape pads strides";

pub const OPS: &[Op] = &[
    one("Conv", CONV, |c| conv(c, &c.tensor(0)?, &c.tensor(1)?, c.optional(2)?)),
    one("ConvTranspose", "auto_pad dilations group kernel_shape output_padding output_shape pads strides", transposed),
    many("CausalConvWithState", "activation dilation", causal),
    many("MaxPool", "auto_pad ceil_mode dilations kernel_shape pads storage_order strides", max_pool),
    one("AveragePool", "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides", |c| {
        average_pool(c, &c.tensor(0)?)
    }),
    one("LpPool", "auto_pad ceil_mode dilations kernel_shape p pads strides", norm_pool),
    one("GlobalAveragePool", "", |c| c.tensor(0)?.mean(&spatial_axes(c)?, true)),
    one("GlobalMaxPool", "", |c| c.tensor(0)?.max(&spatial_axes(c)?, true)),
    one("GlobalLpPool", "p", |c| c.tensor(0)?.norm(&spatial_axes(c)?, true, c.int("p", 2) as f32)),
    one("MaxUnpool", "kernel_shape pads strides", unpool).knowing(&[2]),
    one("Col2Im", "dilations pads strides", columns_to_picture).knowing(&[1, 2]),
];

/// A window's attributes, with a value for each spatial axis.
pub struct Window {
    pub kernel: Vec<usize>,
    pub stride: Vec<usize>,
    pub dilation: Vec<usize>,
    /// Before and after.
    pub pads: Vec<[i64; 2]>,
}

impl Window {
    /// Without the padding that `auto_pad` asks for.
    pub fn given(c: &Call, rank: usize, kernel: &[usize]) -> Result<Self> {
        let axes = kernel.len();
        let each =
            |name, count, default| if c.ints(name).is_empty() { Ok(vec![default; count]) } else { sizes(c.ints(name)) };
        let (stride, dilation, pads) =
            (each("strides", axes, 1)?, each("dilations", axes, 1)?, each("pads", 2 * axes, 0)?);
        ensure!((1..=3).contains(&axes), Unsupported, "a window must have 1 to 3 axes, not {axes}");
        ensure!(
            [rank, stride.len() + 2, dilation.len() + 2, pads.len() / 2 + 2] == [axes + 2; 4]
                && ![kernel, &stride, &dilation].concat().contains(&0),
            InvalidArgument,
            "the window {kernel:?}, with its strides, dilations and pads, does not fit an input of {rank} axes"
        );
        let pads = (0..axes).map(|axis| [pads[axis] as i64, pads[axes + axis] as i64]).collect();
        Ok(Self { kernel: kernel.to_vec(), stride, dilation, pads })
    }

    fn over(c: &Call, x: &Tensor, kernel: &[usize]) -> Result<Self> {
        let mut window = Self::given(c, x.rank(), kernel)?;
        let mode = auto_pad(c)?;
        for axis in (0..kernel.len()).filter(|_| mode != "NOTSET") {
            let (len, stride) = (x.shape()[axis + 2], window.stride[axis]);
            let total = ((len.div_ceil(stride) as i64 - 1) * stride as i64 + window.span(axis) - len as i64).max(0);
            window.pads[axis] = if mode == "VALID" { [0, 0] } else { halves(total, mode == "SAME_UPPER") };
        }
        Ok(window)
    }

    pub fn span(&self, axis: usize) -> i64 {
        self.dilation[axis] as i64 * (self.kernel[axis] as i64 - 1) + 1
    }

    fn sliding(&self, padding: Vec<usize>) -> Sliding {
        Sliding { stride: self.stride.clone(), dilation: self.dilation.clone(), padding, ..Sliding::default() }
    }

    /// The padding that both ends of each axis have.
    fn shared_padding(&self) -> Vec<usize> {
        self.pads.iter().map(|ends| ends[0].min(ends[1]).max(0) as usize).collect()
    }

    /// Adds, or with a `sign` of -1 cuts, the padding beyond `shared`.
    fn rest_of_padding(&self, x: &Tensor, shared: &[usize], sign: i64, fill: Number) -> Result<Tensor> {
        let mut ends =
            self.pads.iter().zip(shared).map(|(ends, &shared)| ends.map(|it| sign * (it - shared as i64))).enumerate();
        ends.try_fold(x.clone(), |x, (axis, ends)| padded(&x, axis + 2, ends, fill))
    }

    /// With the further padding that a last window needs, if `ceil_mode` asks for one that is not whole.
    fn with_last_windows(c: &Call, x: &Tensor) -> Result<Self> {
        let mut window = Self::over(c, x, &sizes(c.ints("kernel_shape"))?)?;
        for axis in (0..window.kernel.len()).filter(|_| c.flag("ceil_mode") && auto_pad(c) == Ok("NOTSET")) {
            let (len, stride, span, [before, after]) =
                (x.shape()[axis + 2] as i64, window.stride[axis] as i64, window.span(axis), window.pads[axis]);
            let steps = (len + before + after - span + stride - 1).div_euclid(stride).min((len + before - 1) / stride);
            window.pads[axis][1] = after.max(steps * stride + span - len - before);
        }
        Ok(window)
    }

    /// Whether Weft's own pooling can do all the padding.
    fn is_even(&self) -> bool {
        self.pads.iter().enumerate().all(|(axis, ends)| ends[0] == ends[1] && 2 * ends[0] <= self.span(axis))
    }

    fn pool(&self, c: &Call, x: &Tensor, pooling: Pooling) -> Result<Tensor> {
        let shared = if self.is_even() { self.shared_padding() } else { vec![0; self.kernel.len()] };
        let fill = if pooling == Pooling::Max { Fold::Max.identity(x.dtype()) } else { Number::ZERO };
        self.rest_of_padding(x, &shared, 1, fill)?.pool(
            c.name,
            self.kernel.len(),
            &self.kernel,
            &self.sliding(shared),
            pooling,
        )
    }
}

fn auto_pad(c: &Call) -> Result<&'static str> {
    c.choice("auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER")
}

fn halves(total: i64, has_more_after: bool) -> [i64; 2] {
    let half = total.div_euclid(2);
    if has_more_after { [half, total - half] } else { [total - half, half] }
}

fn spatial_axes(c: &Call) -> Result<Vec<isize>> {
    let shape = c.value(0)?.tensor()?.0.shape();
    ensure!(shape.len() > 2, InvalidArgument, "shape {shape:?} must be [batch, channels, ...]");
    Ok((2..shape.len() as isize).collect())
}

fn taps(weight: &Tensor) -> &[usize] {
    weight.shape().get(2..).unwrap_or_default()
}

pub fn conv(c: &Call, x: &Tensor, weight: &Tensor, bias: Option<Tensor>) -> Result<Tensor> {
    let window = Window::over(c, x, taps(weight))?;
    let shared = window.shared_padding();
    let x = window.rest_of_padding(x, &shared, 1, Number::ZERO)?;
    let options =
        ConvOptions { sliding: window.sliding(shared), groups: c.count("group", 1)?, output_padding: Vec::new() };
    x.conv(c.name, window.kernel.len(), weight, bias.as_ref(), &options)
}

fn transposed(c: &Call) -> Result<Tensor> {
    let (x, weight, mode) = (c.tensor(0)?, c.tensor(1)?, auto_pad(c)?);
    let (mut window, output_padding) = (Window::given(c, x.rank(), taps(&weight))?, sizes(c.ints("output_padding"))?);
    let (axes, wanted) = (window.kernel.len(), sizes(c.ints("output_shape"))?);
    for axis in 0..axes {
        let (len, stride) = (x.shape()[axis + 2] as i64, window.stride[axis] as i64);
        let reach = (len - 1) * stride + window.span(axis) + output_padding.get(axis).map_or(0, |&it| it as i64);
        let total = match wanted.len().checked_sub(axes - axis) {
            Some(nth) => reach - wanted[nth] as i64,
            None if mode.starts_with("SAME") => reach - len * stride,
            None => continue,
        };
        window.pads[axis] = if total < 0 { [0, total] } else { halves(total, mode == "SAME_UPPER") };
    }
    let shared = window.shared_padding();
    let options = ConvOptions { sliding: window.sliding(shared.clone()), groups: c.count("group", 1)?, output_padding };
    let whole = x.conv_transpose(c.name, axes, &weight, None, &options)?;
    window.rest_of_padding(&whole, &shared, -1, Number::ZERO)?.plus_bias(c.name, c.optional(2)?.as_ref(), x.dtype())
}

fn causal(c: &Call) -> Result<Vec<Tensor>> {
    let (x, weight, dilation) = (c.tensor(0)?, c.tensor(1)?, c.count("dilation", 1)?);
    let ([batch, channels, len], [_, _, taps]) = (dims(&x)?, dims(&weight)?);
    let kept = size((taps as i64 - 1) * dilation as i64)?;
    let past = c.optional(3)?.map_or_else(|| c.rt.zeros(&[batch, channels, kept], x.dtype()), Ok)?;
    let all = c.rt.concat(&[past, x.clone()], 2)?;
    let options = ConvOptions {
        sliding: Sliding { dilation: vec![dilation], ..Sliding::default() },
        groups: channels,
        output_padding: Vec::new(),
    };
    let y = if len == 0 {
        x
    } else {
        all.as_type(c.name, DType::F32)?.conv1d(&weight, c.optional(2)?.as_ref(), &options)?
    };
    Ok(vec![
        if c.choice("activation", "none silu swish")? == "none" { y } else { y.silu()? },
        all.narrow(2, len as isize, kept)?,
    ])
}

fn max_pool(c: &Call) -> Result<Vec<Tensor>> {
    let x = c.tensor(0)?;
    let window = Window::with_last_windows(c, &x)?;
    let largest = window.pool(c, &x, Pooling::Max)?;
    if !c.uses_output(1) {
        return Ok(vec![largest]);
    }
    let mut strides = Layout::dense(x.shape()).strides;
    for axis in (2..x.rank()).filter(|_| c.flag("storage_order")) {
        strides[axis] = x.shape()[2..axis].iter().product();
    }
    let place = strides
        .iter()
        .enumerate()
        .fold(Expr::from(0), |sum, (axis, &stride)| Expr::Coordinate(axis) * stride as i64 + sum);
    let windows = |x: &Tensor, fill| {
        let none = vec![0; window.kernel.len()];
        let columns = window.rest_of_padding(x, &none, 1, fill)?.unfold(&window.kernel, &window.sliding(none))?;
        columns.reshaped(&[x.shape()[0], x.shape()[1], window.kernel.iter().product(), columns.width()])
    };
    let best = windows(&x, Fold::Max.identity(x.dtype()))?.argmax(2)?.raised(2);
    let places = windows(&c.rt.tabulate(c.name, x.shape(), DType::I32, place)?, Number::Integer(-1))?
        .pick(c.name, 2, &best, false)?;
    Ok(vec![largest.clone(), places.reshaped(largest.shape())?.cast(DType::I64)?])
}

pub fn average_pool(c: &Call, x: &Tensor) -> Result<Tensor> {
    let (window, counts_padding) = (Window::with_last_windows(c, x)?, c.flag("count_include_pad"));
    let given = Window::over(c, x, &window.kernel)?;
    if window.is_even() && window.pads == given.pads {
        return window.pool(c, x, Pooling::Mean { counts_padding });
    }
    let is_dilated = window.dilation.iter().any(|&gap| gap > 1);
    ensure!(
        !(counts_padding && is_dilated) || window.pads == given.pads,
        Unsupported,
        "ceil_mode with dilations and count_include_pad is not supported, since ONNX's tests and onnxruntime disagree on it"
    );
    // The mean of all that is padded, divided by the share of it that counts.
    let (mut counted, mut rest) =
        (c.rt.ones(&[&[1, 1], &x.shape()[2..]].concat(), DType::F32)?, Window::with_last_windows(c, x)?);
    if counts_padding {
        counted = given.rest_of_padding(&counted, &[0; 3], 1, Number::Integer(1))?;
        rest.pads.iter_mut().zip(&given.pads).for_each(|(ends, given)| *ends = [0, ends[1] - given[1]]);
    }
    let of_all = Pooling::Mean { counts_padding: true };
    window.pool(c, &x.as_type(c.name, DType::F32)?, of_all)?.div(&rest.pool(c, &counted, of_all)?)
}

fn norm_pool(c: &Call) -> Result<Tensor> {
    let (x, p) = (wide(c)?, c.count("p", 2)? as f64);
    let window = Window::with_last_windows(c, &x)?;
    let means = window.pool(c, &x.abs()?.pow(p)?, Pooling::Mean { counts_padding: true })?;
    means.mul(window.kernel.iter().product::<usize>() as f64)?.pow(1.0 / p)
}

fn unpool(c: &Call) -> Result<Tensor> {
    let x = c.tensor(0)?;
    let (window, mut shape) = (Window::given(c, x.rank(), &sizes(c.ints("kernel_shape"))?)?, x.shape().to_vec());
    for (axis, len) in shape[2..].iter_mut().enumerate() {
        *len = size(
            (*len as i64 - 1) * window.stride[axis] as i64 + window.span(axis) - window.pads[axis].iter().sum::<i64>(),
        )?;
    }
    let shape = c.known(2)?.map_or(Ok(shape), |given| sizes(&given.integers()))?;
    c.rt.zeros(&shape, x.dtype())?
        .flattened()?
        .scatter(0, &c.tensor(1)?.flattened()?, &x.flattened()?)?
        .reshaped(&shape)
}

fn columns_to_picture(c: &Call) -> Result<Tensor> {
    let picture = sizes(&c.array(1)?.integers())?;
    let window = Window::given(c, picture.len() + 2, &sizes(&c.array(2)?.integers())?)?;
    let padded: Vec<_> = picture.iter().zip(&window.pads).map(|(&len, ends)| len as i64 + ends[0] + ends[1]).collect();
    let whole = c.tensor(0)?.fold(&sizes(&padded)?, &window.kernel, &window.sliding(Vec::new()))?;
    window.rest_of_padding(&whole, &[0; 3], -1, Number::ZERO)
}
