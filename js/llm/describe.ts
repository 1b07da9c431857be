// The first half of a load: hands a model's small files and headers to the core, which says what the model is.
import { readCheckpoint, readHeader, type WeightFile } from '../files/checkpoint.js';
import { optional } from '../files/file.js';
import type { Folder } from '../files/folder.js';
import { Fields, parseJson, readText } from '../files/json.js';
import { breathe } from '../files/tasks.js';
import { downloadSize } from '../files/upload.js';
import { loadPart, loadWasm } from '../load.js';
import { ModelLoader } from '../wasm/weft.js';
import { readTextFiles, type TextSource } from './text/source.js';
import type { MemoryOptions, ModelInfo } from './types.js';

const CONFIG_FILE = 'config.json';

/** What sentence-transformers does to a text before this model sees it. */
export interface EmbeddingRules {
  /** Goes before every text that is given no other. */
  prompt: string;
  prompts: [name: string, prompt: string][];
  /** Whether the pooling leaves out the prompt's tokens. */
  skipsPrompt: boolean;
  lowercase: boolean;
  mostTokens: number | undefined;
}

/** What makes one result of a text: an embedding, or else a score for each label. */
export interface Head {
  size: number;
  embedding: EmbeddingRules | undefined;
  labels: string[];
  isMultiLabel: boolean;
}

export interface Abilities {
  /** Otherwise it is an encoder. */
  generates: boolean;
  head: Head | undefined;
  /** What a template writes for a picture, and the token that stands for each of its vectors. */
  vision: { marker: string; placeholder: string } | undefined;
  /** For each of those two that it lacks, why. */
  refusals: [string | undefined, string | undefined];
}

export interface Description {
  info: ModelInfo;
  abilities: Abilities;
  files: WeightFile[];
  /** Knows which tensors to fetch, and takes them. Until it has any, it holds little, and may be left to the collector. */
  loader: ModelLoader;
  readText(): Promise<TextSource>;
}

async function addSmallFiles(folder: Folder, loader: ModelLoader): Promise<void> {
  for (;;) {
    const wanted: { name: string; required: boolean }[] = loader.wantedFiles();
    if (wanted.length === 0) return;
    const read = async ({ name, required }: (typeof wanted)[number]): Promise<void> => {
      const file = folder.file(name);
      loader.addJson(name, file.label, await (required ? readText(file) : optional(readText(file))));
    };
    await Promise.all(wanted.map(read));
  }
}

/** `config.json` if the model is a checkpoint, and the headers if it took them to find that out. */
async function findConfig(folder: Folder): Promise<{ config?: string; files?: WeightFile[] }> {
  const readConfig = () => readText(folder.file(CONFIG_FILE));
  const mayBeCheckpoint = folder.entry === undefined || /\.safetensors/i.test(folder.entry);
  const config = mayBeCheckpoint ? await optional(readConfig()) : undefined;
  if (config !== undefined) return { config };
  const files = await readCheckpoint(folder);
  return { files, config: files[0].format === 'gguf' ? undefined : await readConfig() };
}

export async function describeModel(folder: Folder, options: MemoryOptions): Promise<Description> {
  const [{ config, files: found }] = await Promise.all([findConfig(folder), loadWasm()]);
  const loader = new ModelLoader(options.contextLength, options.quantize, options.kvType, options.parallel ?? 1);
  const configLabel = config === undefined ? '' : folder.file(CONFIG_FILE).label;
  if (config !== undefined) {
    loader.addJson(CONFIG_FILE, configLabel, config);
    // A model that is not supported is refused here, before any other file is asked for.
    loader.wantedFiles();
  }
  const [files] = await Promise.all([
    found ?? readCheckpoint(folder),
    config !== undefined && addSmallFiles(folder, loader),
  ]);
  for (const { file, format, head } of files) {
    await breathe();
    loader.addHeader(file.label, '', format === 'gguf', head);
  }
  await breathe();
  for (const [name, prefix] of loader.moduleWeights() as [string, string][]) {
    const module = await readHeader(folder.file(name));
    loader.addHeader(module.file.label, prefix, false, module.head);
    files.push({ ...module, tensors: module.tensors.map((tensor) => ({ ...tensor, name: prefix + tensor.name })) });
  }
  if (loader.hasSenses()) await loadPart(new URL('./senses.wasm', import.meta.url), loadWasm());
  const { info, ...abilities }: Abilities & { info: ModelInfo } = loader.describe();
  const [{ file, metadata }] = files;
  const embeddingSize = abilities.head?.embedding ? abilities.head.size : info.embeddingSize;
  return {
    info: { ...info, embeddingSize, downloadBytes: downloadSize(files) },
    abilities,
    files,
    loader,
    readText: async () =>
      config === undefined
        ? { format: 'gguf', label: file.label, metadata }
        : readTextFiles(folder, new Fields(parseJson(config, configLabel), configLabel), abilities.generates),
  };
}
