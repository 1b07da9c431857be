import { execFileSync } from 'node:child_process';
import { download } from '../browser/harness.mjs';
import { fixture } from '../llm/support/browser.mjs';

export const { clips, ...expected } = fixture('speech');
const FILES = ['config.json', 'generation_config.json', 'model.safetensors', 'tokenizer.json', 'tokenizer_config.json'];

/** Gives the model's folder. */
export const whisper = (size) => download(`openai/whisper-${size}`, FILES);

/** A WAV file of 16 bits at 22,050 Hz. */
export function spoken(name) {
  const { voice, text } = clips[name];
  return execFileSync('espeak-ng', ['-v', voice, '-s', '150', '--stdout', text], { maxBuffer: 2 ** 24 });
}
