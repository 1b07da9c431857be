// POST /audio/transcriptions and /audio/translations.
import { check, oneOf, string } from '../check.js';
import type { Segment, Transcriber } from '../speech/transcriber.js';
import { type Body, readParameters } from './parameters.js';
import type { Exchange } from './respond.js';

const PARAMETERS = {
  file: check<Blob>('a file', (value) => value instanceof Blob),
  language: string,
  prompt: string,
  response_format: oneOf('json', 'text', 'verbose_json', 'srt', 'vtt'),
  temperature: check('0', (value) => Number(value) === 0),
  'timestamp_granularities[]': oneOf('segment'),
  stream: oneOf('false'),
};

/** `mark` comes before the milliseconds. */
function cue({ text, start, end }: Segment, mark: string): string {
  const clock = (seconds: number) =>
    `${String(Math.floor(seconds / 3600)).padStart(2, '0')}${new Date(Math.round(seconds * 1000)).toISOString().slice(13, 23).replace('.', mark)}`;
  return `${clock(start)} --> ${clock(end)}\n${text.trim()}\n\n`;
}

export function transcription(task: 'transcribe' | 'translate') {
  return async (model: Transcriber, body: Body, { control }: Exchange): Promise<Response> => {
    const { file, language, prompt, response_format: format = 'json' } = readParameters(body, PARAMETERS, 'file');
    const segments: Segment[] = [];
    for await (const segment of model.transcribe(file as Blob, { language, prompt, task, signal: control.signal }))
      segments.push(segment);
    const text = segments
      .map(({ text }) => text)
      .join('')
      .trim();
    if (format === 'json') return Response.json({ text });
    if (format === 'text') return new Response(`${text}\n`);
    if (format === 'srt')
      return new Response(segments.map((segment, nth) => `${nth + 1}\n${cue(segment, ',')}`).join(''));
    if (format === 'vtt') return new Response(`WEBVTT\n\n${segments.map((segment) => cue(segment, '.')).join('')}`);
    const listed = segments.map(({ text, start, end }, id) => ({ id, start, end, text }));
    return Response.json({
      task,
      language: segments[0]?.language ?? language,
      duration: segments.at(-1)?.end ?? 0,
      text,
      segments: listed,
    });
  };
}
