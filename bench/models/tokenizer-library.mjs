// node bench/models/tokenizer-library.mjs: how @huggingface/tokenizers does on the tokenizers of the tests.
import { readFileSync } from 'node:fs';
import { Tokenizer } from '@huggingface/tokenizers';
import { textFromJson } from '../../tests/llm/support/node.mjs';
import { TEXTS } from '../../tests/llm/support/texts.mjs';
import { allTokenizers } from '../../tests/llm/support/tokenizers.mjs';
import { withLargeVocabulary } from './large-vocabulary.mjs';

// The tests show that Weft's ids for these texts are those of Hugging Face's Rust library.
for (const [kind, { json }] of Object.entries(await allTokenizers())) {
  const [{ tokenizer }, library] = [await textFromJson(json), new Tokenizer(json, {})];
  const differs = (text) =>
    `${tokenizer.addSpecialTokens(tokenizer.encode(text, true))}` !== `${library.encode(text).ids}`;
  console.log(`${kind}: other ids for ${TEXTS.filter(differs).length} of ${TEXTS.length} texts`);
}

const [path] = await withLargeVocabulary();
const large = JSON.parse(readFileSync(path, 'utf8'));
const start = performance.now();
new Tokenizer(large, {});
console.log(
  `A vocabulary of Gemma 3's size, once parsed, is built in one task of ${Math.round(performance.now() - start)} ms`,
);
