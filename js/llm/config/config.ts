// What the model code in `src/model` needs to know of a model, whichever format it came in.
import { type Check, describe, integer, number } from '../../check.js';
import { badFile, unsupported } from '../../files/file.js';
import type { Rope } from './rope.js';

export const ARCHITECTURES = ['llama', 'qwen2', 'qwen3', 'qwen3moe', 'gemma3', 'phi3', 'bert'] as const;
export type Architecture = (typeof ARCHITECTURES)[number];
export type Pooling = 'mean' | 'first' | 'last';

export interface Experts {
  count: number;
  /** How many each token goes to. */
  used: number;
  size: number;
  /** Whether the weights of the chosen experts are scaled to sum to 1. */
  normalize: boolean;
}

export interface Config {
  architecture: Architecture;
  vocabSize: number;
  embeddingSize: number;
  feedForwardSize: number;
  layers: number;
  heads: number;
  kvHeads: number;
  headSize: number;
  /** The longest context that the model is made for. */
  maxContextLength: number;
  contextLength: number;
  normEps: number;
  /** Added to each norm weight. */
  normOffset: number;
  activation: 'silu' | 'gelu' | 'geluTanh';
  embeddingScale: number;
  attentionScale: number;
  attentionSoftcap?: number;
  logitSoftcap?: number;
  /** For each layer, how many of the latest tokens it attends to; 0 for all. */
  windows: number[];
  rope: Rope;
  /** Takes the place of `rope` in the layers that have a window. */
  localRope?: Rope;
  experts?: Experts;
  /** How an encoder makes one vector of a text. */
  pooling?: Pooling;
}

const DEFAULT_CONTEXT_LENGTH = 4096;

/** Bounds on a file's numbers, well above those of any real model. */
export const LIMIT = {
  vocabulary: integer(1, 1 << 22),
  width: integer(1, 1 << 18),
  layers: integer(1, 1024),
  heads: integer(1, 1024),
  headSize: integer(1, 1024),
  experts: integer(0, 4096),
  context: integer(1, 1 << 24),
  window: integer(0, 1 << 24),
  eps: number(0, 1),
  positive: number(1e-6, 1e15),
} satisfies Record<string, Check<number>>;

export function refuseArchitecture(label: string, name: string): never {
  throw unsupported(
    `${label}: the architecture ${describe(name)} is not supported; these are: ${ARCHITECTURES.join(', ')}`,
  );
}

/** The context to allocate: the caller's choice, or a modest one. */
export function chooseContext(wanted: number | undefined, usual: number): number {
  return wanted ?? Math.min(usual, DEFAULT_CONTEXT_LENGTH);
}

/** Windows for a model in which every `period`th layer attends to all tokens. */
export function periodicWindows(layers: number, window: number, period: number): number[] {
  return Array.from({ length: layers }, (_, layer) => ((layer + 1) % period === 0 ? 0 : window));
}

/** Checks the numbers against each other. */
export function consistent(label: string, config: Config): Config {
  const { heads, kvHeads, headSize, rope, experts, windows, layers } = config;
  const fail = (problem: string) => badFile(`${label}: ${problem}`);
  if (heads % kvHeads !== 0) throw fail(`${heads} attention heads cannot share ${kvHeads} key-value heads`);
  if (!Number.isInteger(headSize) || headSize > 1024) throw fail(`the head size is ${headSize}`);
  if (windows.length !== layers) throw fail(`there are ${windows.length} layer types for ${layers} layers`);
  if (experts && experts.used > experts.count) throw fail(`${experts.used} of ${experts.count} experts are used`);
  if (config.architecture !== 'bert' && (rope.dims % 2 !== 0 || rope.dims > headSize)) {
    throw fail(`RoPE cannot rotate ${rope.dims} dimensions of a head of size ${headSize}`);
  }
  return config;
}
