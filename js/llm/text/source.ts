// Reads the files that a tokenizer and a chat template are made from.
import { arrayOf, integer, string } from '../../check.js';
import { Missing, optional } from '../../files/file.js';
import type { Folder } from '../../files/folder.js';
import { type Fields, type Json, readJson, readText, readUtf8 } from '../../files/json.js';

/** The chat templates that can be chosen, of those that a model may name. */
export interface Templates {
  default: string | undefined;
  /** For a chat with tools. */
  toolUse: string | undefined;
}

export interface JsonSource {
  format: 'json';
  label: string;
  /** The bytes of tokenizer.json. */
  tokenizer: Uint8Array;
  /** The value of tokenizer_config.json. */
  settings: Json;
  /** From config.json. It decides which of the settings transformers heeds. */
  modelType: string | undefined;
  templates: Templates;
  endIds: number[];
}

export interface GgufSource {
  format: 'gguf';
  label: string;
  metadata: Json;
}

/** What the tokenizer and the chat template are made from. It can be sent between threads. */
export type TextSource = GgufSource | JsonSource;

function templatesIn(settings: Fields | undefined): Templates {
  if (!Array.isArray(settings?.raw('chat_template')))
    return { default: settings?.get('chat_template', string), toolUse: undefined };
  const listed = settings.children('chat_template');
  const named = (name: string) => listed.find((entry) => entry.raw('name') === name)?.need('template', string);
  return { default: named('default'), toolUse: named('tool_use') };
}

/** As in transformers, templates in files of their own replace all of those in tokenizer_config.json. */
async function readTemplates(folder: Folder, own: string | undefined, settings?: Fields): Promise<Templates> {
  if (own !== undefined)
    return { default: own, toolUse: await optional(readText(folder.file('additional_chat_templates/tool_use.jinja'))) };
  const hasTemplate = settings?.raw('chat_template') !== undefined;
  return templatesIn(hasTemplate ? settings : await optional(readJson(folder.file('chat_template.json'))));
}

/** Older BERT checkpoints have only `vocab.txt`. This gives the tokenizer.json that transformers makes of it. */
async function fromWordList(folder: Folder): Promise<Uint8Array> {
  const words = (await readText(folder.file('vocab.txt'))).replace(/\r?\n$/, '').split(/\r?\n/);
  const special = ['[CLS]', '[SEP]', '[UNK]', '[PAD]', '[MASK]'].map((content) => ({
    content,
    id: words.indexOf(content),
    special: true,
  }));
  const tokenizer = {
    added_tokens: special.filter(({ id }) => id >= 0),
    normalizer: { type: 'BertNormalizer' },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: { type: 'BertProcessing', cls: special[0].id, sep: special[1].id },
    model: { type: 'WordPiece', vocab: Object.fromEntries(words.map((word, id) => [word, id])) },
  };
  return new TextEncoder().encode(JSON.stringify(tokenizer));
}

/** `chats` tells whether the model generates text, and so may have a template and end tokens. */
export async function readTextFiles(folder: Folder, config: Fields, chats: boolean): Promise<TextSource> {
  const file = folder.file('tokenizer.json');
  const [tokenizer, settings, generation, template] = await Promise.all([
    readUtf8(file).catch(
      async (error: unknown) =>
        (error instanceof Missing && (await optional(fromWordList(folder)))) || Promise.reject(error),
    ),
    optional(readJson(folder.file('tokenizer_config.json'))),
    chats ? optional(readJson(folder.file('generation_config.json'))) : undefined,
    chats ? optional(readText(folder.file('chat_template.jinja'))) : undefined,
  ]);
  // Older checkpoints, which have neither key, name their tokens in a file of its own.
  const isOld = chats && (settings?.raw('added_tokens_decoder') ?? settings?.raw('backend')) === undefined;
  const [templates, specialTokens] = await Promise.all([
    chats ? readTemplates(folder, template, settings) : templatesIn(undefined),
    isOld ? optional(readJson(folder.file('special_tokens_map.json'))) : undefined,
  ]);
  const ids = (value: unknown, what: string) => arrayOf(integer(-1))([value].flat(), what);
  return {
    format: 'json',
    label: file.label,
    tokenizer,
    settings: { ...settings?.values, ...specialTokens?.values },
    modelType: config.get('model_type', string),
    templates,
    endIds: [config, config.child('text_config'), generation].flatMap(
      (fields) => fields?.get('eos_token_id', ids) ?? [],
    ),
  };
}
