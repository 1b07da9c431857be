// The parts of `weftml/llm` that need no GPU, for tests in Node.
export { Fields } from '../../../js/files/json.js';
export { Pacer } from '../../../js/llm/pacer.js';
export { Chat } from '../../../js/llm/text/chat.js';
export { prepareFromGguf } from '../../../js/llm/text/from-gguf.js';
export { prepareFromJson } from '../../../js/llm/text/from-json.js';
export { StopFilter } from '../../../js/llm/text/stop.js';
