//! The short-time Fourier transform, and its inverse.

use weftml_macros::{Options, ops};

use crate::error::{Result, ensure};
use crate::graph::Refusal;
use crate::{DType, FftNorm, Pad, PadMode, Sliding, Tensor};

/// PyTorch's bound on the summed squares of the windows, below which a sample cannot be recovered.
const LEAST_ENVELOPE: f64 = 1e-11;

/// How a signal is cut into frames.
#[derive(Clone, Debug, Options)]
#[non_exhaustive]
pub struct StftOptions {
    /// The length of a frame.
    pub n_fft: usize,
    /// The step between frames. Defaults to a quarter of `nFft`.
    pub hop_length: Option<usize>,
    /// The length of the window, which lies in the middle of its frame. Defaults to that of `window`, or to `nFft`.
    pub win_length: Option<usize>,
    /// Multiplies each frame. Defaults to ones.
    pub window: Option<Tensor>,
    /// Whether frames are centred on multiples of the step, for which both ends are padded.
    #[arg(default = true)]
    pub center: bool,
    /// Divides by the root of `nFft`.
    #[arg(default)]
    pub normalized: bool,
}

impl StftOptions {
    /// With PyTorch's defaults.
    pub fn new(n_fft: usize) -> Self {
        Self { n_fft, hop_length: None, win_length: None, window: None, center: true, normalized: false }
    }

    /// The window over a whole frame, the step, and the padding at each end.
    fn framing(&self, op: &str, x: &Tensor) -> Result<(Tensor, usize, usize)> {
        let (frame, hop) = (self.n_fft, self.hop_length.unwrap_or(self.n_fft / 4));
        let len = self.win_length.or(self.window.as_ref().map(Tensor::len)).unwrap_or(frame);
        let window = self.window.clone().map_or_else(|| x.runtime().ones(&[len], DType::F32), Ok)?;
        ensure!(
            hop > 0 && (1..=frame).contains(&len) && window.shape() == [len],
            InvalidArgument,
            "{op}: hopLength must be above 0, and the window a vector of winLength values up to nFft, not {hop} and {:?}",
            window.shape()
        );
        let margins = [(frame - len) / 2, (frame - len).div_ceil(2)].map(|it| it as isize);
        Ok((window.cast(DType::F32)?.pad(&margins, Pad::Constant(0.0))?, hop, if self.center { frame / 2 } else { 0 }))
    }

    fn norm(&self) -> FftNorm {
        if self.normalized { FftNorm::Ortho } else { FftNorm::Backward }
    }
}

/// Spectrograms.
#[ops(gives = Float)]
impl Tensor {
    /// The `rfft` of each frame of the last axis, as `[..., frequencies, frames, 2]`.
    #[op]
    pub fn stft(
        &self,
        #[arg(options)] options: &StftOptions,
        /// What lies beyond the ends.
        #[arg(option, default = PadMode::Reflect)]
        pad_mode: PadMode,
    ) -> Result<Self> {
        let (window, hop, margin) = options.framing("stft", self)?;
        let signal = self.pad(&[margin as isize; 2], pad_mode.with(0.0))?;
        let (last, frame, len) = (self.rank() - 1, options.n_fft, signal.width());
        ensure!(frame <= len, InvalidArgument, "stft: nFft is {frame}, more than the {len} samples with their padding");
        let mut frames = signal.window.layout.sliced(last, 0, (len - frame) / hop + 1, hop);
        frames.shape.push(frame);
        frames.strides.push(signal.window.layout.strides[last]);
        signal.with_layout(frames).mul(&window)?.rfft(None, options.norm())?.swapped(last, last + 1).contiguous()
    }

    /// The inverse of `stft`.
    #[op]
    pub fn istft(
        &self,
        #[arg(options)] options: &StftOptions,
        /// The count of samples, to which the result is cut or padded with zeros.
        #[arg(option)]
        length: Option<usize>,
    ) -> Result<Self> {
        const OP: &str = "istft";
        let ((window, hop, margin), frame, count) = (options.framing(OP, self)?, options.n_fft, self.complex_len(OP)?);
        ensure!(
            count > 0 && self.shape().ends_with(&[frame / 2 + 1, count, 2]),
            InvalidArgument,
            "{OP}: shape {:?} must be [..., {}, frames, 2]",
            self.shape(),
            frame / 2 + 1
        );
        let (batch, span) = (self.outer_shape(3), hop.saturating_mul(count - 1).saturating_add(frame));
        let len = length.unwrap_or(span - 2 * margin);
        let overlapped = |frames: Self| {
            let columns = frames.reshaped(&[frames.len() / (count * frame), count, frame])?.transposed();
            let sum = columns.fold(&[span], &[frame], &Sliding { stride: vec![hop], ..Sliding::default() })?;
            Ok::<_, crate::Error>(sum.columns(margin, span.min(margin + len)))
        };
        let signal = overlapped(self.transpose(-3, -2)?.irfft(Some(frame), options.norm())?.mul(&window)?)?;
        let envelope = overlapped(window.square()?.broadcast(OP, &[count, frame])?)?;
        let signal = signal.div(&envelope)?.unless(OP, &envelope.lt(LEAST_ENVELOPE)?, Refusal::SilentWindow)?;
        signal.resized(OP, 2, len)?.reshaped(&[batch, &[len]].concat())
    }
}
