// Loads a model's text without its weights.
import { checkOptions, refuseSurplus } from '../check.js';
import { readCheckpoint } from '../files/checkpoint.js';
import { optional } from '../files/file.js';
import { type Folder, openFolder } from '../files/folder.js';
import { Fields, readJson } from '../files/json.js';
import { CONFIG_FILE, locate } from '../files/source.js';
import { abortable, follow } from '../files/tasks.js';
import type { DownloadOptions, ModelSource } from '../files/types.js';
import { FETCH_OPTIONS, prepareText } from './load.js';
import { readTextFiles, type TextSource } from './text/source.js';
import { Tokenizer } from './tokenizer.js';

async function sourceOf(folder: Folder): Promise<TextSource> {
  if (folder.entry === undefined || /\.safetensors/i.test(folder.entry))
    return readTextFiles(
      folder,
      (await optional(readJson(folder.file(CONFIG_FILE)))) ?? new Fields({}, CONFIG_FILE),
      true,
    );
  const [{ file, metadata }] = await readCheckpoint(folder);
  return { format: 'gguf', label: file.label, metadata };
}

/** Loads only the tokenizer and the chat template of a checkpoint or a GGUF file. It needs no GPU. */
export function loadTokenizer(source: ModelSource, options?: Omit<DownloadOptions, 'onProgress'>): Promise<Tokenizer>;
export async function loadTokenizer(
  source: ModelSource,
  options?: DownloadOptions,
  ...surplus: unknown[]
): Promise<Tokenizer> {
  refuseSurplus('loadTokenizer', surplus);
  const location = locate(source, 'loadTokenizer');
  const { cache = true, headers = {}, signal } = checkOptions('loadTokenizer', options, FETCH_OPTIONS);
  const reading = follow(signal);
  try {
    reading.signal.throwIfAborted();
    const folder = await openFolder(
      location,
      { cache: cache ? 'write' : 'off', headers, isTextOnly: true },
      reading.signal,
    );
    const build = await prepareText(await sourceOf(folder));
    return new Tokenizer(await abortable(build(), reading.signal));
  } finally {
    reading.abort();
    reading.release();
  }
}
