// The speech view: transcribes a file or the microphone.
import type { Runtime } from 'weftml';
import { loadTranscriber } from 'weftml/speech';
import { byId, element, route } from './dom.js';
import { onFiles } from './files.js';
import { formatTime } from './format.js';
import { onFirstUse, stoppable } from './task.js';

const MODEL = { repo: 'openai/whisper-tiny' };
const [transcript, status, finish] = [byId('transcript'), byId('speech-status'), byId<HTMLButtonElement>('finish')];

const clock = (seconds: number): string =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, '0')}`;

/** Until Finish is pressed, the view is left, or the task is stopped. */
async function record(signal: AbortSignal): Promise<Blob> {
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true });
  try {
    signal.throwIfAborted();
    const recorder = new MediaRecorder(stream);
    const stop = () => recorder.stop();
    finish.addEventListener('click', stop, { signal });
    addEventListener('hashchange', () => route().view === 'speech' || stop(), { signal });
    signal.addEventListener('abort', stop);
    recorder.start();
    finish.disabled = false;
    status.textContent = 'Recording…';
    return (await new Promise<BlobEvent>((resolve) => recorder.addEventListener('dataavailable', resolve))).data;
  } finally {
    finish.disabled = true;
    status.textContent = '';
    for (const track of stream.getTracks()) track.stop();
  }
}

export function start(runtime: Runtime): void {
  const task = stoppable('speech', (isBusy) => byId<HTMLButtonElement>('record').toggleAttribute('disabled', isBusy));
  const loadWhisper = onFirstUse('speech', (onProgress) => loadTranscriber(MODEL, { runtime, onProgress }));

  async function transcribe(audio: Blob, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    transcript.replaceChildren();
    status.textContent = '';
    const [model, begun] = [await loadWhisper(), performance.now()];
    const wanted = byId<HTMLInputElement>('translate').checked ? 'translate' : 'transcribe';
    let language = 'No speech was found';
    for await (const segment of model.transcribe(audio, { task: wanted, signal })) {
      transcript.append(element('p', '', element('span', 'hint', clock(segment.start)), segment.text));
      language = new Intl.DisplayNames('en', { type: 'language' }).of(segment.language) ?? segment.language;
    }
    status.textContent = `${language}, in ${formatTime(performance.now() - begun)}`;
  }

  onFiles('sound-drop', ([file]) => task.run((signal) => transcribe(file, signal)));
  byId('record').addEventListener('click', () => task.run(async (signal) => transcribe(await record(signal), signal)));
}
