/// <reference lib="esnext.disposable" preserve="true" />
// `weftml/speech`: transcription with Whisper.
export { type ErrorCode, WeftError } from '../errors.js';
export type { DownloadOptions, HubSource, ModelSource, Progress } from '../files/types.js';
export type { Audio } from './audio.js';
export { loadTranscriber, type Segment, type TranscribeOptions, type Transcriber } from './transcriber.js';
