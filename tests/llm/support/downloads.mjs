// What the tests of downloads and of the cache share.
import { sendBytes, useModels } from './browser.mjs';
import { safetensors } from './files.mjs';
import { modelFiles, tinyModel } from './models.mjs';

/** A file whose tensor counts up from `first`. */
export function counting(first, length = 500_000) {
  return safetensors({
    values: { shape: [length], type: 'i32', data: Int32Array.from({ length }, (_, i) => first + i) },
  });
}
export const FILE = counting(0);
export const HALF = FILE.length >> 1;
export const CHECKPOINT = modelFiles(tinyModel('llama'));
export const CHAT_PROMPT = '<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n';
export const HTML = { 'Content-Type': 'text/html; charset=utf-8' };

/** Gives the first value of a file from `counting`, if all the others follow it; or the failure. It runs in the page. */
export async function firstValue({ url, abortAt = Infinity, clearAt = Infinity, ...options }) {
  const control = new AbortController();
  let clearing;
  globalThis.progress = [];
  const onProgress = (report) => {
    progress.push(report);
    if (report.loaded >= abortAt) control.abort('enough');
    if (report.loaded >= clearAt) clearing ??= weft.clearCache();
  };
  const opening = weft.openWeights(rt, url, { onProgress, signal: control.signal, ...options });
  const weights = await opening.catch(() => undefined);
  await clearing;
  if (!weights) return weft.outcome(opening);
  const values = await weights.tensors.get('values').read();
  weights.dispose();
  return values.every((value, index) => value === values[0] + index) ? values[0] : 'garbled';
}

/** Gives a model's prompt for one message, or the failure. It runs in the page. */
export async function chatPrompt({ url, ...options }) {
  const loading = weft.loadModel(url, { runtime: rt, ...options }).then((model) => {
    try {
      return model.applyChatTemplate([{ role: 'user', content: 'Hi' }]);
    } finally {
      model.dispose();
    }
  });
  return loading.catch(() => weft.outcome(loading));
}

/** Where the last request of a log began. */
export const resumedFrom = (log) => Number(/bytes=(\d+)-$/.exec(log.at(-1))?.[1]);

export function useDownloads() {
  const models = useModels();
  return {
    models,
    open: (url, options) => models.run(firstValue, { url, ...options }),
    chat: (url, options) => models.run(chatPrompt, { url, ...options }),
    cachedBytes: (url) =>
      models.run(async (url) => (await weft.listCachedModels()).find((it) => it.url.endsWith(url))?.bytes ?? 0, url),

    /**
     * Serves `FILE` at `url`. `behave(request, log, name)` gives options for `sendBytes`, and may give other `data`, or
     * `headers`, a `status` or `down`.
     */
    server(behave = () => ({})) {
      const log = [];
      const folder = models.host({}, (request, response, name) => {
        const { data = FILE, status, headers = {}, down, ...options } = behave(request, log, name);
        log.push(`${request.method} ${request.headers.range ?? 'all'}`);
        for (const [key, value] of Object.entries(headers)) response.setHeader(key, value);
        if (down) response.destroy();
        else if (status) response.writeHead(status).end();
        else sendBytes(request, response, data, options);
      });
      return { folder, url: `${folder}w.safetensors`, log };
    },
  };
}
