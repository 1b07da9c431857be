// Reads the files that a tokenizer and a chat template are made from.
import { arrayOf, integer, string } from '../../check.js';
import { optional } from '../../files/file.js';
import type { Folder } from '../../files/folder.js';
import { type Fields, type Json, readJson, readText, readUtf8 } from '../../files/json.js';

/** What the tokenizer and the chat template are made from. It can be sent between threads. */
export type TextSource =
  | { format: 'gguf'; label: string; metadata: Json }
  | { format: 'json'; label: string; tokenizer: Uint8Array; settings: Json; template?: string; endIds: number[] };

export async function readTextFiles(folder: Folder, config: Fields, chats: boolean): Promise<TextSource> {
  const file = folder.file('tokenizer.json');
  const [tokenizer, settings, generation] = await Promise.all([
    readUtf8(file),
    optional(readJson(folder.file('tokenizer_config.json'))),
    chats ? optional(readJson(folder.file('generation_config.json'))) : undefined,
  ]);
  let template: string | undefined;
  if (chats && settings?.raw('chat_template') === undefined) {
    template = await optional(readText(folder.file('chat_template.jinja')));
    template ??= (await optional(readJson(folder.file('chat_template.json'))))?.get('chat_template', string);
  }
  const ids = (value: unknown, what: string) => arrayOf(integer(-1))([value].flat(), what);
  const endIds = [config, config.child('text_config'), generation].flatMap(
    (fields) => fields?.get('eos_token_id', ids) ?? [],
  );
  return { format: 'json', label: file.label, tokenizer, settings: settings?.values ?? {}, template, endIds };
}
