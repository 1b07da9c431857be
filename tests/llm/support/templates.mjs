// Chat templates that use what real ones do, with the messages to render.
const TOOLS = [{ name: 'add', description: 'Adds <two> "numbers", é', parameters: { a: 1.5, b: [true, null] } }];
const TALK = [
  { role: 'system', content: 'Be brief.' },
  { role: 'user', content: '  Hi 🔥\n' },
  { role: 'assistant', content: '<think>\nhm\n</think>\n\nHello' },
  { role: 'user', content: 'Bye' },
];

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
};
