// Downloads model files from Hugging Face into .cache/models, once.
import { createWriteStream, existsSync, mkdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { cache } from './shell.mjs';

export const models = join(cache, 'models');
const ATTEMPTS = 3;

/** @param {string} url @param {string} path */
async function fetchFile(url, path) {
  const response = await fetch(url);
  if (!response.ok || !response.body) throw new Error(`${url} answered ${response.status}`);
  mkdirSync(dirname(path), { recursive: true });
  // Renamed when whole, so that a cut download or a second process never leaves half a file.
  const partial = `${path}.${process.pid}.part`;
  await pipeline(/** @type {AsyncIterable<Uint8Array>} */ (response.body), createWriteStream(partial));
  renameSync(partial, path);
}

/** Gives the folder that holds these files of a repository. @param {string} repo @param {string[]} files */
export async function download(repo, files) {
  const hub = process.env.HF_ENDPOINT ?? 'https://huggingface.co';
  const folder = join(models, repo);
  await Promise.all(
    files.map(async (file) => {
      for (let attempt = 1; !existsSync(join(folder, file)); attempt++) {
        try {
          await fetchFile(`${hub}/${repo}/resolve/main/${file}`, join(folder, file));
        } catch (error) {
          if (attempt === ATTEMPTS) throw error;
          await sleep(2000 * attempt);
        }
      }
    }),
  );
  return folder;
}
