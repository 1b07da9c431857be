// The tokens that end an answer although a model's files may not say so.

/** Files often name only the token that ends a document, and leave out the one that ends a turn. */
export const END_OF_TURN: ReadonlySet<string> = new Set([
  ...['<|eot_id|>', '<|eom_id|>', '<|im_end|>', '<|end|>', '<end_of_turn>', '<turn|>'],
  ...['<|endoftext|>', '<|end_of_text|>'],
]);

// The rest follows llama.cpp, whose llama-vocab.cpp knows these tokens by their text, whatever their type.
const END_OF_GENERATION = [
  ...END_OF_TURN,
  ...['<|return|>', '<|call|>', '<|calls|>', '<|flush|>', '<|tool_response>', '<end_of_utterance>'],
  ...['</s>', '<eos>', '[EOS]', '<EOT>', '_<EOT>', '[EOT]', '<｜end▁of▁sentence｜>', '[e~['],
];

/** The fill-in-the-middle tokens that end an answer, by GGUF's key. The text counts only if the key is absent. */
const FILL_IN_THE_MIDDLE = {
  fim_pad: ['<|fim_pad|>', '<fim-pad>', '<fim_pad>', '<PAD>', '[PAD]'],
  fim_rep: ['<|fim_repo|>', '<|repo_name|>', '<fim-repo>', '<REPO>', '<reponame>'],
  fim_sep: ['<|file_sep|>'],
};

/** A token ends nothing in a vocabulary that also has all of these. */
const EXCEPTIONS: [token: string, others: string[]][] = [
  ['<|end|>', ['<|return|>', '<|call|>']],
  ['<|end|>', ['<|calls|>', '<|flush|>']],
  ['</s>', ['<|tool_response>']],
];

/** Whether a text ends nothing in a vocabulary, although it does in others. */
export function isExcepted(text: string, has: (text: string) => boolean): boolean {
  return EXCEPTIONS.some(([token, others]) => token === text && others.every(has));
}

/** The ids at which llama.cpp stops. `idOf` reads a key such as `eos_token_id`. */
export function ggufEndIds(ids: ReadonlyMap<string, number>, idOf: (name: string) => number | undefined): number[] {
  const find = (texts: string[]) => texts.flatMap((text) => ids.get(text) ?? []);
  return [
    ...['eos', 'eot', 'eom'].flatMap((name) => idOf(name) ?? []),
    ...find(END_OF_GENERATION.filter((text) => !isExcepted(text, (other) => ids.has(other)))),
    ...Object.entries(FILL_IN_THE_MIDDLE).flatMap(([name, texts]) => idOf(name) ?? find(texts).slice(0, 1)),
  ];
}
