/** Function bodies for the graph view's editor. */
export const EXAMPLES: Record<string, string> = {
  'Attention scores': `// Tokens that carry nothing but their position
const positions = rt.arange(48, { dtype: 'i32' });
const tokens = rt.ones([48, 64]).rope(positions, { base: 30 });

// A gated layer with 8-bit weights, added back to its input
const [gate, up] = [random(64, 64), random(64, 64)];
const hidden = tokens.rmsNorm();
const gated = hidden.linear(gate.cast('q8_0')).silu();
const x = tokens.add(gated.mul(hidden.linear(up)).mul(0.02));

// Which token looks at which
return x.matmul(x.transpose(-1, -2)).div(24).softmax();`,

  'One fused kernel': `// A chain of elementwise ops is one pass over memory
const x = rt.arange(-8, 8, 0.125);
const y = x.reshape([128, 1]);

const radius = x.mul(x).add(y.mul(y)).sqrt();
return radius.mul(2).cos().mul(radius.div(-5).exp());`,

  'Overlapping views': `// Sum the slices of one tensor, as a mixture of experts does.
// The views share a binding, and nothing is copied.
const experts = random(24, 4, 32).softmax();

let sum = experts.slice(1, 0, 1);
for (let i = 1; i < 4; i++) {
  sum = sum.add(experts.slice(1, i, i + 1));
}
return sum;`,

  'Memory reuse': `// Six layers take turns in the same scratch memory
let x = random(32, 64);
for (let layer = 0; layer < 6; layer++) {
  x = x.linear(random(64, 64)).div(4).tanh();
}
return x;`,
};
