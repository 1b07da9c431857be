// Chat templates that use what real ones do, with the messages to render. scripts/fixtures/text.py runs transformers on them.
export const user = (content) => ({ role: 'user', content });
export const assistant = (content, more) => ({ role: 'assistant', content, ...more });
export const parts = (...texts) => texts.map((text) => ({ type: 'text', text }));

const TOOLS = [{ name: 'add', description: 'Adds <two> "numbers", é', parameters: { a: 1.5, b: [true, null] } }];
const TALK = [
  { role: 'system', content: 'Be brief.' },
  user('  Hi 🔥\n'),
  assistant('<think>\nhm\n</think>\n\nHello'),
  user('Bye'),
];
const VALUES = {
  schema: { type: 'array', items: { type: 'number', minimum: 0.00001 }, keys: 1, default: null },
  people: [
    { name: 'bo', age: 7, pet: { kind: 'cat' } },
    { name: 'Al', age: 9, pet: { kind: 'dog' } },
    { name: 'Cy', age: 7 },
  ],
  odd: "\ufeff it's \u00a0\x07🔥é\\\n\x1c\x85",
};

/** Each is printed by a template of its own. */
const EXPRESSIONS = String.raw`
false, none, true, 1.0, 2 / 1, 7 // 2, -7 % 3, 2 ** 3, 0.1 + 0.2, 10.0 ** 16, 1 / 100000, -(3), true + 1
schema
people[0], [], {}, {1: 'a', none: (1, 2)}
[odd, 'a"b', 'a"\'b']
missing
[missing]
none ~ false ~ missing ~ [1] ~ 1.0 ~ schema.items().__class__
none | trim, missing | trim, 7 | trim, ['a'] | upper, true | lower, none | string, schema | string, missing | string
missing | length, missing | list, missing | join, missing | first, missing | items | list, [] | last
none | default('a'), missing | default('a'), none | default('a', true), missing | d, '' | default('a', boolean=true)
none | length
none | list
none | selectattr('a') | list, none | map('upper') | list
schema.items() | list, schema['items'], schema.keys() | list, schema['keys'], schema.type, schema.values() | list
schema.items is mapping, schema['items'] is mapping, people[0]['items'] is defined, people[0].length is defined
schema.get('default', 1), schema.get('other'), schema.get('other', 2), none.a is defined, people[5] is defined, people.0.name
missing.a
missing[0]
'a' + none
'a' + 1
'a' + schema
'a' + missing
'a' in none
1 / 0
[1] == [1], {'a': [1]} == {'a': [1]}, [1] == (1, 2), 1 == 1.0, '1' == 1, '' == 0, none == missing, missing == other
'a' < 'b', [1, 2] < [1, 3], 1 < 3 < 2, 3 > 2 >= 2, (1 == 1) != (2 == 2)
none in [none], [1] in [[1]], 'a' in missing, missing in ['a'], 'items' in people[0], 1 in {1: 2}, 'b' not in 'abc'
0 or 'a', [] or {}, 'a' and 0, not 0.0, ('a' if false), 'ab' * 2, 2 * [1], [1] + [2]
[schema, 'a', missing, none, 1, true] | select('iterable') | list | length, schema is sequence, true is number, 1.5 is float
4 is divisibleby 2, 4 is not divisibleby(3), false is sameas false, 0 is sameas false, 1 is in([1]), 'a' is eq 'a' and 3 is odd
odd | length, odd[9], odd[-5:], odd[::-2], odd[1:-1:3], people[:0:-1] | length, 'abc'[-9:9], 'abc'[none:2], 'abc'[9::-1]
odd | trim, odd.strip(), odd.rstrip('\n\x85\x1c'), 'xxaxx'.lstrip('x'), 'xx'.strip('x'), '-a-' | trim('-'), '🔥a🔥'.strip('🔥')
' a  b c '.split(), ' a  b c '.split(none, 1), ' a b '.rsplit(none, 1), 'a,,b'.split(','), 'a.b.c'.rsplit('.', 1), 'a.b.c'.split('.', maxsplit=1)
'a\r\nb\n\nc\n'.splitlines(), ''.split(), ''.split(','), ', '.join(['a', 'b']), 'aaa'.replace('a', '$&', 2), 'ab'.replace('', '-'), 101 | replace(1, 2)
"they're éa-b" | title, "they're éA".title(), 'éA b' | capitalize, 'ß'.upper(), 'a' is lower, '1' is upper, '12'.isdigit(), ' '.isspace()
'🔥ab'.find('b'), 'abab'.rfind('a'), 'a'.find('z'), 'aaa'.count('aa'), 'ab'.startswith(('x', 'a')), 'ab'.endswith('a'), 'ab'.removeprefix('a'), 'ab'.removesuffix('b')
'<{}|{}{{}}>'.format('a', none), '{0}{k}'.format(1, k=2), '%s=%d%%' % ('a', 1.5), '%r' % 'a', '%s' | format([1])
'a\n\nb\n' | indent, 'a\n\nb' | indent(2, true, true), 'a\nb' | indent('> ', first=true)
'12' | int, '1.9' | int, '12px' | int(5), none | int, '1e3' | float, 'x' | float, 3 | float, -1.5 | abs, true | int
[none, true, 1.0, [1]] | join('|'), people | join(', ', attribute='name'), schema | join, 'abc' | reverse, [1, 2] | reverse | list
people | map(attribute='name') | map('upper') | list, people[:2] | map(attribute='pet.kind') | list, people | map(attribute='pet', default=0) | list
people | selectattr('age', 'eq', 7) | list | length, people | rejectattr('pet', 'undefined') | list | length, people | selectattr('name', 'in', ['Al']) | first
[0, 1, none] | select | list, ['a', 'b'] | reject('==', 'a') | list, ['a', 'A', 'b'] | unique | list, [2, 1] | min, ['a', 'B'] | max, people | sum('age')
people | sort(attribute='name') | first, people | sort(true, attribute='age') | join(attribute='name'), {'b': 1, 'C': 0, 'a': 2} | dictsort, {'b': 1, 'c': 0} | dictsort(by='value')
schema | tojson, [1.0, {1: none}, (1, 2)] | tojson, odd | tojson, odd | tojson(ensure_ascii=true)
{'b': [], 'a': {}, 'B': [1]} | tojson(indent=2, sort_keys=true), [1] | tojson(indent=0), schema | tojson(separators=(',', ':')), [1] | tojson(indent='\t')
missing | tojson
dict(a=1), dict({'a': 1}, b=2), namespace({'a': 1}).a, range(5, 0, -2) | list, [1, 2].index(2), [1, 1].count(1)
people.append(1)
tools, documents, tools is not none, tools is defined
`;

const STATEMENTS = [
  '{% for i in range(4) %}a{% if i == 1 %}b{% continue %}{% endif %}c{% if i == 2 %}{% break %}{% endif %}d{% endfor %}',
  '{% set x = 0 %}{% for i in [1, 2] %}{{ x }}{{ y }}{% set x = i %}{% set y = i %}{% endfor %}{{ x }}',
  "{% for c in 'a🔥' %}{{ c }},{% endfor %}{% for c in missing %}x{% else %}empty{% endfor %}",
  '{% for c in none %}{% endfor %}',
  "{% for k, v in {'a': 1, 'b': 2, 'c': 3}.items() if v > 1 %}{{ (k, loop.index, loop.revindex0, loop.last, loop.previtem, loop.cycle('x', 'y')) }}{% endfor %}",
  '{% macro m(a, b=a ~ 1) %}{{ a }}{{ b }}{{ varargs }}{{ kwargs }}{% endmacro %}{{ m(none) }}{{ m(1, 2, 3, z=4) }}{{ m(*[1], **{"b": 5}) }}',
  '{% macro m(n) %}{{ n }}{{ m(n - 1) if n }}{% endmacro %}{{ m(2) | length }}',
  '{% macro m() %}[{{ caller(1) }}]{% endmacro %}{% call(x) m() %}{{ x }}{% endcall %}',
  '{% set a, b = 1, none %}{% set c %} {{ b }} {% endset %}{{ c }}{% filter upper %}{{ a }}{{ b }}{% endfilter %}',
];

const snippet = (template) => [template, { template, messages: [user('')], args: VALUES }];

/** A template that Python fails on must fail here too. */
export const TEMPLATES = {
  bos: {
    template:
      '{{ bos_token }}{% for m in messages %}\n  {% if loop.first %}[{{ m.role | upper }}]{% endif %}\n{{ m.content | trim }}{{ eos_token }}\n{% endfor %}\n',
    messages: TALK,
  },
  tojson: {
    template:
      '{% for tool in tools %}{{ tool | tojson }}\n{{ tool | tojson(indent=2) }}{% endfor %}{{ messages[-1] | tojson }}',
    messages: TALK,
    args: { tools: TOOLS },
  },
  generation: {
    template:
      "{% for m in messages %}{% if m.role == 'assistant' %}{% generation %}{{ m.content }}{% endgeneration %}{% else %}{{ m.content }}{% endif %}|{% endfor %}",
    messages: TALK,
  },
  thinking: {
    template: `{%- set ns = namespace(last=-1) %}\r
{%- for m in messages[::-1] %}{% if ns.last < 0 and m.role == 'user' %}{% set ns.last = messages | length - 1 - loop.index0 %}{% endif %}{% endfor %}\r
{%- for i in range(messages | length) %}{{ messages[i].content.split('</think>')[-1].lstrip('\\n') if i < ns.last else messages[i]['content'] }};\r
{% endfor %}{% if enable_thinking is defined and enable_thinking is false %}<think></think>{% endif %}`,
    messages: TALK,
    args: { enable_thinking: false },
  },
  'null keys and reasoning': {
    template: '{% for m in messages %}{{ m | dictsort }}{% endfor %}',
    messages: [assistant(null, { tool_calls: [1], reasoning: 'a' }), assistant('', { thinking: 'b', name: null })],
  },
  'several parts, for a template that reads them': {
    template:
      '{% for m in messages %}{% if m.content is string %}{{ m.content }}{% else %}{% for p in m.content %}{{ p.text | trim }};{% endfor %}{% endif %}{% endfor %}',
    messages: [user(parts('a ', ' b'))],
  },
  'one part, for a template that reads only parts': {
    template: '{% for m in messages %}{% for p in m.content %}{{ p.text }}{% endfor %}{% endfor %}',
    messages: [user(parts('a'))],
  },
  'a list that is data': {
    template: '{{ messages[0].content | tojson }}',
    messages: [{ role: 'tool', content: [{ type: 'city', name: 'Oslo' }, 1] }],
  },
  ...Object.fromEntries(
    [
      ...EXPRESSIONS.trim()
        .split('\n')
        .map((list) => `{{ (${list}) }}`),
      ...STATEMENTS,
    ].map(snippet),
  ),
};

/** What templates do to a message's `content` between two tokens of their own. */
export const TREATMENTS = [
  'm.content',
  'm.content | trim',
  'm.content | lower',
  'm.content | tojson',
  '[m.content]',
  'm.content[:-1]',
  "m.content.replace('/x', '')",
  "m.content.split('<think>')[0]",
  'm.content.split() | join',
  "'{}'.format(m.content.rstrip('>'))",
  "m.content if m.content.startswith('<think>') else m.content | length",
];

export const framed = (treatment) =>
  `{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' ~ (${treatment}) ~ '<|im_end|>' }}\n{% endfor %}<|im_start|>assistant\n<think>`;

/** No message here, other than the assistant's, spells a token. */
export const HARMLESS_TALK = [
  ...['Hi ', 'Hi\n', ' \n', '', '  a <', '<|im_ ', '\ufdd0', '\u0338='].map(user),
  assistant('<think>hm'),
  assistant('a<think>'),
];
export const CHAT_KINDS = ['smollm', 'llama3', 'qwen2', 'deepseek', 'llama2', 'phi3', 'gemma3', 'mistral'];
