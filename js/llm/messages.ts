// What passes between a model and its worker.
import type { Progress } from '../files/types.js';
import type { Engine } from './engine.js';

export interface Call {
  id: number;
  method: keyof Engine;
  args: unknown[];
}

export type Reply =
  { id: number; result: unknown } | { id: number; error: { code: string; message: string } } | { progress: Progress };
