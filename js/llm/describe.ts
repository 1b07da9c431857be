// Everything that a model's headers and small files tell, with none of its weights downloaded.
import { boolean, describe, invalid, string } from '../check.js';
import { readCheckpoint, type WeightFile } from '../files/checkpoint.js';
import { optional, unsupported } from '../files/file.js';
import type { Folder } from '../files/folder.js';
import { Fields, parseJson, readJson, readText } from '../files/json.js';
import { downloadSize } from '../files/upload.js';
import type { Config } from './config/config.js';
import { configFromGguf } from './config/from-gguf.js';
import { configFromJson, type SentenceFiles } from './config/from-json.js';
import { planWeights, type WeightPlan } from './config/weights.js';
import { readTextFiles, type TextSource } from './text/source.js';
import type { MemoryOptions, ModelInfo } from './types.js';

export interface Description {
  config: Config;
  files: WeightFile[];
  plan: WeightPlan;
  ropeTensor?: string;
  info: ModelInfo;
  readText(): Promise<TextSource>;
}

/** The most tokens that go through the model at once. */
export const LARGEST_CHUNK = 512;

async function readSentenceFiles(folder: Folder): Promise<SentenceFiles> {
  const [list, settings] = await Promise.all([
    optional(readText(folder.file('modules.json'))),
    optional(readJson(folder.file('sentence_bert_config.json'))),
  ]);
  const modules = new Fields({ modules: list && parseJson(list, 'modules.json') }, 'modules.json').children('modules');
  let path = '1_Pooling';
  for (const module of modules) {
    const type = module.need('type', string);
    if (type.endsWith('.Pooling')) path = module.need('path', string);
    else if (!/\.(Transformer|Normalize)$/.test(type))
      throw unsupported(`modules.json: ${describe(type)} is not supported`);
  }
  const pooling = readJson(folder.file(`${path}/config.json`));
  // A list of modules promises the pooling file.
  return { settings, pooling: await (modules.length > 0 ? pooling : optional(pooling)) };
}

type Found = Omit<Description, 'info'>;

async function describeCheckpoint(folder: Folder, fields: Fields, options: MemoryOptions): Promise<Found> {
  // An unknown architecture is refused here, before any other file is asked for.
  let config = configFromJson(fields, options.contextLength);
  const isBert = config.architecture === 'bert';
  const [files, sentence] = await Promise.all([readCheckpoint(folder), isBert && readSentenceFiles(folder)]);
  if (sentence) config = configFromJson(fields, options.contextLength, sentence);
  const plan = planWeights(config, files, { quantize: options.quantize, tied: tiedOutput(fields, files) });
  return { config, files, plan, readText: () => readTextFiles(folder, fields, !isBert) };
}

/** A checkpoint that holds an output table uses it. One that has none is tied, unless its config denies that. */
function tiedOutput(fields: Fields, files: WeightFile[]): boolean {
  const hasTable = files.some(({ tensors }) => tensors.some(({ name }) => name.endsWith('lm_head.weight')));
  return !hasTable && fields.get('tie_word_embeddings', boolean) !== false;
}

function describeGguf(files: WeightFile[], options: MemoryOptions): Found {
  const { config, ropeTensor } = configFromGguf(files, options.contextLength);
  const plan = planWeights(config, files, { quantize: options.quantize, ropeTensor });
  const text: TextSource = { format: 'gguf', label: files[0].file.label, metadata: files[0].metadata };
  return { config, files, plan, ropeTensor, readText: async () => text };
}

async function find(folder: Folder, options: MemoryOptions): Promise<Found> {
  const readConfig = () => readJson(folder.file('config.json'));
  const mayBeCheckpoint = folder.entry === undefined || /\.safetensors/i.test(folder.entry);
  const fields = mayBeCheckpoint ? await optional(readConfig()) : undefined;
  if (fields) return describeCheckpoint(folder, fields, options);
  const files = await readCheckpoint(folder);
  return files[0].format === 'gguf'
    ? describeGguf(files, options)
    : describeCheckpoint(folder, await readConfig(), options);
}

export async function describeModel(folder: Folder, options: MemoryOptions): Promise<Description> {
  const found = await find(folder, options);
  const { architecture, contextLength, maxContextLength, embeddingSize, vocabSize, layers, headSize } = found.config;
  if (contextLength > maxContextLength) {
    throw invalid(`contextLength is ${contextLength}, but this model is made for at most ${maxContextLength} tokens`);
  }
  if (options.kvType === 'q8_0' && headSize % 32 !== 0 && architecture !== 'bert') {
    throw unsupported(`kvType 'q8_0' needs a head size that is a multiple of 32, not ${headSize}; use 'f16'`);
  }
  const sizes = {
    downloadBytes: downloadSize(found.files),
    gpuBytes: Math.ceil(found.plan.gpuBytes + stateBytes(found.config, options)),
  };
  return {
    ...found,
    info: { architecture, contextLength, maxContextLength, embeddingSize, vocabSize, layers, ...sizes },
  };
}

/** The KV cache, and an estimate of the activations of the largest chunk. */
function stateBytes(config: Config, { kvType }: MemoryOptions): number {
  const { layers, kvHeads, heads, headSize, contextLength, experts, embeddingSize, vocabSize } = config;
  const cached = config.architecture === 'bert' ? 0 : 2 * layers * kvHeads * headSize * (contextLength + 1);
  const inner = experts ? experts.used * (experts.size + embeddingSize) : config.feedForwardSize;
  const activations =
    Math.min(contextLength, LARGEST_CHUNK) * (3 * embeddingSize + 2 * Math.max(inner, heads * headSize));
  return cached * (kvType === 'q8_0' ? 34 / 32 : 2) + 4 * (activations + 2 * vocabSize);
}
