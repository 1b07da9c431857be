// Weft's rows of search, speech and sight.
import { loadModel } from 'weftml/llm';
import { loadTranscriber } from 'weftml/speech';
import { ensure, time } from './measure.mjs';
import { mixedTexts } from './problems.mjs';
import { runtimeFor } from './runtime.mjs';

/** @typedef {{ repos: string[], threads?: number, matrices?: boolean, profile: boolean }} Size */

/** @param {import('weftml').Runtime} rt */
const megabytes = (rt) => `${Math.round(rt.stats().reservedBytes / 1e6)} MB`;

/** @param {Size & { texts: number }} size */
export async function embedMany(size) {
  const [texts, rt] = [await mixedTexts(size.texts), await runtimeFor(size)];
  const model = await loadModel(`/models/${size.repos[0]}`, { runtime: rt, cache: false });
  let [witness] = await model.embed(texts.slice(0, texts.length / 5 + 1));
  const early = megabytes(rt);
  const work = async () => {
    [witness] = await model.embed(texts);
  };
  const samples = await time(work, (ms) => ms);
  const note = `${early} after a fifth of them, ${megabytes(rt)} in the end`;
  rt.dispose();
  return { samples, note, witness: [...witness] };
}

/** The time covers all but decoding the file. @param {Size & { repeats: number }} size */
export async function transcribe(size) {
  const rt = await runtimeFor(size);
  const model = await loadTranscriber(`/models/${size.repos[0]}`, { runtime: rt, cache: false });
  const file = await (await fetch('/cache/speech.wav')).arrayBuffer();
  const clip = (await new OfflineAudioContext(1, 1, 16_000).decodeAudioData(file)).getChannelData(0);
  /** @param {number} repeats */
  const workOf = (repeats) => {
    const audio = Float32Array.from({ length: repeats * clip.length }, (_, at) => clip[at % clip.length]);
    return async () => {
      let text = '';
      for await (const segment of model.transcribe(audio)) text += segment.text;
      const heard = text.split('small basket').length - 1;
      ensure(heard >= 0.9 * repeats && heard <= repeats, `${heard} of ${repeats} repeats were heard`);
    };
  };
  await workOf(2)();
  const early = megabytes(rt);
  const samples = await time(workOf(size.repeats), (ms) => (size.repeats * clip.length) / 16 / ms);
  const profile = size.profile && !size.threads ? await rt.profile(workOf(1)) : undefined;
  if (!size.threads) await workOf(Math.ceil((3600 * 16_000) / clip.length))();
  const note = size.threads ? undefined : `${early} after a minute, ${megabytes(rt)} after an hour`;
  rt.dispose();
  return { samples, note, profile };
}

/** Each picture is a new one. @param {Size} size */
export async function look(size) {
  const rt = await runtimeFor(size);
  const model = await loadModel(`/models/${size.repos[0]}`, {
    runtime: rt,
    cache: false,
    contextLength: 2048,
    quantize: size.matrices ? 'f16' : undefined,
  });
  const image = new ImageData(
    Uint8ClampedArray.from({ length: 4 * 512 * 512 }, (_, at) => (at % 4 === 3 ? 255 : at % 251)),
    512,
  );
  let note = '';
  const work = async () => {
    image.data[0]++;
    const content = [
      { type: 'image', image },
      { type: 'text', text: 'What is this?' },
    ];
    for await (const { usage } of model.chat([{ role: 'user', content }], { maxTokens: 1, temperature: 0 })) {
      ensure((usage?.cachedTokens ?? 0) < 10, 'the picture came from the cache');
      note = `${usage?.promptTokens} tokens`;
    }
  };
  const samples = await time(work, (ms) => ms);
  const profile = size.profile ? await rt.profile(work) : undefined;
  rt.dispose();
  return { samples, note, profile };
}
