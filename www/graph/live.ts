// What code that keeps running can use: a canvas, a loss curve, the camera and the next frame.
import { element } from '../dom.js';
import { formatMeasure } from '../format.js';

const CURVE = { width: 560, height: 140 };

function drawCurve(canvas: HTMLCanvasElement, values: number[]): void {
  const pen = canvas.getContext('2d') as CanvasRenderingContext2D;
  const finite = values.filter(Number.isFinite);
  const [low, high] = [Math.min, Math.max].map((extreme) => finite.reduce((a, b) => extreme(a, b), 0));
  pen.reset();
  Object.assign(pen, { strokeStyle: '#7c74f5', lineWidth: 2 });
  for (const [nth, value] of values.entries())
    pen.lineTo(
      (CURVE.width * nth) / (values.length - 1),
      1 + ((CURVE.height - 2) * (high - value)) / (high - low || 1),
    );
  pen.stroke();
}

export interface LiveTools {
  /** Adds a canvas to the page. */
  newCanvas(): HTMLCanvasElement;
  /** Adds a point to a curve. */
  plot(value: number): void;
  camera(): Promise<HTMLVideoElement>;
  nextFrame(): Promise<void>;
}

/** They draw in `stage`, and end with `signal`. */
export function liveTools(stage: HTMLElement, signal: AbortSignal): LiveTools {
  const [curve, caption, values] = [Object.assign(element('canvas'), CURVE), element('p', 'hint'), [] as number[]];
  return {
    newCanvas: () => stage.appendChild(element('canvas')),
    plot(value) {
      signal.throwIfAborted();
      if (values.push(value) === 1) stage.append(curve, caption);
      drawCurve(curve, values);
      caption.textContent = `From ${formatMeasure(values[0])} to ${formatMeasure(value)}`;
    },
    async camera() {
      const stream = await navigator.mediaDevices.getUserMedia({ video: { width: 480 } });
      const release = () => stream.getVideoTracks()[0].stop();
      signal.addEventListener('abort', release);
      if (signal.aborted) release();
      const video = Object.assign(element('video'), { srcObject: stream, muted: true, playsInline: true });
      await video.play();
      return video;
    },
    async nextFrame() {
      await new Promise(requestAnimationFrame);
      signal.throwIfAborted();
    },
  };
}
