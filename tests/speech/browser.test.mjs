// Whisper in Chromium, against transformers.
import assert from 'node:assert/strict';
import { backendTest, cpuTest, slowBackendTest } from '../browser/harness.mjs';
import { assertClose, useModels } from '../llm/support/browser.mjs';
import { clips, expected, spoken, whisper } from './support.mjs';

const models = useModels();
const recordings = () => models.host(Object.fromEntries(Object.keys(clips).map((name) => [name, spoken(name)])));

async function assertTranscripts(size, names, worker = false) {
  await whisper(size);
  const body = async ([url, worker, asks]) => {
    const { loadTranscriber } = await import('weftml/speech');
    const model = await loadTranscriber(url, {
      cache: false,
      ...(worker ? { worker, backend: rt.info.backend } : { runtime: rt }),
    });
    const found = [];
    for (const [audio, options] of asks) found.push(await Array.fromAsync(model.transcribe(audio, options)));
    const refusal = await weft.outcome(model.transcribe(new Blob(['text'])).next());
    model.dispose();
    return { found, refusal };
  };
  const folder = recordings();
  const asks = names.map((name) => [folder + name, clips[name].options]);
  const { found, refusal } = await models.run(body, [`/models/openai/whisper-${size}`, worker, asks]);
  for (const [nth, name] of names.entries()) {
    assert.deepEqual(
      found[nth].map(({ text }) => text),
      expected[size][name].map(([text]) => text),
    );
    assertClose(
      found[nth].map(({ start }) => start),
      expected[size][name].map(([, start]) => start),
      0.1,
      'starts',
    );
    assert.equal(found[nth][0].language, clips[name].voice.slice(0, 2));
  }
  assert.match(refusal, /^bad-file: .*not audio/);
}

slowBackendTest("whisper-tiny gives transformers' text and times", () => assertTranscripts('tiny', ['English']));

if (process.env.WEFT_FULL) {
  // A software adapter takes a minute for each half minute of sound.
  const eachTest = process.env.WEFT_GPU ? backendTest : cpuTest;
  for (const size of ['tiny', 'base', 'small']) {
    eachTest(`whisper-${size} detects languages, translates, follows a prompt and goes past 30 s`, () =>
      assertTranscripts(size, Object.keys(clips), size === 'base'),
    );
  }
}
