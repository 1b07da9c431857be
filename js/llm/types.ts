// The public types of `weftml/llm`.
import type { DownloadOptions, Progress } from '../files/types.js';
import type { BackendOptions } from '../open.js';
import type { Runtime } from '../runtime.js';

/** The options that decide how much memory a model takes. */
export interface MemoryOptions {
  /** The most tokens of prompt and answer together. The default is 4096, or the model's own limit if that is less. */
  contextLength?: number;
  /** Converts float matrices to this type while loading. */
  quantize?: 'f16' | 'q8_0' | 'q5_1' | 'q5_0' | 'q4_1' | 'q4_0' | 'iq4_nl';
  /** The type of the KV cache. The default is `'f16'`; `'q8_0'` takes about half the memory. */
  kvType?: 'f16' | 'q8_0';
  /** How many `generate` and `chat` calls advance together, from 1 (the default) to 64. Each has a KV cache. */
  parallel?: number;
}

export interface InspectOptions extends MemoryOptions, Omit<DownloadOptions, 'onProgress'> {}

export interface LoadOptions extends MemoryOptions, DownloadOptions, BackendOptions {
  /** The runtime to load into. By default the model makes one, on `backend`, and disposes it with itself. */
  runtime?: Runtime;
  /** Loads and runs the model in a worker. It cannot be combined with `runtime`. */
  worker?: boolean;
}

export interface ModelInfo {
  /** GGUF's name for it, such as `llama` or `bert`. */
  readonly architecture: string;
  readonly contextLength: number;
  /** The most that `contextLength` may be set to. */
  readonly maxContextLength: number;
  readonly embeddingSize: number;
  /** The length of `logits`. */
  readonly vocabSize: number;
  readonly layers: number;
  /** The size of the weight files. */
  readonly downloadBytes: number;
  /** The weights, the KV cache, and an estimate of the working memory; on the CPU too. */
  readonly gpuBytes: number;
}

export interface LoadedModelInfo extends ModelInfo {
  /** What the model runs on. */
  readonly backend: 'webgpu' | 'cpu';
}

export interface TokenizeOptions {
  /** Whether to add the tokens that the model expects around a text, such as BOS. The default is true. */
  addSpecial?: boolean;
  /** Whether the text of a special token, such as `<|im_end|>`, becomes that token. The default is true. */
  parseSpecial?: boolean;
}

/** One turn of a chat. Other keys, such as `tool_calls`, reach the template as they are. */
export interface ChatMessage {
  role: 'system' | 'user' | 'assistant' | (string & {});
  /** A text, or parts: `{ type: 'text', text }`, and `{ type: 'image', image }` for a model that sees. */
  content?: string | readonly unknown[] | null;
  /** For the assistant: the calls that it made, as a chunk gave them. */
  toolCalls?: readonly ToolCall[];
  /** For the role `'tool'`: the call whose result this is. */
  toolCallId?: string;
}

/** What an answer must look like. One that ends with `'stop'` does. */
export type ResponseFormat =
  /** With no schema, any object. */
  | { type: 'json'; schema?: Record<string, unknown> }
  /** A regular expression for the whole answer. */
  | { type: 'regex'; pattern: string }
  | { type: 'choice'; choices: readonly string[] }
  /** In GBNF, or in llguidance's Lark. */
  | { type: 'grammar'; grammar: string };

/** A function that the model may ask for. */
export interface Tool {
  name: string;
  description?: string;
  /** The JSON schema of an object. */
  parameters?: Record<string, unknown>;
}

export interface ToolCall {
  id: string;
  name: string;
  /** They follow the tool's `parameters`. */
  arguments: Record<string, unknown>;
}

/** A token's id, with the natural logarithm of its probability. */
export interface Logprob {
  token: number;
  logprob: number;
}

export interface TokenLogprobs extends Logprob {
  /** The likeliest tokens at its place, from the likeliest. */
  top: Logprob[];
}

export interface GenerateOptions {
  /** The default is no limit. */
  maxTokens?: number;
  /** The default is 0.8; 0 always takes the likeliest token. */
  temperature?: number;
  /** Draws from this many of the likeliest tokens. The default is 40; 0 is all. */
  topK?: number;
  /** Draws from the fewest likeliest tokens whose probabilities sum to this. The default is 0.95. */
  topP?: number;
  /** Leaves out tokens that are less likely than this share of the likeliest. The default is 0. */
  minP?: number;
  /** Above 1, makes tokens of the prompt and the answer so far less likely. The default is 1. */
  repeatPenalty?: number;
  /** From -2 to 2. Taken once from the logit of each token that the answer has so far. */
  presencePenalty?: number;
  /** From -2 to 2. Taken from the logit of a token for each time that the answer has it so far. */
  frequencyPenalty?: number;
  /** For each token id, a number to add to its logit. */
  logitBias?: Readonly<Record<number, number>>;
  /** Gives each token with its log-probability and up to 20 alternatives, before any bias, penalty or temperature. */
  logprobs?: number;
  /** The same seed gives the same answer on the same device. The default is random. */
  seed?: number;
  /** Text that ends the answer, and is not part of it. */
  stop?: string | readonly string[];
  responseFormat?: ResponseFormat;
  /** For `chat`. */
  tools?: readonly Tool[];
  /** Whether the model may call a tool (`'auto'`, the default), must, must not, or must call a given one once. */
  toolChoice?: 'auto' | 'required' | 'none' | { name: string };
  /** Whether an answer may make several calls. By default it may if the model was trained on calls. */
  parallelToolCalls?: boolean;
  /** Gives the model's thinking as `reasoning`, and not in `text`. */
  splitReasoning?: boolean;
  /** For `chat`: more variables for the template, such as `enable_thinking` or `tools`. */
  templateArgs?: Record<string, unknown>;
  /** Stops the call, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** Why an answer ended. Later releases may add reasons. */
export type FinishReason = 'stop' | 'length' | 'context-full' | 'tool-calls' | (string & {});

export interface Usage {
  promptTokens: number;
  completionTokens: number;
  /** How many of the prompt's tokens an earlier call had left in the KV cache. */
  cachedTokens: number;
}

/** A piece of an answer. */
export interface Chunk {
  /** Whole characters; it may be empty. */
  text: string;
  /** The new token ids; it may be empty. */
  tokens: number[];
  /** With `splitReasoning`; it may be empty. */
  reasoning?: string;
  /** With `logprobs`, one for each of `tokens`. */
  logprobs?: TokenLogprobs[];
  /** On the last chunk only, if there are any. */
  toolCalls?: ToolCall[];
  /** On the last chunk only. */
  finishReason?: FinishReason;
  /** On the last chunk only. */
  usage?: Usage;
}

export interface ScoreOptions {
  /** Cuts a text that is longer than the context, instead of failing with `context-full`. Of a pair, the longer goes first. */
  truncate?: boolean;
  /** Gets the count of texts that are done, and of all. */
  onProgress?: (progress: Progress) => void;
  /** Stops the call, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface EmbedOptions extends ScoreOptions {
  /** Goes before each text, in place of the model's default. */
  prompt?: string;
  /** The name of one of the model's own prompts, such as `'query'`. */
  promptName?: string;
  /** Keeps only so many of a vector's first values, for a model that was trained for it. */
  dimensions?: number;
}

export interface LabelScore {
  label: string;
  /** A probability. */
  score: number;
}

/** A picture as rows of red, green, blue and alpha bytes, as in `ImageData`. */
export interface Pixels {
  data: Uint8Array | Uint8ClampedArray;
  width: number;
  height: number;
}

/** Token ids. */
export type TokenIds = readonly number[] | Int32Array | Uint32Array;
