// A model at a path: a weight file, or a folder that holds one model.
import { builtin } from '../../host/node.js';
import { BlobFile, badFile, type Files, Missing, type ModelFile } from '../file.js';
import { findModel, isAppleDouble } from '../local.js';
import { CONFIG_FILE, SPLIT_NAME, TOKENIZER_FILE, WEIGHT_FILE } from '../source.js';
import { DiskBytes } from './bytes.js';

function unreadable(path: string, cause: NodeJS.ErrnoException, advice = ''): Error {
  if (cause.code !== 'ENOENT' && cause.code !== 'ENOTDIR') return badFile(`${path} cannot be read (${cause})`, cause);
  return new Missing('bad-file', `${path} does not exist${advice}`, { cause });
}

/** Opened when it is first read, since a model asks for files that it can do without. */
function diskFile(path: string, signal: AbortSignal, offset = 0): ModelFile {
  let opening: Promise<BlobFile> | undefined;
  const open = (): Promise<BlobFile> => {
    opening ??= DiskBytes.open(path).then(
      (bytes) => new BlobFile(path, bytes.slice(offset), signal),
      (cause) => Promise.reject(unreadable(path, cause)),
    );
    return opening;
  };
  return {
    label: path,
    head: async (length) => (await open()).head(length),
    async *chunks() {
      yield* (await open()).chunks();
    },
    from: (start) => diskFile(path, signal, offset + start),
  };
}

/** Only the top of the folder is searched: below it may lie a whole disk. */
async function entryOf(folder: string, isTextOnly: boolean): Promise<string | undefined> {
  const names = await builtin('node:fs/promises')
    .readdir(folder)
    .catch((cause) => Promise.reject(unreadable(folder, cause)));
  if (isTextOnly && names.some((name) => TOKENIZER_FILE.test(name))) return undefined;
  const weights = names.filter((name) => WEIGHT_FILE.test(name) && !isAppleDouble(name)).sort();
  if (weights.length === 0) throw badFile(`the folder ${folder} holds no .gguf or .safetensors file`);
  return findModel([...weights, ...names.filter((name) => name === CONFIG_FILE)]).entry;
}

export async function diskFiles(path: string, signal: AbortSignal, isTextOnly = false): Promise<Files> {
  const { basename, dirname, join } = builtin('node:path');
  const advice = "; for a model on the Hub, pass { repo: 'owner/name' }";
  const stats = await builtin('node:fs/promises')
    .stat(path)
    .catch((cause) => Promise.reject(unreadable(path, cause, advice)));
  if (!stats.isDirectory() && !stats.isFile()) throw badFile(`${path} is neither a file nor a folder`);
  const [folder, name] = stats.isDirectory() ? [path, undefined] : [dirname(path), basename(path)];
  const isWhole = name === undefined || name === CONFIG_FILE || TOKENIZER_FILE.test(name);
  return {
    entry: isWhole ? await entryOf(folder, isTextOnly) : name.replace(SPLIT_NAME, '-00001$2'),
    file: (name) => diskFile(join(folder, name), signal),
  };
}
