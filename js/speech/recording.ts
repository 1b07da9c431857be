// Sound at any rate, and stretches of it as Whisper hears them.

export const RATE = 16_000;
/** Of the sinc, on each side. More would cut closer to 8 kHz, and take longer. */
const ZERO_CROSSINGS = 12;
/** The filter is tabulated for so many places between two samples. */
const PHASES = 256;

export interface Recording {
  sampleRate: number;
  /** In samples of one channel. */
  length: number;
  channels: ((frame: number) => number)[];
}

/** The mean of the channels. Outside the recording there is silence. */
function mono({ length, channels }: Recording, start: number, count: number): Float32Array {
  const samples = new Float32Array(count);
  for (const channel of channels) {
    const end = Math.min(start + count, length);
    for (let frame = Math.max(start, 0); frame < end; frame++)
      samples[frame - start] += channel(frame) / channels.length;
  }
  return samples;
}

/** For each phase, the `2 * reach` weights of a sinc under a Hann window. */
function lowPass(narrowing: number, reach: number): Float32Array {
  return Float32Array.from({ length: PHASES * 2 * reach }, (_, index) => {
    const distance = (index % (2 * reach)) - reach + 1 - Math.floor(index / (2 * reach)) / PHASES;
    const angle = Math.PI * distance * narrowing;
    return narrowing * (angle === 0 ? 1 : Math.sin(angle) / angle) * Math.cos((Math.PI * distance) / (2 * reach)) ** 2;
  });
}

/** `count` samples at 16 kHz, from sample `start` at that rate. */
export function stretch(recording: Recording, start: number, count: number): Float32Array {
  const step = recording.sampleRate / RATE;
  if (step === 1) return mono(recording, start, count);
  const [reach, first] = [Math.ceil(ZERO_CROSSINGS * Math.max(step, 1)), Math.floor(start * step)];
  const [source, weights] = [
    mono(recording, first - reach + 1, Math.ceil(count * step) + 2 * reach + 1),
    lowPass(Math.min(1 / step, 1), reach),
  ];
  const samples = new Float32Array(count);
  for (let index = 0; index < Math.min(count, recording.length / step - start); index++) {
    const place = Math.round(((start + index) * step - first) * PHASES);
    const [from, row] = [Math.floor(place / PHASES), (place % PHASES) * 2 * reach];
    let sum = 0;
    for (let tap = 0; tap < 2 * reach; tap++) sum += source[from + tap] * weights[row + tap];
    samples[index] = sum;
  }
  return samples;
}
