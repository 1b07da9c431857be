// Tells silence by its loudness, since Whisper would give it words.
import { invalid } from '../check.js';
import { RATE } from './recording.js';

/** -54 dB. */
const QUIET_PEAK = 0.002;
/** About half a syllable. */
const FRAME = RATE / 10;
/** Of power, 6 dB. Speech swings by far more. */
const STEADY_RATIO = 4;

export function isQuiet(samples: Float32Array): boolean {
  let peak = 0;
  for (let at = 0; at < samples.length; at++) peak = Math.max(peak, Math.abs(samples[at]));
  if (!Number.isFinite(peak)) throw invalid('transcribe: audio has a sample that is not a finite number');
  return peak < QUIET_PEAK;
}

/** As hiss and hum are. The zeros that pad a recording's end do not count. */
export function isSteady(samples: Float32Array): boolean {
  const count = Math.floor((samples.findLastIndex((sample) => sample !== 0) + 1) / FRAME);
  const power = (_: unknown, frame: number) =>
    samples.subarray(frame * FRAME, (frame + 1) * FRAME).reduce((sum, sample) => sum + sample * sample, 0);
  const powers = Array.from({ length: count }, power);
  return Math.max(...powers) < STEADY_RATIO * Math.min(...powers);
}
