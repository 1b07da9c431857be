// The log-mel spectrogram of some audio, drawn on a canvas.
import type { Runtime, Tensor } from 'weftml';

const SAMPLE_RATE = 16_000;
const FRAME = { nFft: 400, hopLength: 160 };
const BANDS = 80;
/** How far below the loudest value the picture reaches, in powers of ten. */
const RANGE = 8;

/** Triangles that are evenly spaced on HTK's mel scale, as `[bands, frequencies]`. */
function melFilters(rt: Runtime): Tensor {
  const top = Math.log10(1 + SAMPLE_RATE / 2 / 700);
  const corners = rt
    .logspace(0, top, BANDS + 2)
    .sub(1)
    .mul(700)
    .unsqueeze(1);
  const [low, middle, high] = [0, 1, 2].map((start) => corners.narrow(0, start, BANDS));
  const hertz = rt.linspace(0, SAMPLE_RATE / 2, FRAME.nFft / 2 + 1);
  return hertz
    .sub(low)
    .div(middle.sub(low))
    .minimum(high.sub(hertz).div(high.sub(middle)))
    .relu();
}

/** `[bands, frames]`, for samples at 16 kHz. */
export function logMel(rt: Runtime, samples: Tensor): Tensor {
  return rt.scope(() => {
    const power = samples
      .stft({ ...FRAME, window: rt.hannWindow(FRAME.nFft) })
      .square()
      .sum(-1);
    return melFilters(rt).matmul(power).clamp(1e-10).log10();
  });
}

/** With low tones at the bottom, from black through red and yellow to white. */
export function draw(rt: Runtime, spectrogram: Tensor, canvas: HTMLCanvasElement | OffscreenCanvas): Promise<void> {
  using colours = rt.scope(() => {
    const level = spectrogram.sub(spectrogram.max()).div(RANGE).add(1).flip(0);
    return level.unsqueeze(2).mul(3).sub(rt.arange(3));
  });
  return colours.toCanvas(canvas);
}
