// Goes through a recording half a minute at a time.
import { checkOptions, invalid, number, oneOf, refuseSurplus, signal, string } from '../check.js';
import { disposeSymbol } from '../context.js';
import { abortable, breathe, follow } from '../files/tasks.js';
import type { ModelSource } from '../files/types.js';
import { load } from '../llm/load.js';
import type { Loaded } from '../llm/loaded.js';
import type { LoadedModelInfo, LoadOptions } from '../llm/types.js';
import { type Audio, openRecording, SAMPLE_RATES } from './audio.js';
import { isQuiet } from './loudness.js';
import { RATE, type Recording, stretch } from './recording.js';
import { Vocabulary } from './vocabulary.js';
import { decodeWindow, type Steering } from './window.js';

/** In samples: what the encoder takes, and the step of a timestamp. */
const WINDOW = 30 * RATE;
const TICK = RATE / 50;

export interface TranscribeOptions {
  /** A code such as `'de'`. By default it is detected from the first speech. */
  language?: string;
  /** `'translate'` gives English. */
  task?: 'transcribe' | 'translate';
  /** Text whose names and style the transcript should follow. */
  prompt?: string;
  /** Of a `Float32Array`. The default is 16,000. */
  sampleRate?: number;
  /** Stops the call, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface Segment {
  /** With the space before it, so that the texts of a recording join as they are. */
  text: string;
  /** In seconds from the start of the recording. */
  start: number;
  end: number;
  /** The code of the spoken language. */
  language: string;
}

const OPTIONS = {
  language: string,
  task: oneOf('transcribe', 'translate'),
  prompt: string,
  sampleRate: number(...SAMPLE_RATES),
  signal,
};

/** Times are in samples from the window's start. */
interface Stretch {
  tokens: number[];
  start: number;
  end: number;
}

/** A window's stretches of text, and where the next window starts: before any text that this one cuts off. */
function stretchesOf(tokens: number[], firstTimestamp: number): { stretches: Stretch[]; next: number } {
  const stretches: Stretch[] = [];
  let open: Stretch | undefined;
  for (const token of tokens) {
    const time = (token - firstTimestamp) * TICK;
    if (time < 0) open?.tokens.push(token);
    else if (!open) open = { tokens: [], start: time, end: WINDOW };
    else {
      stretches.push({ ...open, end: time });
      open = undefined;
    }
  }
  if (open && stretches.length === 0) return { stretches: [open], next: WINDOW };
  return { stretches, next: open ? stretches[stretches.length - 1].end : WINDOW };
}

/** A loaded Whisper. */
export class Transcriber implements Disposable {
  readonly info: LoadedModelInfo;
  readonly #loaded: Loaded;
  readonly #vocabulary: Vocabulary;

  /** @internal */
  constructor(loaded: Loaded) {
    this.info = loaded.info;
    this.#loaded = loaded;
    this.#vocabulary = new Vocabulary(loaded);
  }

  /** The segments of a recording, as they are found. Nothing happens until the first is asked for. */
  transcribe(audio: Audio, options?: TranscribeOptions): AsyncGenerator<Segment, void>;
  async *transcribe(audio: Audio, options?: TranscribeOptions, ...surplus: unknown[]): AsyncGenerator<Segment, void> {
    refuseSurplus('transcribe', surplus);
    const {
      language,
      task = 'transcribe',
      prompt = '',
      sampleRate,
      signal,
    } = checkOptions('transcribe', options, OPTIONS);
    const [vocabulary, control] = [this.#vocabulary, follow(signal, this.#loaded.life.signal)];
    try {
      control.signal.throwIfAborted();
      const hints = this.#loaded.text.tokenizer
        .encode(` ${prompt.trim()}`, false)
        .filter((token) => token < vocabulary.end);
      const steering = {
        language: language === undefined ? undefined : vocabulary.checkLanguage(language),
        task,
        // As in Whisper, a long prompt keeps its end.
        before: prompt.trim() ? [vocabulary.previous, ...hints.slice(1 - (this.info.contextLength >> 1))] : [],
        signal: control.signal,
      };
      yield* this.#segments(
        await abortable(openRecording(audio, sampleRate, control.signal), control.signal),
        steering,
      );
    } finally {
      control.release();
    }
  }

  async *#segments(recording: Recording, steering: Steering): AsyncGenerator<Segment, void> {
    const [loaded, vocabulary, length] = [
      this.#loaded,
      this.#vocabulary,
      (recording.length * RATE) / recording.sampleRate,
    ];
    for (let at = 0, loudest = 0; at < length; ) {
      await breathe();
      steering.signal.throwIfAborted();
      const samples = stretch(recording, at, WINDOW);
      const listen = async () => {
        // As in transformers, a short recording is padded with silence, and only a long one's spectrogram ends early.
        loudest = await loaded.engine.hear(samples, length > WINDOW ? length - at : WINDOW, loudest);
        return decodeWindow(loaded, vocabulary, samples, steering);
      };
      const heard = !isQuiet(samples) && (await loaded.inTurn(steering.signal, listen));
      const { stretches, next } = stretchesOf(heard ? heard.tokens : [], vocabulary.firstTimestamp);
      for (const { tokens, start, end } of stretches) {
        const text = loaded.text.tokenizer.decode(tokens);
        if (!heard || text.trim() === '' || isQuiet(samples.subarray(start, end))) continue;
        steering.language = heard.language;
        steering.signal.throwIfAborted();
        yield { text, start: (at + start) / RATE, end: Math.min(at + end, length) / RATE, language: heard.language };
      }
      at += next;
    }
  }

  /** Frees the model's memory. Pending calls reject with `disposed`. It is safe to call twice. */
  dispose(): void {
    this.#loaded.dispose();
  }

  declare [Symbol.dispose]: () => void;
}

Object.defineProperty(Transcriber.prototype, disposeSymbol, { value: Transcriber.prototype.dispose });

/** Loads a checkpoint of Whisper. The sources and options are those of `loadModel`. */
export function loadTranscriber(
  source: ModelSource,
  options?: Omit<LoadOptions, 'contextLength' | 'parallel'>,
): Promise<Transcriber>;
export async function loadTranscriber(
  source: ModelSource,
  options?: LoadOptions,
  ...surplus: unknown[]
): Promise<Transcriber> {
  refuseSurplus('loadTranscriber', surplus);
  for (const name of ['contextLength', 'parallel'] as const)
    if (options?.[name] !== undefined) throw invalid(`loadTranscriber: ${name} has no effect on Whisper; leave it out`);
  return load('loadTranscriber', source, options, (loaded) => new Transcriber(loaded));
}
