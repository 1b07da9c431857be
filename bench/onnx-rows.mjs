// Exported models through onnxruntime's interface, on the same files for both engines.
import { quicker } from './targets.mjs';

/** @typedef {import('./rows.mjs').Row} Row */

/** Each row's id, with its set of scripts/onnx/ and its case there. */
const MODELS = [
  ['silero', 'small_models', 'Silero VAD at 16000 Hz'],
  ['minilm', 'small_models', 'MiniLM'],
  ['minilm-8', 'small_models', 'MiniLM, 8 bits'],
  ['piper', 'voices', 'Piper'],
  ['kokoro', 'voices', 'Kokoro'],
  ['resnet', 'exports', 'ResNet-50'],
  ['mobilenet', 'exports', 'MobileNetV3'],
  ['vit', 'exports', 'ViT-S'],
  ['detector', 'exports', 'Detector'],
  ['recurrent', 'exports', 'LSTM and GRU'],
  ['prompt', 'exports', 'Decoder, prompt'],
  ['decoder', 'exports', 'Decoder, step'],
];

/** @param {boolean} tiny @param {number} threads @returns {Row[]} */
export function onnxRows(tiny, threads) {
  /** @type {(prefix: string, suffix: string, task: string, size: Row['size'], coldRuns?: number) => Row[]} */
  const each = (prefix, suffix, task, size, coldRuns) =>
    MODELS.slice(0, tiny ? 1 : undefined).map(([id, set, name]) => ({
      id: `${prefix}-${id}`,
      title: `ONNX: ${name}${suffix}`,
      unit: 'ms',
      task,
      size: { set, name, ...size },
      engines: ['weft', 'onnxruntime'],
      targets: [quicker(1, 'onnxruntime')],
      coldRuns,
    }));
  return [
    ...each('onnx', '', 'exported', {}),
    ...each('first-onnx', ', from a cold page to its result', 'firstResult', { firstVisit: true }, 1),
    ...each('cpu-onnx', ', on the CPU', 'exported', { threads }),
  ];
}
