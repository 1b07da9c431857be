//! Fourier transforms, windows and mel filters.

use super::{Op, one};
use crate::error::{Result, ensure};
use crate::formats::onnx::Element;
use crate::graph::{Expr, Unary};
use crate::onnx::call::{Call, axis_of, dims, size};
use crate::ops::operands::floats;
use crate::{DType, FftNorm, Tensor};

pub const OPS: &[Op] = &[
    one("DFT", "axis inverse onesided", fourier).knowing(&[1, 2]),
    one("STFT", "onesided", short_time).knowing(&[1, 3]),
    one("HannWindow", "output_datatype periodic", |c| cosine_window(c, [0.5, 0.5, 0.0])).knowing(&[0]),
    one("HammingWindow", "alpha beta output_datatype periodic", hamming).knowing(&[0]),
    one("BlackmanWindow", "output_datatype periodic", |c| cosine_window(c, [0.42, 0.5, 0.08])).knowing(&[0]),
    one("MelWeightMatrix", "output_datatype", mel_filters).knowing(&[0, 1, 2, 3, 4]),
];

/// Of `[.., len, 1 or 2]`, which is real or complex.
fn transform(c: &Call, x: &Tensor, len: Option<usize>, is_inverse: bool, is_onesided: bool) -> Result<Tensor> {
    let last = x.rank() - 1;
    ensure!(matches!(x.width(), 1 | 2), InvalidArgument, "the last axis of {:?} must have size 1 or 2", x.shape());
    let complex = x.resized(c.name, last, 2)?;
    match (is_inverse, is_onesided) {
        (true, true) => Ok(complex.irfft(len, FftNorm::Backward)?.raised(last)),
        (true, false) => complex.ifft(len, FftNorm::Backward),
        (false, true) if x.width() == 1 => x.at(last, 0).rfft(len, FftNorm::Backward),
        (false, _) => {
            let all = complex.fft(len, FftNorm::Backward)?;
            Ok(if is_onesided { all.narrowed(last - 1, 0, all.height() / 2 + 1) } else { all })
        }
    }
}

fn fourier(c: &Call) -> Result<Tensor> {
    let x = c.tensor(0)?;
    let axis = axis_of(&x, c.single("axis", 2, Some(if c.version < 20 { 1 } else { -2 }))?)? as isize;
    let len = c.list("dft_length", 1)?.first().map(|&len| size(len)).transpose()?;
    transform(c, &x.transpose(axis, -2)?, len, c.flag("inverse"), c.flag("onesided"))?.transpose(axis, -2)
}

fn short_time(c: &Call) -> Result<Tensor> {
    let (x, window, step) = (c.tensor(0)?, c.optional(2)?, size(c.single("frame_step", 1, None)?)?);
    let x = if x.rank() == 2 { x.raised(2) } else { x };
    let ([_, len, _], frame) =
        (dims(&x)?, size(c.single("frame_length", 3, window.as_ref().map(|it| it.len() as i64))?)?);
    ensure!(
        step > 0 && (1..=len).contains(&frame),
        InvalidArgument,
        "frames of {frame} with a step of {step} do not fit {len} samples"
    );
    let mut frames = x.window.layout.sliced(1, 0, (len - frame) / step + 1, step);
    frames.shape.insert(2, frame);
    frames.strides.insert(2, x.window.layout.strides[1]);
    let frames = x.with_layout(frames).as_type(c.name, DType::F32)?;
    let frames = window.map_or(Ok(frames.clone()), |window| frames.mul(&window.reshaped(&[frame, 1])?))?;
    transform(c, &frames, None, false, c.int("onesided", 1) != 0)
}

fn hamming(c: &Call) -> Result<Tensor> {
    let [alpha, beta] = if c.version < 29 { [25.0 / 46.0, 21.0 / 46.0] } else { [0.54, 0.46] };
    cosine_window(c, [c.float("alpha", alpha), c.float("beta", beta), 0.0])
}

fn cosine_window(c: &Call, [constant, first, second]: [f32; 3]) -> Result<Tensor> {
    let len = size(c.single("size", 0, None)?)?;
    let period = len as f32 - f32::from(c.int("periodic", 1) == 0);
    let wave = |turns: f32| {
        (Expr::Coordinate(0).cast(DType::F32) * (turns * std::f32::consts::TAU / period)).apply(Unary::Cos)
    };
    c.gives_named("output_datatype", Element::FLOAT);
    c.rt.tabulate(c.name, &[len], DType::F32, wave(2.0) * second - wave(1.0) * first + constant)
}

fn mel_filters(c: &Call) -> Result<Tensor> {
    let [filters, len, rate] = [0, 1, 2].map(|nth| size(c.single("a size", nth, None)?));
    let ((filters, len, rate), [lowest, highest]) = ((filters?, len?, rate?), [c.tensor(3)?, c.tensor(4)?]);
    // Evenly spaced in mels, which are the logarithm of `1 + hertz / 700`.
    let edges = floats(c.name, [&lowest.expand(&[filters + 2])?, &highest], &|ends| {
        let [lowest, highest] = ends.map(|hertz| (hertz / 700).apply(Unary::Log1p));
        let mels = Expr::Coordinate(0).cast(DType::F32) * (highest - lowest.clone()) / (filters + 2) as f32 + lowest;
        (mels.apply(Unary::Expm1) * (700.0 * (len + 1) as f32 / rate as f32)).apply(Unary::Floor)
    })?;
    let [start, peak, end] = [0, 1, 2].map(|first| edges.narrowed(0, first, filters));
    c.gives_named("output_datatype", Element::FLOAT);
    floats(c.name, [&start.expand(&[len / 2 + 1, filters])?, &peak, &end], &|[start, peak, end]| {
        let bin = || Expr::Coordinate(0).cast(DType::F32);
        let slope = |foot: Expr| {
            ((bin() - foot.clone()) * (peak.clone() - foot.clone()) / (peak.clone() - foot).squared().max(1)).max(0)
        };
        bin().equals(peak.clone()).select(1, bin().below(peak.clone()).select(slope(start), slope(end)))
    })
}
