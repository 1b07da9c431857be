// Writes a set of scripts/onnx/ into .cache/onnx/, unless it is there and newer than its script.
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { download } from './download.mjs';
import { exporter, onnxReferences } from './setup.mjs';
import { cache, root, run } from './shell.mjs';

/** @type {Record<string, [repo: string, files: string[]][]>} */
const DOWNLOADS = {
  small_models: [['Xenova/all-MiniLM-L6-v2', ['onnx/model.onnx', 'onnx/model_quantized.onnx']]],
  voices: [
    ['rhasspy/piper-voices', ['en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx']],
    ['onnx-community/Kokoro-82M-v1.0-ONNX', ['onnx/model.onnx']],
  ],
};

/** @param {string} set The name of its script. */
export async function writeOnnxCases(set) {
  const [script, index] = [join(root, 'scripts/onnx', `${set}.py`), join(cache, 'onnx', set, 'cases.json')];
  if (existsSync(index) && statSync(index).mtimeMs > statSync(script).mtimeMs) return;
  await Promise.all((DOWNLOADS[set] ?? []).map(([repo, files]) => download(repo, files)));
  const [python, PYTHONPATH] = set === 'exports' ? [await exporter(), ''] : ['python3', await onnxReferences()];
  await run(`"${python}" -B "${script}" onnx/${set}`, { cwd: cache, quiet: true, env: { PYTHONPATH } });
}
