// What an app asks of a real model, in a page or in Node.
import { loadModel } from 'weftml/llm';
import { createFetch } from 'weftml/openai';

export const CITY = {
  type: 'object',
  properties: { city: { type: 'string', maxLength: 20 } },
  required: ['city'],
  additionalProperties: false,
};

export async function ask(OpenAI, source, options) {
  const model = await loadModel(source, { cache: false, contextLength: 256, ...options });
  const client = new OpenAI({ fetch: createFetch(model), apiKey: 'none', dangerouslyAllowBrowser: true });
  const answer = async (content, more) => {
    const request = { model: 'any', messages: [{ role: 'user', content }], temperature: 0, max_tokens: 40, ...more };
    return (await client.chat.completions.create(request)).choices[0];
  };
  const filled = await answer('What is the capital of France?', {
    response_format: { type: 'json_schema', json_schema: { name: 'city', schema: CITY } },
  });
  const called = await answer('What is the weather in Oslo?', {
    tools: [{ type: 'function', function: { name: 'get_weather', parameters: CITY } }],
    tool_choice: 'required',
  });
  model.dispose();
  return { filled, called };
}
