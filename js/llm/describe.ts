// The first half of a load: hands a model's small files and headers to the core, which says what the model is.
import { readCheckpoint, type WeightFile } from '../files/checkpoint.js';
import { optional } from '../files/file.js';
import type { Folder } from '../files/folder.js';
import { Fields, parseJson, readText } from '../files/json.js';
import { breathe } from '../files/tasks.js';
import { downloadSize } from '../files/upload.js';
import { loadWasm } from '../load.js';
import { ModelLoader } from '../wasm/weft.js';
import type { EmbeddingRules } from './embedding.js';
import { readTextFiles, type TextSource } from './text/source.js';
import type { MemoryOptions, ModelInfo } from './types.js';

const CONFIG_FILE = 'config.json';

/** What `ModelLoader.describe` gives. */
interface Described {
  info: Omit<ModelInfo, 'downloadBytes'>;
  /** Otherwise it is an encoder. */
  generates: boolean;
  embedding?: EmbeddingRules;
}

export interface Description extends Described {
  info: ModelInfo;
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
    loader.addHeader(file.label, format === 'gguf', head);
  }
  await breathe();
  const described: Described = loader.describe();
  const [{ file, metadata }] = files;
  return {
    ...described,
    info: { ...described.info, downloadBytes: downloadSize(files) },
    files,
    loader,
    readText: async () =>
      config === undefined
        ? { format: 'gguf', label: file.label, metadata }
        : readTextFiles(folder, new Fields(parseJson(config, configLabel), configLabel), described.generates),
  };
}
