// The parts of `weftml/llm` that need no GPU, for tests in Node.

export { openFolder } from '../../../js/files/folder.js';
export { Fields } from '../../../js/files/json.js';
export { Pacer } from '../../../js/llm/pacer.js';
export { Chat } from '../../../js/llm/text/chat.js';
export { prepareFromGguf } from '../../../js/llm/text/from-gguf.js';
export { prepareFromJson } from '../../../js/llm/text/from-json.js';
export { readTextFiles } from '../../../js/llm/text/source.js';
export { StopFilter } from '../../../js/llm/text/stop.js';
export { normalizeUnicode } from '../../../js/llm/text/unicode.js';
