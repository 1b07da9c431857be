// Fetches a picture or a recording.
import { WeftError } from '../errors.js';

export async function fetchMedia(url: string | URL, what: string, signal: AbortSignal): Promise<Blob> {
  try {
    const response = await fetch(url, { signal });
    if (!response.ok) throw new Error(`status ${response.status}`);
    return await response.blob();
  } catch (cause) {
    signal.throwIfAborted();
    throw new WeftError('network', `${what}: could not fetch ${String(url).slice(0, 200)} (${cause})`, { cause });
  }
}
