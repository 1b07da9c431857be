// The public types of sources and downloads.

/** A repository on the Hugging Face Hub. */
export interface HubSource {
  /** Such as `HuggingFaceTB/SmolLM2-135M-Instruct`. */
  repo: string;
  /** A weight file or a folder inside it. The default is the checkpoint at its top. */
  file?: string;
  /** A branch, tag or commit. The default is `main`. */
  revision?: string;
}

/**
 * Where a model is: the URL of a file or a checkpoint folder, a Hub repository, a `Blob`, or a list of `File`s. In Node,
 * Deno and Bun, also a path or a `file:` URL.
 */
export type ModelSource = string | URL | HubSource | Blob | readonly File[] | FileList;

/** How far a load has come, in bytes of the weight files. */
export interface Progress {
  loaded: number;
  total: number;
}

/** How files are fetched. */
export interface DownloadOptions {
  /** Whether to keep downloads in the browser's storage or the user's cache folder, and use them. Defaults to true. */
  cache?: boolean;
  /** Request headers, such as `Authorization`. They are sent only to the source's origin. */
  headers?: HeadersInit;
  /** Called as the weights arrive. */
  onProgress?: (progress: Progress) => void;
  /** Stops the load, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** A value in a weight file's metadata. A 64-bit integer is a `bigint` only where a number cannot hold it. */
export type MetadataValue = string | number | bigint | boolean | MetadataValue[];
