export { type ErrorCode, WeftError } from './errors.js';
