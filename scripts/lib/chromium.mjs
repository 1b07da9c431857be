// Finding and starting the system's Chromium with WebGPU switched on.
import { existsSync } from 'node:fs';
import { which } from './shell.mjs';

const MAC_PATHS = [
  '/Applications/Chromium.app/Contents/MacOS/Chromium',
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
];
const SOFTWARE_FLAGS = [
  '--use-webgpu-adapter=swiftshader',
  // Unless the page is composited through Vulkan too, drawing on a WebGPU canvas loses the device.
  '--enable-features=Vulkan',
  '--use-vulkan=swiftshader',
  '--use-angle=swiftshader',
  // SwiftShader clears workgroup memory in code that takes it seconds to compile. Chromium then does it in a loop.
  '--disable-dawn-features=use_vulkan_zero_initialize_workgroup_memory_extension',
];
// Headless Chromium on Linux reaches a real GPU only through Vulkan, and hides NVIDIA's f16 by default.
const LINUX_GPU_FLAGS = [
  '--use-angle=vulkan',
  '--enable-features=Vulkan',
  '--disable-vulkan-surface',
  '--enable-dawn-features=vulkan_enable_f16_on_nvidia',
];

/** The browser to use: `$CHROMIUM`, or the first one installed. */
export function findChromium() {
  return process.env.CHROMIUM ?? which('chromium', 'chromium-browser', 'google-chrome') ?? MAC_PATHS.find(existsSync);
}

/** @param {boolean} hardware Whether to use the machine's GPU rather than the software adapter. */
export function chromiumFlags(hardware) {
  const gpu = ['--enable-gpu', '--ignore-gpu-blocklist', ...(process.platform === 'linux' ? LINUX_GPU_FLAGS : [])];
  return ['--enable-unsafe-webgpu', '--disable-quic', ...(hardware ? gpu : SOFTWARE_FLAGS)];
}

/**
 * Starts a headless browser. `WEFT_GPU=1` makes the machine's GPU the default.
 * @param {{ hardware?: boolean, flags?: string[], env?: Record<string, string> }} [options]
 */
export async function launchChromium({ hardware = process.env.WEFT_GPU === '1', flags = [], env = {} } = {}) {
  const executablePath = findChromium();
  if (!executablePath) throw new Error('Chromium was not found: install it, or set CHROMIUM to its path.');
  const { chromium } = await import('playwright-core');
  return chromium.launch({
    executablePath,
    args: [...chromiumFlags(hardware), ...flags],
    env: { ...process.env, ...env },
  });
}
