// Finding and starting the system's Firefox with WebGPU switched on.
import { existsSync } from 'node:fs';
import { which } from './shell.mjs';

const MAC_PATH = '/Applications/Firefox.app/Contents/MacOS/firefox';
// On Linux WebGPU is off by default, and Mesa's software driver is on the block list.
const WEBGPU_PREFS = { 'dom.webgpu.enabled': true, 'gfx.webgpu.ignore-blocklist': true };

/** The browser to use: `$FIREFOX`, or the first one installed. */
export function findFirefox() {
  return process.env.FIREFOX ?? which('firefox-esr', 'firefox') ?? [MAC_PATH].find(existsSync);
}

/** Starts a headless browser. Playwright drives only a Firefox that it has patched, so this takes Puppeteer. */
export async function launchFirefox() {
  const executablePath = findFirefox();
  if (!executablePath) throw new Error('Firefox was not found: install it, or set FIREFOX to its path.');
  const { launch } = await import('puppeteer-core');
  // Mesa would spend most of the time optimising shaders that run once.
  const env = { ...process.env, GALLIVM_PERF: 'nopt' };
  return launch({ browser: 'firefox', executablePath, env, extraPrefsFirefox: WEBGPU_PREFS });
}
