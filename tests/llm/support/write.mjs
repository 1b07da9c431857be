// node tests/llm/support/write.mjs FOLDER: writes the tests' inputs, for scripts/fixtures/{models,text}.py to run references on.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gguf } from './files.mjs';
import { CONFIGS, modelFiles, otherLayouts, PROMPT, SENTENCES, tinyModel } from './models.mjs';
import { SENTENCE, SENTENCE_MODELS } from './sentences.mjs';
import { CHAT_KINDS, framed, HARMLESS_TALK, TEMPLATES, TREATMENTS } from './templates.mjs';
import { TEXTS } from './texts.mjs';
import { allTokenizers, END_TOKENS, SETTINGS } from './tokenizers.mjs';

function write(path, data) {
  const target = join(process.argv[2], path);
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(target, data);
}

for (const name of Object.keys(CONFIGS)) {
  for (const [file, data] of Object.entries(modelFiles(tinyModel(name)))) write(`models/${name}/${file}`, data);
}
for (const [name, files] of Object.entries(SENTENCE_MODELS)) {
  for (const [file, data] of Object.entries({ ...files(), 'text.txt': SENTENCE }))
    write(`sentences/${name}/${file}`, data);
}
for (const [file, data] of Object.entries(otherLayouts(tinyModel('llama3')))) write(`layouts/${file}`, data);
for (const [kind, { json }] of Object.entries(await allTokenizers()))
  write(`tokenizers/${kind}.json`, JSON.stringify(json));
for (const [name, metadata] of Object.entries(END_TOKENS)) write(`end-tokens/${name}.gguf`, gguf(metadata, {}));
const chats = { kinds: CHAT_KINDS, templates: TREATMENTS.map(framed), messages: HARMLESS_TALK };
write('text-inputs.json', JSON.stringify({ texts: TEXTS, templates: TEMPLATES, settings: SETTINGS, chats }));
write('inputs.json', JSON.stringify({ prompt: PROMPT, sentences: SENTENCES }));
