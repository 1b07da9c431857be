// Opens whatever a caller has for a recording.
import { invalid, mismatch } from '../check.js';
import { badFile, unsupported } from '../files/file.js';
import { fetchMedia } from '../files/media.js';
import { locate } from '../files/source.js';
import { builtin } from '../host/node.js';
import { kindOf } from '../image.js';
import { RATE, type Recording } from './recording.js';
import { isPlainWav, readWav } from './wav.js';

/** Samples from -1 to 1, decoded audio, or a file or its URL. In Node, Deno and Bun, also a path. */
export type Audio = Float32Array | AudioBuffer | Blob | string | URL;

/** Those that Web Audio takes. */
export const SAMPLE_RATES = [3000, 768_000] as const;
const WHAT = 'transcribe: audio';

function decoded(buffer: AudioBuffer): Recording {
  const channels = Array.from({ length: buffer.numberOfChannels }, (_, channel) => buffer.getChannelData(channel));
  return {
    sampleRate: buffer.sampleRate,
    length: buffer.length,
    channels: channels.map((data) => (frame) => data[frame]),
  };
}

async function bytesOf(audio: Blob | string | URL, signal: AbortSignal): Promise<ArrayBuffer> {
  if (audio instanceof Blob) return audio.arrayBuffer();
  const location = locate(audio, 'transcribe');
  if (!('path' in location)) return (await fetchMedia(audio, WHAT, signal)).arrayBuffer();
  const reading = builtin('node:fs/promises').readFile(location.path);
  return new Uint8Array(
    await reading.catch((cause) => Promise.reject(badFile(`${location.path} cannot be read (${cause})`, cause))),
  ).buffer;
}

async function open(audio: unknown, sampleRate: number, signal: AbortSignal): Promise<Recording> {
  const samples = audio as Float32Array;
  if (kindOf(audio) === 'Float32Array')
    return { sampleRate, length: samples.length, channels: [(frame) => samples[frame]] };
  if (kindOf(audio) === 'AudioBuffer') return decoded(audio as AudioBuffer);
  if (!(audio instanceof Blob || audio instanceof URL || typeof audio === 'string'))
    throw mismatch(WHAT, 'a Float32Array, an AudioBuffer, a Blob or a URL', audio);
  const bytes = await bytesOf(audio, signal);
  // Chromium's resampling changes doubtful words, and a WAV file should give the same text on every host.
  if (isPlainWav(bytes) || typeof OfflineAudioContext === 'undefined') return readWav(bytes, WHAT);
  const decoding = new OfflineAudioContext(1, 1, RATE).decodeAudioData(bytes);
  return decoding.then(decoded, (cause) =>
    Promise.reject(badFile(`${WHAT} is not audio that this browser decodes`, cause)),
  );
}

export async function openRecording(
  audio: unknown,
  sampleRate: number | undefined,
  signal: AbortSignal,
): Promise<Recording> {
  if (sampleRate !== undefined && kindOf(audio) !== 'Float32Array')
    throw invalid('transcribe: sampleRate is only for a Float32Array');
  const [recording, [least, most]] = [await open(audio, sampleRate ?? RATE, signal), SAMPLE_RATES];
  if (recording.sampleRate >= least && recording.sampleRate <= most) return recording;
  throw unsupported(`${WHAT} has a rate of ${recording.sampleRate} Hz, outside ${least} to ${most}`);
}
