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
const steps = Array.from({ length: 128 }, (_, i) => i / 8 - 8);
const x = rt.tensor(steps).expand([128, 128]);
const y = x.transpose(0, 1);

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

  Training: `// A small network learns which points lie in a ring
const linear = (n, m) => ({ w: random(m, n), b: random(m) });
const layers = [linear(2, 32), linear(32, 1)];
const net = ([hidden, last], points) =>
  points.linear(hidden.w, hidden.b).tanh().linear(last.w, last.b);

const optimizer = optim.adamW(layers, { lr: 0.05 });
const step = rt.compile(() => {
  const points = rt.rand([256, 2]).mul(4).sub(2);
  const radius = points.square().sum(1, { keepdim: true }).sqrt();
  const inRing = radius.sub(1.2).abs().lt(0.4).cast('f32');
  const loss = (p) => net(p, points).sigmoid().sub(inRing).square().mean();
  const { value, grad } = rt.valueAndGrad(loss)(layers);
  optimizer.step(grad);
  return value;
});

for (let round = 0; round < 60; round++) {
  for (let i = 0; i < 9; i++) step().dispose();
  plot(await step().item());
}

const x = rt.linspace(-2, 2, 96).expand([96, 96]);
return net(layers, rt.stack([x, x.transpose(0, 1)], 2)).sigmoid().squeeze(2);`,

  Spectrogram: `// Two seconds of a rising whistle and a siren
const t = rt.arange(16000).div(8000);
const whistle = t.square().mul(900);
const siren = t.mul(1500).add(t.mul(12).sin().mul(40));
const sound = whistle.mul(2 * Math.PI).sin().add(siren.mul(2 * Math.PI).sin());

const window = rt.hannWindow(256);
const power = sound.stft({ nFft: 256, hopLength: 64, window }).square().sum(-1);
return power.add(0.01).log10().flip(0);`,

  'Camera filter': `// Sobel's filter finds the edges in each frame, until you press Stop
const across = rt.tensor([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]);
const filters = rt.stack([across, across.transpose(0, 1)], 0).unsqueeze(1);
const edges = rt.compile((frame) => {
  const grey = frame.slice(2, 0, 3).mean(2).unsqueeze(0).unsqueeze(0);
  return grey.conv2d(filters).square().sum(1).sqrt().squeeze(0);
});

const [video, canvas] = [await camera(), newCanvas()];
while (true) {
  const picture = rt.scope(() => edges(rt.fromImage(video)));
  await picture.toCanvas(canvas);
  picture.dispose();
  await nextFrame();
}`,
};
