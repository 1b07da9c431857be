// The vision view: classifies a picture.
import type { Runtime } from 'weftml';
import { byId, scoreRow } from './dom.js';
import { onFiles } from './files.js';
import { formatTime } from './format.js';
import { recall, remember } from './memory.js';
import { loadResNet } from './resnet.js';
import { onFirstUse, Task } from './task.js';

/** timm's repository does not name ImageNet's classes; this one does. */
const CLASS_NAMES = 'https://huggingface.co/microsoft/resnet-50/resolve/main/config.json';
/** The share of the shorter side that the checkpoint was evaluated on. */
const CROP = 0.95;
const GUESSES = 5;

const canvas = byId<HTMLCanvasElement>('picture');

/** Kept, as the weights are, for a visit with no network. */
async function classNames(): Promise<Record<number, string>> {
  if (!recall(CLASS_NAMES)) {
    const response = await fetch(CLASS_NAMES);
    if (!response.ok) throw new Error(`${CLASS_NAMES} answered ${response.status}.`);
    remember(CLASS_NAMES, JSON.stringify((await response.json()).id2label));
  }
  return JSON.parse(recall(CLASS_NAMES) as string);
}

function drawCentre(picture: ImageBitmap): void {
  const side = Math.min(picture.width, picture.height) * CROP;
  const [left, top] = [(picture.width - side) / 2, (picture.height - side) / 2];
  const context = canvas.getContext('2d') as CanvasRenderingContext2D;
  Object.assign(context, { imageSmoothingQuality: 'high', fillStyle: 'white' });
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(picture, left, top, side, side, 0, 0, canvas.width, canvas.height);
  canvas.hidden = false;
}

export function start(rt: Runtime): void {
  const task = new Task('vision');
  const loadNetwork = onFirstUse('vision', (onProgress) => Promise.all([loadResNet(rt, { onProgress }), classNames()]));

  async function classify(file: File, signal: AbortSignal): Promise<void> {
    const picture = await createImageBitmap(file).catch(() => {
      throw new Error(`${file.name} is not a picture that this browser can open.`);
    });
    signal.throwIfAborted();
    drawCentre(picture);
    picture.close();
    for (const id of ['guesses', 'vision-status']) byId(id).replaceChildren();
    const [[resnet, names], begun] = [await loadNetwork(), performance.now()];
    signal.throwIfAborted();
    const { values, indices } = rt.scope(() => resnet(rt.fromImage(canvas)).softmax().topK(GUESSES));
    const reads = Promise.all([values.read<Float32Array>(), indices.read<Int32Array>()]);
    values.dispose();
    indices.dispose();
    const [chances, classes] = await reads;
    signal.throwIfAborted();
    byId('vision-status').textContent = `${file.name}: ${formatTime(performance.now() - begun)}`;
    const row = (id: number, rank: number) =>
      scoreRow(names[id].split(',')[0], `${(100 * chances[rank]).toFixed(1)}%`, chances[rank]);
    byId('guesses').replaceChildren(...Array.from(classes, row));
  }

  onFiles('picture-drop', ([file]) => task.run((signal) => classify(file, signal)));
}
