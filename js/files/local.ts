// Finds the model in a list of the user's files.
import { invalid } from '../check.js';
import { absentFile, BlobFile, badFile, type Files } from './file.js';
import { CONFIG_FILE, DEFAULT_WEIGHTS, SPLIT_NAME, TOKENIZER_FILE, WEIGHT_FILE } from './source.js';

const SAFETENSORS = /\.safetensors(\.index\.json)?$/i;
const SHARD = /-of-\d+\.safetensors$/i;
/** More than all of a pooling module's config. */
const POOLING_CONFIG_BYTES = 4096;
const MAX_NAMED_MODELS = 4;

const folderOf = (path: string) => path.slice(0, path.lastIndexOf('/') + 1);

/** macOS keeps a file's attributes in `._name`, on other file systems and in archives. */
export const isAppleDouble = (path: string): boolean => /(^|\/)(\._[^/]*$|__MACOSX\/)/.test(path);

export async function localFiles(files: [string, Blob][], signal: AbortSignal, isTextOnly = false): Promise<Files> {
  const byPath = new Map<string, Set<Blob>>();
  for (const [given, blob] of files) {
    if (isAppleDouble(given)) continue;
    const path = given === CONFIG_FILE && (await isPoolingConfig(blob)) ? `1_Pooling/${CONFIG_FILE}` : given;
    byPath.set(path, (byPath.get(path) ?? new Set<Blob>()).add(blob));
  }
  const paths = [...byPath.keys()].sort();
  const tokenizer = isTextOnly ? paths.find((path) => TOKENIZER_FILE.test(path)) : undefined;
  const { folder, entry } = tokenizer ? { folder: folderOf(tokenizer), entry: undefined } : findModel(paths);
  return {
    entry,
    file(path) {
      const [blob, other] = byPath.get(folder + path) ?? [];
      if (other) throw invalid(`there are two files named ${folder + path}; pass the files of one model`);
      return blob ? new BlobFile(path, blob, signal) : absentFile(path);
    },
  };
}

/** Files picked one by one have no folders, and a sentence-transformers model has two named config.json. */
async function isPoolingConfig(blob: Blob): Promise<boolean> {
  return (await blob.slice(0, POOLING_CONFIG_BYTES).text()).includes('"pooling_mode');
}

export function findModel(paths: string[]): { folder: string; entry: string | undefined } {
  const weights = paths.length === 1 ? paths : paths.filter((path) => WEIGHT_FILE.test(path));
  const safetensors = weights.filter((path) => SAFETENSORS.test(path));
  const configured = paths.filter((path) => path === folderOf(path) + CONFIG_FILE).map(folderOf);
  const all = configured.filter((folder) => safetensors.some((path) => folderOf(path) === folder));
  // What lies inside a checkpoint is its own: modules, conversions, or the snapshots of a training run.
  const checkpoints = all.filter((folder) => !all.some((outer) => outer !== folder && folder.startsWith(outer)));
  const loose = weights.filter((path) => !checkpoints.some((folder) => path.startsWith(folder)));
  const model = onlyOne([...checkpoints, ...firstFiles(loose)]);
  if (model === undefined) throw badFile('none of the files given is a .gguf or .safetensors file');

  if (!checkpoints.includes(model)) {
    const above = SAFETENSORS.test(model) ? configured.filter((folder) => model.startsWith(folder)) : [];
    const folder = above.sort((a, b) => b.length - a.length)[0] ?? folderOf(model);
    return { folder, entry: model.slice(folder.length) };
  }
  const own = safetensors.filter((path) => folderOf(path) === model && !SHARD.test(path));
  const hasDefault = DEFAULT_WEIGHTS.some((name) => own.includes(model + name));
  return { folder: model, entry: hasDefault ? undefined : onlyOne(firstFiles(own))?.slice(model.length) };
}

/** For each model among weight files, the one that its load starts from. */
function firstFiles(paths: string[]): string[] {
  const indexed = paths.filter((path) => path.endsWith('.index.json')).map(folderOf);
  const isShard = (path: string) => /\.safetensors$/i.test(path) && indexed.some((folder) => path.startsWith(folder));
  return [...new Set(paths.filter((path) => !isShard(path)).map((path) => path.replace(SPLIT_NAME, '-00001$2')))];
}

function onlyOne(models: string[]): string | undefined {
  if (models.length <= 1) return models[0];
  throw invalid(`the files hold several models (${models.slice(0, MAX_NAMED_MODELS).join(', ')}); pass one`);
}
