//! Ops over windows of `[batch, channels, ...space]`.

use std::f64::consts::PI;

use super::Call;
use super::elementwise::maximum;
use crate::array::{Array, each_index, sum_over};
use weftml::DType;

struct Window {
    kernel: Vec<usize>,
    stride: Vec<usize>,
    padding: Vec<usize>,
    dilation: Vec<usize>,
}

impl Window {
    fn new(call: &Call, kernel: &[usize]) -> Self {
        let sizes = |key, default| call.sizes(key, kernel.len(), default);
        let is_tiled = call.op.contains("Pool") && call.text("stride").is_none();
        let stride = if is_tiled { kernel.to_vec() } else { sizes("stride", 1) };
        Self { kernel: kernel.to_vec(), stride, padding: sizes("padding", 0), dilation: sizes("dilation", 1) }
    }

    fn span(&self, axis: usize) -> usize {
        self.dilation[axis] * (self.kernel[axis] - 1) + 1
    }

    fn places(&self, space: &[usize]) -> Vec<usize> {
        (0..space.len()).map(|a| (space[a] + 2 * self.padding[a] - self.span(a)) / self.stride[a] + 1).collect()
    }

    /// The point under one tap of the window at `place`, unless it is padding.
    fn point(&self, space: &[usize], place: &[usize], tap: &[usize]) -> Option<Vec<usize>> {
        let padded = |a: usize| place[a] * self.stride[a] + tap[a] * self.dilation[a];
        (0..space.len()).map(|a| padded(a).checked_sub(self.padding[a]).filter(|&i| i < space[a])).collect()
    }

    fn read(&self, x: &Array, plane: [usize; 2], place: &[usize], tap: &[usize]) -> Option<f64> {
        self.point(&x.shape[2..], place, tap).map(|point| x.at(&[&plane[..], &point].concat()))
    }
}

fn conv(call: &Call) -> Array {
    let (x, w) = (&call[0], &call[1]);
    let window = Window::new(call, &w.shape[2..]);
    let outputs_per_group = w.shape[0] / call.number("groups", 1.0) as usize;
    let shape = [&[x.shape[0], w.shape[0]], &window.places(&x.shape[2..])[..]].concat();
    Array::from_fn(&shape, call.number_type(), |i| {
        let first_channel = i[1] / outputs_per_group * w.shape[1];
        let sum = sum_over(&w.shape[1..], |j| {
            let pixel = window.read(x, [i[0], first_channel + j[0]], &i[2..], &j[1..]);
            pixel.map_or(0.0, |pixel| pixel * w.at(&[&i[1..2], j].concat()))
        });
        sum + call.get(2).map_or(0.0, |bias| bias.values[i[1]])
    })
}

fn conv_transpose(call: &Call) -> Array {
    let (x, w, groups) = (&call[0], &call[1], call.number("groups", 1.0) as usize);
    let (window, extra) = (Window::new(call, &w.shape[2..]), call.sizes("outputPadding", x.rank() - 2, 0));
    let size = |a: usize| (x.shape[a + 2] - 1) * window.stride[a] + window.span(a) + extra[a] - 2 * window.padding[a];
    let space: Vec<usize> = (0..x.rank() - 2).map(size).collect();
    let shape = [&[x.shape[0], w.shape[1] * groups], &space[..]].concat();
    let mut y = Array::from_fn(&shape, call.number_type(), |i| call.get(2).map_or(0.0, |bias| bias.values[i[1]]));
    each_index(&x.shape, |i| {
        each_index(&w.shape[1..], |j| {
            if let Some(point) = window.point(&space, &i[2..], &j[1..]) {
                let channel = i[1] / (x.shape[1] / groups) * w.shape[1] + j[0];
                let position = y.position(&[&[i[0], channel], &point[..]].concat());
                y.values[position] += x.at(i) * w.at(&[&i[1..2], j].concat());
            }
        });
    });
    y
}

fn pool(call: &Call) -> Array {
    let x = &call[0];
    let window = Window::new(call, &call.sizes("kernelSize", x.rank() - 2, 1));
    Array::from_fn(&[&x.shape[..2], &window.places(&x.shape[2..])[..]].concat(), x.dtype, |i| {
        let mut pixels = Vec::new();
        each_index(&window.kernel, |tap| pixels.extend(window.read(x, [i[0], i[1]], &i[2..], tap)));
        let count =
            if call.text("countIncludePad") == Some("false") { pixels.len() } else { window.kernel.iter().product() };
        match call.op.starts_with("max") {
            true => pixels.into_iter().fold(f64::NEG_INFINITY, maximum),
            false => pixels.iter().sum::<f64>() / count as f64,
        }
    })
}

fn unfold(call: &Call) -> Array {
    let x = &call[0];
    let window = Window::new(call, &call.sizes("kernelSize", x.rank() - 2, 1));
    let (places, taps) = (window.places(&x.shape[2..]), window.kernel.iter().product::<usize>());
    let columns = Array::from_fn(&[&x.shape[..2], &window.kernel, &places].concat(), x.dtype, |i| {
        window.read(x, [i[0], i[1]], &i[x.rank()..], &i[2..x.rank()]).unwrap_or(0.0)
    });
    columns.reshape(&[x.shape[0], x.shape[1] * taps, places.iter().product()])
}

fn resample(call: &Call, line: &[f64], len: usize, i: usize) -> f64 {
    let (size, ratio) = (line.len() as f64, line.len() as f64 / len as f64);
    let centre = match call.flag("alignCorners") {
        true => i as f64 * (size - 1.0) / (len as f64 - 1.0).max(1.0),
        false => (i as f64 + 0.5) * ratio - 0.5,
    };
    let a = if call.flag("antialias") { -0.5 } else { -0.75 };
    let weight = |distance: f64| match (call.text("mode"), distance.abs()) {
        (Some("bicubic"), d) if d < 1.0 => ((a + 2.0) * d - (a + 3.0)) * d * d + 1.0,
        (Some("bicubic"), d) if d < 2.0 => a * (((d - 5.0) * d + 8.0) * d - 4.0),
        (Some("lanczos"), d) if d > 0.0 && d < 3.0 => [d * PI, d * PI / 3.0].iter().map(|x| x.sin() / x).product(),
        (_, d) => (1.0 - d).max(0.0),
    };
    if matches!(call.text("mode"), None | Some("nearest")) {
        line[i * line.len() / len]
    } else if call.flag("antialias") {
        let weights: Vec<f64> = (0..line.len()).map(|j| weight((j as f64 - centre) / ratio.max(1.0))).collect();
        line.iter().zip(&weights).map(|(x, w)| x * w).sum::<f64>() / weights.iter().sum::<f64>()
    } else {
        let taps = (-1..3).map(|tap| centre.floor() + f64::from(tap));
        taps.map(|j| weight(j - centre) * line[j.clamp(0.0, size - 1.0) as usize]).sum()
    }
}

fn interpolate(call: &Call) -> Array {
    let axes = call[0].rank() - 2;
    (0..axes).fold(call[0].clone(), |x, a| {
        let scaled = || (x.shape[a + 2] as f64 * call.number("scaleFactor", 1.0)) as usize;
        let len = call.text("size").map_or_else(scaled, |_| call.sizes("size", axes, 0)[a]);
        x.map_lines(a + 2, len, x.dtype, |line| (0..len).map(|i| resample(call, line, len, i)).collect())
    })
}

/// A convolution of each channel with its own taps, from `[batch, channels, time]` to `[batch, time, channels]`.
fn ssm_conv(x: &Array, w: &Array, dtype: DType) -> Array {
    Array::from_fn(&[x.shape[0], x.shape[2] + 1 - w.shape[1], x.shape[1]], dtype, |i| {
        (0..w.shape[1]).map(|tap| x.at(&[i[0], i[2], i[1] + tap]) * w.at(&[i[2], tap])).sum()
    })
}

pub fn evaluate(call: &Call) -> Option<Array> {
    Some(match call.op.as_str() {
        "conv1d" | "conv2d" | "conv3d" => conv(call),
        "convTranspose1d" | "convTranspose2d" => conv_transpose(call),
        "maxPool1d" | "maxPool2d" | "avgPool1d" | "avgPool2d" => pool(call),
        "unfold" => unfold(call),
        "interpolate" => interpolate(call),
        "ssmConv" => ssm_conv(&call[0], &call[1], call.float_type()),
        _ => return None,
    })
}
