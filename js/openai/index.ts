// `weftml/openai`: OpenAI's interface, answered in the page.
export { createFetch } from './fetch.js';
