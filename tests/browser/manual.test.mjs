// Runs the manual's examples. A comment after `console.log(...)` is what the line must print.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { writeSyntheticModel } from '../../bench/synthetic.mjs';
import { onnxReferences } from '../../scripts/lib/setup.mjs';
import { root, useBrowser } from './harness.mjs';

const model = join(root, 'target/manual-test/tiny.gguf');
const vad = join(await onnxReferences(), 'silero_vad/data/silero_vad.onnx');
const browser = useBrowser({ routes: { '/tiny.gguf': model, '/silero_vad.onnx': vad } });

for (const name of [
  'README.md',
  'docs/tensors.md',
  'docs/training.md',
  'docs/graphics.md',
  'docs/onnx.md',
  'docs/cpu.md',
  'docs/errors.md',
  'docs/switching.md',
]) {
  test(`the examples of ${name} run`, async () => {
    const blocks = [...readFileSync(join(root, name), 'utf8').matchAll(/^```js\n(.*?)^```/gms)].map(([, code]) => code);
    // The software adapter needs minutes for a real model's answer, so a tiny one stands in for the hub's.
    const code = blocks.join('\n').replace(/\{ repo: '.*?' \}/, "'/tiny.gguf'");
    if (code.includes('/tiny.gguf')) writeSyntheticModel('tiny-f16', model);
    const { printed, text } = await browser.run(async (code) => {
      const printed = [];
      console.log = (value) => printed.push(String(value));
      await import(URL.createObjectURL(new Blob([code], { type: 'text/javascript' })));
      return { printed, text: document.body.textContent };
    }, code);
    const expected = [...code.matchAll(/console\.log\(.*\/\/ (.*)/g)].map(([, output]) => output);
    assert.ok(expected.length > 0);
    assert.deepEqual(printed, expected);
    assert.equal(text.length > 0, code.includes('document.body.append'));
  });
}
