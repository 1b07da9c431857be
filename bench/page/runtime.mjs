import { createRuntime } from 'weftml';

const MATRICES = 'chromium-experimental-subgroup-matrix';
const has = globalThis.GPUSupportedFeatures?.prototype.has;

/** The benchmark's browser has a flag that a visitor's has not. Only rows that say so may see what it brings. */
export function hideMatrices() {
  GPUSupportedFeatures.prototype.has = function (name) {
    return name !== MATRICES && has.call(this, name);
  };
}

/**
 * The CPU if the row has threads, and else the fastest GPU.
 * @param {{ threads?: number, portable?: boolean, matrices?: boolean }} size
 */
export async function runtimeFor({ threads, portable, matrices }) {
  if (threads) return createRuntime({ backend: 'cpu', threads });
  if (!matrices) hideMatrices();
  const plain = /** @type {const} */ ({ features: 'none', limits: 'default' });
  const rt = await createRuntime({ powerPreference: 'high-performance', ...(portable && plain) });
  if (matrices && !rt.info.features.includes(MATRICES)) throw new Error('this browser has no subgroup matrices');
  return rt;
}
