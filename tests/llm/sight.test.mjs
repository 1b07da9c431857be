// Pictures in a chat, against transformers with each model's own processor.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { backendTest, cpuTest, download, slowBackendTest } from '../browser/harness.mjs';
import { assertClose, fixture, useModels } from './support/browser.mjs';
import { listedFiles } from './support/listed.mjs';
import { modelFiles, tinyModel } from './support/models.mjs';

const models = useModels();
const expected = fixture('sight');
const hosted = (name, changes) => models.host({ ...listedFiles(expected[name].listed), ...changes });

/** Runs `body({ model, ask, picture, question }, argument)` in the page. */
function withModel(url, body, argument, options = {}) {
  const helpers = async (url, options) => {
    const place = options.worker ? { backend: rt.info.backend } : { runtime: rt };
    const model = await weft.loadModel(url, { ...place, cache: false, contextLength: 1024, ...options });
    const ask = (messages, more) =>
      weft.collect(model.chat(messages, { temperature: 0, maxTokens: 3, logprobs: 20, ...more }));
    return { model, ask, ...(await import('/tests/llm/support/picture.mjs')) };
  };
  const [given, own] = [JSON.stringify([url, options]), JSON.stringify(argument)];
  return models.run(`(${helpers})(...${given}).then((it) => (${body})(it, ${own}).finally(() => it.model.dispose()))`);
}

async function assertAnswers(url, answers, bound, options) {
  const body = async ({ ask, question }, all) => {
    const found = [];
    for (const sizes of all) found.push(await ask(question(sizes)));
    return found;
  };
  const found = await withModel(
    url,
    body,
    answers.map(({ sizes }) => sizes),
    options,
  );
  for (const [nth, { promptTokens, tokens, steps }] of answers.entries()) {
    assert.deepEqual([found[nth].usage.promptTokens, found[nth].tokens], [promptTokens, tokens]);
    for (const [step, likeliest] of steps.entries()) {
      const logprobOf = (token) => found[nth].logprobs[step].top.find((it) => it.token === Number(token)).logprob;
      assertClose(Object.keys(likeliest).map(logprobOf), Object.values(likeliest), bound, 'log-probabilities');
    }
  }
}

for (const name of ['gemma3', 'qwen35', 'smolvlm']) {
  slowBackendTest(`a tiny ${name} sees one picture and several as transformers does`, () =>
    assertAnswers(hosted(name), expected[name].answers, 0.01),
  );
}

cpuTest("Gemma's pictures are right in a ring, and in a worker", async () => {
  await assertAnswers(hosted('gemma3'), expected.gemma3.answers, 0.01, { contextLength: 128, worker: true });
});

cpuTest('a follow-up encodes no picture again, and another picture is not taken for it', async () => {
  const body = async ({ ask, question }) => {
    const first = question([[45, 30]]);
    const encodings = weft.countCalls(Object.getPrototypeOf(rt), 'tensor');
    const { usage } = await ask(first);
    const chat = [...question([[45, 30]]), { role: 'assistant', content: 'A' }, { role: 'user', content: 'Why?' }];
    const [followUp, count] = [await ask(chat), encodings.count];
    first[0].content[0].image.data[3000] ^= 255;
    return { usage, followUp, count, other: await ask(first), afresh: await ask(chat) };
  };
  for (const name of ['qwen35', 'smolvlm']) {
    const { usage, followUp, count, other, afresh } = await withModel(hosted(name), body);
    assert.ok(count === 1 && followUp.usage.cachedTokens >= usage.promptTokens - 1 && other.usage.cachedTokens < 4);
    assert.deepEqual(followUp.tokens, afresh.tokens);
  }
});

cpuTest('a picture may be a canvas, a file that EXIF turns, or a URL through the OpenAI route', async () => {
  const body = async ({ model, ask, picture }) => {
    const { data, width, height } = picture(48, 32);
    const canvas = new OffscreenCanvas(width, height);
    canvas.getContext('2d').putImageData(new ImageData(data, width), 0, 0);
    const about = (image) => [{ role: 'user', content: [{ type: 'image', image }] }];
    const likeliest = async (image) => (await ask(about(image))).logprobs[0].logprob;
    const [png, jpeg] = await Promise.all(
      ['png', 'jpeg'].map((kind) => canvas.convertToBlob({ type: `image/${kind}` })),
    );
    // An APP1 segment whose one tag says to turn the picture clockwise.
    const exif = '\xff\xd8\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0';
    const tagged = new Blob([Uint8Array.from(exif, (it) => it.charCodeAt(0)), jpeg.slice(2)]);
    const turned = new OffscreenCanvas(height, width).getContext('2d');
    turned.setTransform(0, 1, -1, 0, height, 0);
    turned.drawImage(await createImageBitmap(jpeg), 0, 0);

    const { createFetch } = await import('weftml/openai');
    const content = [{ type: 'image_url', image_url: { url: URL.createObjectURL(png) } }];
    const request = { messages: [{ role: 'user', content }], max_tokens: 1, temperature: 0, logprobs: true };
    const { choices } = await (
      await createFetch(model)('/v1/chat/completions', { method: 'POST', body: JSON.stringify(request) })
    ).json();
    const same = [choices[0].logprobs.content[0].logprob];
    for (const image of [{ data, width, height }, canvas, png]) same.push(await likeliest(image));
    const refusals = [];
    for (const image of [new Blob(['text']), '/none.png', 5]) refusals.push(await weft.outcome(ask(about(image))));
    return {
      same,
      rotations: [await likeliest(tagged), await likeliest(turned.canvas), await likeliest(jpeg)],
      refusals,
    };
  };
  const { same, rotations, refusals } = await withModel(hosted('qwen35'), body);
  assertClose(same, Array(4).fill(same[1]), 0.01);
  assertClose([rotations[0]], [rotations[1]], 1e-4);
  assert.ok(Math.abs(rotations[0] - rotations[2]) > 1e-3);
  assert.match(refusals.join('\n'), /^bad-file: .*content\[0\].image.*\nnetwork: .*none.png.*\ninvalid-argument: /);
});

cpuTest('a model that cannot see says why, and the text of a marker stays text', async () => {
  const outcome = (url, sizes = [[8, 8]]) =>
    withModel(url, ({ ask, question }, sizes) => weft.outcome(ask(question(sizes, '<image>'))), sizes);
  assert.match(await outcome(models.host(modelFiles(tinyModel('llama')))), /^unsupported: .*cannot see pictures$/);
  assert.match(
    await outcome(hosted('smolvlm', { 'preprocessor_config.json': undefined })),
    /^unsupported: .*preprocessor_config.json is missing/,
  );
  assert.match(
    await outcome(hosted('smolvlm', { 'chat_template.jinja': 'Go' })),
    /^unsupported: .*places for 0 of the 1/,
  );
  assert.match(await outcome(hosted('smolvlm'), Array(20).fill([8, 8])), /^context-full: /);
  assert.match(await outcome(hosted('qwen35'), [[300, 1]]), /^unsupported: .*200 times/);
  assert.equal(
    await outcome(hosted('smolvlm'), [
      [300, 1],
      [1, 1],
    ]),
    'ok',
  );
});

const SMOLVLM = 'HuggingFaceTB/SmolVLM-256M-Instruct';
const SMALL_FILES = [
  'config',
  'tokenizer',
  'tokenizer_config',
  'generation_config',
  'chat_template',
  'preprocessor_config',
  'processor_config',
];
const downloaded = () => download(SMOLVLM, ['model.safetensors', ...SMALL_FILES.map((name) => `${name}.json`)]);

slowBackendTest('SmolVLM sees a picture of one tile', async () => {
  const folder = await downloaded();
  const processor = {
    ...JSON.parse(readFileSync(join(folder, 'preprocessor_config.json'))),
    size: { longest_edge: 512 },
  };
  const url = models.host({}, (_, response, name) =>
    name === 'preprocessor_config.json'
      ? response.end(JSON.stringify(processor))
      : response.writeHead(302, { Location: `/models/${SMOLVLM}/${name}` }).end(),
  );
  await assertAnswers(url, [expected['one tile']], 0.05);
});

// A software adapter would take a quarter of an hour.
if (process.env.WEFT_FULL) {
  (process.env.WEFT_GPU ? backendTest : cpuTest)('SmolVLM tiles a picture as published', async () => {
    await downloaded();
    await assertAnswers(`/models/${SMOLVLM}`, [expected['as published']], 0.05);
  });
}
