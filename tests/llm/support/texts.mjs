// Varied strings for tokenizers.
import { createHash } from 'node:crypto';
import { random } from './files.mjs';

const FRAGMENTS = [
  ...['Hello', 'the', 'world', 'tokenization', 'camelCaseWord', 'HTTPServer', 'snake_case', 'A', 'I', 'x'.repeat(110)],
  ...[
    "it's",
    "DON'T",
    "we'Ll",
    'they’re',
    "'quoted'",
    'a , b',
    'e.g.',
    '...',
    '?!',
    '-->',
    '$5.00',
    'a/b/\n',
    '+=',
    '~',
  ],
  ...['7', '42', '2024', '1234567', '3.14159', '½', '²³', '٣٤٥', '１２３', 'Ⅷ'],
  ...[
    ' ',
    ' ',
    ' ',
    ' ',
    '  ',
    '     ',
    '\n',
    '\n\n',
    '\r\n',
    '\t',
    ' \n ',
    '\u00a0',
    '\u3000',
    '\u0085',
    '\ufeff',
    '\u200b',
  ],
  ...['café', 'cafe\u0301', 'Ångström', 'İstanbul', 'ΟΔΟΣ', 'straße', 'привет', 'مرحبا', 'שלום', 'हिन्दी', 'ไทย', 'ﬁn'],
  ...[
    '你好',
    '世界。',
    'こんにちは',
    '한국어',
    '𠮷野',
    '🔥',
    '👨‍👩‍👧',
    '🇯🇵',
    '▁',
    'Ġ',
    '\ufffd',
    '\0',
    '\x07',
    '\ue000',
  ],
  ...['def f(x):\n    return x**2', '{"a": [1, null]}', 'https://example.com/a?b=c', '<div>', '##ing', '__proto__'],
  ...['<|im_start|>', '<|im_end|>', '<|im_', '<s>', '</s>', '<think>', '[CLS]', '[MASK]', '<0x41>', '<unk>'],
];

const next = random(7);
const pick = () => FRAGMENTS[Math.floor(next() * FRAGMENTS.length)] + (next() < 0.4 ? ' ' : '');
const mixture = () => Array.from({ length: 2 + Math.floor(next() * 9) }, pick).join('');

/** As scripts/fixtures/text.py shortens a reference's result. */
export const digest = (summary) => createHash('sha256').update(String(summary)).digest('hex').slice(0, 4);

export const TEXTS = ['', ...new Set(FRAGMENTS), ...Array.from({ length: 220 }, mixture)];
