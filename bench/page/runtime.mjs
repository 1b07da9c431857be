import { createRuntime } from 'weftml';

/** The CPU if the row has threads, and else the fastest GPU. @param {{ threads?: number, portable?: boolean }} size */
export function runtimeFor({ threads, portable }) {
  if (threads) return createRuntime({ backend: 'cpu', threads });
  const plain = /** @type {const} */ ({ features: 'none', limits: 'default' });
  return createRuntime({ powerPreference: 'high-performance', ...(portable && plain) });
}
