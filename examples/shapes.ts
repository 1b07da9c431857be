// Trains a small convolutional network to tell drawn circles, squares and triangles apart.
import { openWeights, type Runtime, saveWeights, type Tensor } from 'weftml';
import { adamW } from 'weftml/optim';

export type Params = Record<'conv1' | 'bias1' | 'conv2' | 'bias2' | 'head' | 'bias', Tensor>;

const SIZE = 16;
/** Each outline as its count of corners. */
const SHAPES = [32, 4, 3];

/** Pictures of `[count, 1, 16, 16]`, each with a shape at a random place and of a random size, and their labels. */
export function drawShapes(rt: Runtime, count: number, random = Math.random): [pictures: Tensor, labels: Tensor] {
  const canvas = new OffscreenCanvas(SIZE, SIZE * count);
  const pen = canvas.getContext('2d') as OffscreenCanvasRenderingContext2D;
  const labels = Int32Array.from({ length: count }, (_, index) => index % SHAPES.length);
  for (const [index, label] of labels.entries()) {
    const [x, y, radius] = [7 + 2 * random(), SIZE * index + 7 + 2 * random(), 4.5 + 2 * random()];
    pen.beginPath();
    for (let corner = 0.5; corner < SHAPES[label]; corner++) {
      const angle = (2 * Math.PI * corner) / SHAPES[label];
      pen.lineTo(x + radius * Math.sin(angle), y + radius * Math.cos(angle));
    }
    pen.fill();
  }
  return rt.scope(() => [rt.fromImage(canvas).select(2, 3).reshape([count, 1, SIZE, SIZE]).clone(), rt.tensor(labels)]);
}

export function logits(params: Params, pictures: Tensor): Tensor {
  const edges = pictures.conv2d(params.conv1, params.bias1, { padding: 'same' }).relu().maxPool2d({ kernelSize: 2 });
  const corners = edges.conv2d(params.conv2, params.bias2, { padding: 'same' }).relu();
  return corners.adaptiveMaxPool2d(1).flatten(1).linear(params.head, params.bias);
}

export async function train(rt: Runtime, pictures: Tensor, labels: Tensor): Promise<Params> {
  const params = rt.scope(() => ({
    conv1: rt.randn([8, 1, 3, 3]).mul(0.4),
    bias1: rt.zeros([8]),
    conv2: rt.randn([16, 8, 3, 3]).mul(0.15),
    bias2: rt.zeros([16]),
    head: rt.randn([SHAPES.length, 16]).mul(0.2),
    bias: rt.zeros([SHAPES.length]),
  }));
  const optimizer = adamW(params, { lr: 0.02 });
  const step = rt.compile(() => {
    const { value, grad } = rt.valueAndGrad((params: Params) => logits(params, pictures).crossEntropy(labels))(params);
    optimizer.step(grad);
    return value;
  });
  for (let count = 0; count < 300; count++) {
    using loss = step();
    if ((await loss.item()) < 0.01) break;
  }
  optimizer.dispose();
  step.dispose();
  return params;
}

export async function saveAndLoad(rt: Runtime, params: Params): Promise<Params> {
  const { tensors } = await openWeights(rt, await saveWeights(params));
  return Object.fromEntries(tensors) as Params;
}
