// Finds each request's route and model.
import { describe, isPlainObject, mismatch, refuseSurplus } from '../check.js';
import { follow } from '../files/tasks.js';
import type { Model } from '../llm/model.js';
import type { Transcriber } from '../speech/transcriber.js';
import { completeChat } from './chat.js';
import { completeText } from './completions.js';
import { embed } from './embeddings.js';
import { ApiError } from './errors.js';
import type { Body } from './parameters.js';
import type { Exchange } from './respond.js';
import { transcription } from './transcriptions.js';

type AnyModel = Model | Transcriber;
type Route = (model: AnyModel, body: Body, exchange: Exchange) => Promise<Response>;

const ROUTES = {
  '/chat/completions': completeChat,
  '/completions': completeText,
  '/embeddings': embed,
  '/audio/transcriptions': transcription('transcribe'),
  '/audio/translations': transcription('translate'),
} as Record<string, unknown> as Record<string, Route>;

const hears = (model: unknown): boolean => typeof (model as Transcriber | null)?.transcribe === 'function';

class Served {
  readonly #byName: Map<string, AnyModel>;
  /** One that was given with no name answers to any. */
  readonly #only: AnyModel | undefined;

  constructor(given: AnyModel | Record<string, AnyModel>) {
    const models: unknown[] = isPlainObject(given) ? Object.values(given) : [given];
    if (
      models.length === 0 ||
      !models.every((model) => hears(model) || typeof (model as Model | null)?.chat === 'function')
    )
      throw mismatch('createFetch: models', 'a loaded model, or an object of them by name', given);
    this.#only = isPlainObject(given) ? undefined : given;
    this.#byName = new Map(this.#only ? [[this.#only.info.architecture, this.#only]] : Object.entries(given));
  }

  get names(): string[] {
    return [...this.#byName.keys()];
  }

  find(name: unknown): AnyModel {
    if (!this.#only && typeof name !== 'string')
      throw new ApiError(400, 'model must be given', 'invalid_value', 'model');
    const model = this.#only ?? this.#byName.get(name as string);
    if (model) return model;
    throw new ApiError(
      404,
      `there is no model ${describe(name)}, only ${this.names.join(', ')}`,
      'model_not_found',
      'model',
    );
  }
}

async function route(request: Request, served: Served, control: AbortController): Promise<Response> {
  const { pathname } = new URL(request.url);
  const [isOfModels, id] = /\/models(?:\/(.+))?$/.exec(pathname) ?? [];
  const described = (id: string) => ({ id, object: 'model', created: 0, owned_by: 'weftml' });
  if (isOfModels && request.method === 'GET') {
    if (id === undefined) return Response.json({ object: 'list', data: served.names.map(described) });
    served.find(decodeURIComponent(id));
    return Response.json(described(decodeURIComponent(id)));
  }
  const [path, answer] = Object.entries(ROUTES).find(([path]) => pathname.endsWith(path)) ?? [];
  if (!answer || request.method !== 'POST')
    throw new ApiError(answer ? 405 : 404, `there is no route ${request.method} ${pathname}`, 'unknown_url');
  const isAudio = path?.startsWith('/audio');
  const reading = isAudio ? request.formData().then((form) => Object.fromEntries(form)) : request.json();
  const body: unknown = await reading.catch(() => undefined);
  if (!isPlainObject(body)) throw new ApiError(400, `the body must be ${isAudio ? 'a form' : 'a JSON object'}`);
  const model = served.find(body.model);
  if (hears(model) !== isAudio) throw new ApiError(400, `this model does not serve ${path}`, 'invalid_value', 'model');
  return answer(model, body, { modelName: String(body.model ?? served.names[0]), control });
}

/** A `fetch` that answers OpenAI's routes from one model or from several by name, with no network. */
export function createFetch(models: Model | Transcriber | Record<string, Model | Transcriber>): typeof fetch;
export function createFetch(
  models: Model | Transcriber | Record<string, Model | Transcriber>,
  ...surplus: unknown[]
): typeof fetch {
  refuseSurplus('createFetch', surplus);
  const served = new Served(models);
  return async (input, init) => {
    const signal = init?.signal ?? (input instanceof Request ? input.signal : undefined);
    const [request, control] = [new Request(input, init), follow(signal)];
    control.signal.addEventListener('abort', control.release);
    let isStreaming = false;
    try {
      control.signal.throwIfAborted();
      const response = await route(request, served, control);
      isStreaming = response.headers.get('content-type') === 'text/event-stream';
      return response;
    } catch (error) {
      signal?.throwIfAborted();
      return ApiError.from(error).toResponse();
    } finally {
      if (!isStreaming) control.abort();
    }
  };
}
