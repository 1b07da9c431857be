//! Whisper's spectrogram, of sound at 16 kHz.

use std::f32::consts::TAU;

use crate::error::Result;
use crate::{DType, Tensor};

const RATE: f64 = 16_000.0;
const FRAME: usize = 400;
const HOP: usize = 160;
/// The encoder's second convolution halves the frames.
pub const SAMPLES_A_POSITION: usize = 2 * HOP;
const LEAST_POWER: f32 = 1e-10;
/// How far below the loudest a value may lie, in powers of ten.
const RANGE: f32 = 8.0;

/// Slaney's scale is linear up to 1 kHz, which is 15 mels. From there 27 mels make a factor of 6.4.
const KNEE: (f64, f64) = (1000.0, 15.0);
const STEP: (f64, f64) = (6.4, 27.0);

fn hertz(mels: f64) -> f64 {
    KNEE.0 * if mels < KNEE.1 { mels / KNEE.1 } else { STEP.0.powf((mels - KNEE.1) / STEP.1) }
}

/// `[bins, frequencies]`: triangles of equal area.
fn filters(bins: usize) -> Vec<f32> {
    let (top, frequencies) = (KNEE.1 + STEP.1 * (RATE / 2.0 / KNEE.0).ln() / STEP.0.ln(), FRAME / 2 + 1);
    let weight = |index: usize| {
        let [start, peak, end] =
            [0, 1, 2].map(|edge| hertz(top * (index / frequencies + edge) as f64 / (bins + 1) as f64));
        let at = (index % frequencies) as f64 * RATE / FRAME as f64;
        (((at - start) / (peak - start)).min((end - at) / (end - peak)).max(0.0) * 2.0 / (end - start)) as f32
    };
    (0..bins * frequencies).map(weight).collect()
}

/// Half a minute of a recording. transformers takes the spectrogram of the whole recording, and cuts it afterwards.
pub struct Window<'a> {
    pub samples: &'a Tensor,
    /// In samples. Later frames are zeros, which is not what silence gives.
    pub end: &'a Tensor,
    /// The greatest power of a bin in the windows before.
    pub loudest: &'a Tensor,
}

/// Gives `[bins, frames]`, and the next window's `loudest`.
pub fn log_mel(Window { samples, end, loudest }: Window, bins: usize) -> Result<(Tensor, Tensor)> {
    let runtime = samples.runtime();
    let hann =
        runtime.arange(0.0, FRAME as f64, 1.0, DType::F32)?.mul(TAU / FRAME as f32)?.cos()?.mul(-0.5)?.add(0.5)?;
    let options = crate::StftOptions { hop_length: Some(HOP), window: Some(hann), ..crate::StftOptions::new(FRAME) };
    let spectrum = samples.stft(&options, crate::PadMode::Reflect)?.narrowed(1, 0, samples.len() / HOP);
    let power = spectrum.mul(&spectrum)?.sum(&[-1], false)?;
    let mels = runtime.tensor(&filters(bins), &[bins, FRAME / 2 + 1])?.matmul(&power)?;
    let loudest = mels.max(&[0, 1], false)?.maximum(loudest)?;
    let floor = loudest.mul(10f32.powf(-RANGE))?.maximum(LEAST_POWER)?;
    let logs = mels.maximum(&floor)?.log()?.mul(std::f32::consts::LOG10_E)?;
    let frame_ends = runtime.arange(0.0, samples.len() as f64, HOP as f64, DType::F32)?.add(HOP as f32)?;
    Ok((logs.div(RANGE / 2.0)?.add(1)?.mul(&frame_ends.le(end)?)?, loudest))
}
