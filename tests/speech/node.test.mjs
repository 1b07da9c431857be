// whisper-tiny on the CPU in Node: WAV files, silence, loops, and OpenAI's route.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import OpenAI from 'openai';
import { loadModel } from 'weftml/llm';
import { createFetch } from 'weftml/openai';
import { loadTranscriber } from 'weftml/speech';
import { importSource, longTest } from '../browser/harness.mjs';
import { assertClose } from '../llm/support/browser.mjs';
import { random } from '../llm/support/files.mjs';
import { outcome } from '../llm/support/page.mjs';
import { expected, spoken, whisper } from './support.mjs';

const { readWav } = await importSource('js/speech/wav.ts');
const { stretch } = await importSource('js/speech/recording.ts');
const model = await loadTranscriber(await whisper('tiny'), { backend: 'cpu' });
after(() => model.dispose());

async function segments(audio, options) {
  const all = [];
  for await (const segment of model.transcribe(audio, options)) all.push(segment);
  return all;
}

/** With a chunk of odd length before the samples, and the format given as an extensible one if it has over 16 bits. */
function wav({ rate, bits, isFloat, channels }, count, sample) {
  const [data, format] = [Buffer.alloc((count * channels * bits) / 8), Buffer.alloc(40)];
  for (let at = 0; at < count * channels; at++) {
    const [value, offset] = [sample(Math.floor(at / channels), at % channels), (at * bits) / 8];
    if (isFloat) data[bits === 32 ? 'writeFloatLE' : 'writeDoubleLE'](value, offset);
    else if (bits === 8) data[offset] = Math.round(128 + 128 * value);
    else data.writeIntLE(Math.round(value * 2 ** (bits - 1)), offset, bits / 8);
  }
  for (const [at, value] of Object.entries({ 0: bits > 16 ? 0xfffe : 1, 2: channels, 14: bits, 24: isFloat ? 3 : 1 }))
    format.writeUInt16LE(value, Number(at));
  format.writeUInt32LE(rate, 4);
  const chunk = (name, body) =>
    Buffer.concat([
      Buffer.from(name),
      Buffer.from(Uint32Array.of(body.length).buffer),
      body,
      Buffer.alloc(body.length % 2),
    ]);
  return new Uint8Array(
    chunk(
      'RIFF',
      Buffer.concat([Buffer.from('WAVE'), chunk('fmt ', format), chunk('LIST', Buffer.alloc(3)), chunk('data', data)]),
    ),
  );
}

test('a WAV file of any depth, rate and count of channels gives its tone at 16 kHz, and none above 8', () => {
  for (const form of [
    { rate: 8000, bits: 8, channels: 1 },
    { rate: 16_000, bits: 16, channels: 2 },
    { rate: 44_100, bits: 24, channels: 2 },
    { rate: 48_000, bits: 32, channels: 6 },
    { rate: 22_050, bits: 32, isFloat: true, channels: 1 },
    { rate: 96_000, bits: 64, isFloat: true, channels: 2 },
  ]) {
    const tone = (hertz, seconds) => 0.3 * Math.sin(2 * Math.PI * hertz * seconds);
    const offset = (channel) => 0.05 * (channel - (form.channels - 1) / 2);
    const sample = (at, channel) =>
      tone(440, at / form.rate) + (form.rate > 22_000 ? tone(10_500, at / form.rate) : 0) + offset(channel);
    const found = stretch(readWav(wav(form, form.rate / 10, sample).buffer, ''), 333, 900);
    assertClose(
      found,
      Array.from(found, (_, at) => tone(440, (333 + at) / 16_000)),
      0.01,
    );
  }
});

test("the openai client gets transformers' text, as JSON or as subtitles", async () => {
  const client = new OpenAI({ fetch: createFetch(model), apiKey: 'none' });
  const request = { model: 'whisper-1', file: new File([spoken('German')], 'a.wav') };
  const { text, language, segments } = await client.audio.transcriptions.create({
    ...request,
    response_format: 'verbose_json',
  });
  assert.deepEqual(
    [text, language, segments[0].start],
    [
      expected.tiny.German.map(([text]) => text)
        .join('')
        .trim(),
      'de',
      0,
    ],
  );
  assert.match(
    await client.audio.transcriptions.create({ ...request, response_format: 'srt' }),
    /^1\n00:00:00,000 --> 00:00:0\d,\d{3}\nGuten/,
  );
  for (const refused of [
    client.audio.transcriptions.create({ ...request, file: new File(['text'], 'a.wav') }).catch((error) => error),
    client.audio.transcriptions.create({ ...request, timestamp_granularities: ['word'] }).catch((error) => error),
    client.chat.completions.create({ model: 'whisper-1', messages: [] }).catch((error) => error),
  ]) {
    assert.equal((await refused).status, 400);
  }
});

test('silence and noise give no text', async () => {
  const next = random(3);
  const noise = (level) => Float32Array.from({ length: 160_000 }, () => level * (next() - 0.5));
  for (const audio of [new Float32Array(0), new Float32Array(2_000_000), noise(0.001), noise(0.02)])
    assert.deepEqual(await segments(audio), []);
});

test('mistakes are named', async () => {
  const samples = new Float32Array(10);
  for (const [working, error] of [
    [() => segments(new Blob(['RIFF....WAVE'])), /^bad-file: .*not a WAV file/],
    [() => segments('no-such.wav'), /^bad-file: .*no-such.wav/],
    [() => segments([0, 1]), /^invalid-argument: .*a Float32Array/],
    [() => segments(Float32Array.of(Number.NaN)), /^invalid-argument: .*finite/],
    [() => segments(samples, { language: 'klingon' }), /^invalid-argument: .*"klingon".* de, /],
    [() => segments(samples, { signal: AbortSignal.abort('no') }), /^thrown no/],
    [async () => loadModel(await whisper('tiny'), { backend: 'cpu' }), /^unsupported: .*use loadTranscriber/],
  ]) {
    assert.match(await outcome(working()), error);
  }
});

longTest('a loop of repeats is broken', async () => {
  const clip = stretch(readWav(new Uint8Array(spoken('English')).buffer, ''), 0, 14_000);
  const text = (await segments(Float32Array.from({ length: 30 * clip.length }, (_, at) => clip[at % clip.length])))
    .map((it) => it.text)
    .join('');
  assert.ok((text.match(/morning/g) ?? []).length < 40, text);
});
