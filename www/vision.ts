// The vision view: classifies a picture.
import type { Runtime, Tensor } from 'weftml';
import { byId, element, meter, onFiles, reportTo, withProgress } from './dom.js';
import { loadResNet } from './resnet.js';

/** timm's repository does not name ImageNet's classes; this one does. */
const CLASS_NAMES = 'https://huggingface.co/microsoft/resnet-50/resolve/main/config.json';
/** The share of the shorter side that the checkpoint was evaluated on. */
const CROP = 0.95;
const GUESSES = 5;

const canvas = byId<HTMLCanvasElement>('picture');
let network: Promise<[(pixels: Tensor) => Tensor, Record<number, string>]> | undefined;

async function classNames(): Promise<Record<number, string>> {
  const response = await fetch(CLASS_NAMES);
  if (!response.ok) throw new Error(`${CLASS_NAMES} answered ${response.status}.`);
  return (await response.json()).id2label;
}

async function drawCentre(file: File): Promise<void> {
  const picture = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not a picture that this browser can open.`);
  });
  const side = Math.min(picture.width, picture.height) * CROP;
  const context = canvas.getContext('2d') as CanvasRenderingContext2D;
  Object.assign(context, { imageSmoothingQuality: 'high', fillStyle: 'white' });
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(
    picture,
    (picture.width - side) / 2,
    (picture.height - side) / 2,
    side,
    side,
    0,
    0,
    canvas.width,
    canvas.height,
  );
  picture.close();
  canvas.hidden = false;
}

async function classify(rt: Runtime, file: File): Promise<void> {
  await drawCentre(file);
  network ??= withProgress('vision-progress', (onProgress) =>
    Promise.all([loadResNet(rt, { onProgress }), classNames()]),
  );
  const [resnet, names] = await network.catch((error: unknown) => {
    network = undefined;
    throw error;
  });
  const start = performance.now();
  const { values, indices } = rt.scope(() => resnet(rt.fromImage(canvas)).softmax().topK(GUESSES));
  const reads = Promise.all([values.read<Float32Array>(), indices.read<Int32Array>()]);
  values.dispose();
  indices.dispose();
  const [chances, classes] = await reads;
  byId('vision-status').textContent = `${file.name}: ${Math.round(performance.now() - start)} ms`;
  const rows = Array.from(classes, (id, rank) => {
    const percent = element('span', 'hint', `${(100 * chances[rank]).toFixed(1)}%`);
    return element(
      'div',
      '',
      element('p', 'bar', element('span', '', names[id].split(',')[0]), percent),
      meter(chances[rank]),
    );
  });
  byId('guesses').replaceChildren(...rows);
}

export function start(rt: Runtime): void {
  onFiles('picture-drop', ([file]) => reportTo('vision-error', () => classify(rt, file)));
}
