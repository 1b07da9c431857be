// Reads WAV files of plain samples.
import { badFile, unsupported } from '../files/file.js';
import type { Recording } from './recording.js';

const [PCM, FLOAT, EXTENSIBLE] = [1, 3, 0xfffe];

type Reader = (view: DataView, at: number) => number;

/** By format and bits. */
const READERS: Record<string, Reader> = {
  [`${PCM} 8`]: (view, at) => view.getUint8(at) / 2 ** 7 - 1,
  [`${PCM} 16`]: (view, at) => view.getInt16(at, true) / 2 ** 15,
  [`${PCM} 24`]: (view, at) => (view.getInt16(at + 1, true) * 2 ** 8 + view.getUint8(at)) / 2 ** 23,
  [`${PCM} 32`]: (view, at) => view.getInt32(at, true) / 2 ** 31,
  [`${FLOAT} 32`]: (view, at) => view.getFloat32(at, true),
  [`${FLOAT} 64`]: (view, at) => view.getFloat64(at, true),
};

/** The chunk of this name. A recorder that writes to a pipe cannot state the length of its last. */
function chunk(file: ArrayBuffer, name: string): DataView | undefined {
  const [view, tag] = [
    new DataView(file),
    (at: number) => String.fromCharCode(...new Uint8Array(file.slice(at, at + 4))),
  ];
  if (tag(0) !== 'RIFF' || tag(8) !== 'WAVE') return undefined;
  for (let at = 12, length = 0; at + 8 <= file.byteLength; at += 8 + length + (length % 2)) {
    length = view.getUint32(at + 4, true);
    if (tag(at) === name) return new DataView(file, at + 8, Math.min(length || Infinity, file.byteLength - at - 8));
  }
  return undefined;
}

interface Header {
  kind: number;
  bits: number;
  channels: number;
  rate: number;
  read: Reader | undefined;
}

function headerOf(file: ArrayBuffer): Header | undefined {
  const format = chunk(file, 'fmt ');
  if (!format || format.byteLength < 16) return undefined;
  const [stated, channels, bits] = [0, 2, 14].map((at) => format.getUint16(at, true));
  const kind = stated === EXTENSIBLE && format.byteLength >= 26 ? format.getUint16(24, true) : stated;
  return { kind, bits, channels, rate: format.getUint32(4, true), read: READERS[`${kind} ${bits}`] };
}

export function isPlainWav(file: ArrayBuffer): boolean {
  return headerOf(file)?.read !== undefined;
}

export function readWav(file: ArrayBuffer, what: string): Recording {
  const [header, data] = [headerOf(file), chunk(file, 'data')];
  if (!header) throw badFile(`${what} is not a WAV file, and this host decodes no other`);
  if (!data) throw badFile(`${what} is a WAV file with no samples`);
  const { kind, bits, channels, rate, read } = header;
  const size = bits / 8;
  if (!read)
    throw unsupported(`${what} is a WAV file of format ${kind} with ${bits} bits; only PCM and floats are supported`);
  if (channels === 0) throw badFile(`${what} has no channels`);
  return {
    sampleRate: rate,
    length: Math.floor(data.byteLength / size / channels),
    channels: Array.from(
      { length: channels },
      (_, channel) => (frame) => read(data, (frame * channels + channel) * size),
    ),
  };
}
