// Helpers for test code that runs in the page, or in another host.
export * from 'weftml';
export * from 'weftml/llm';

/** Runs an answer to its end. */
export async function collect(chunks) {
  const answer = { text: '', tokens: [] };
  for await (const { text, tokens, reasoning, logprobs, ...last } of chunks) {
    if (reasoning !== undefined) answer.reasoning = (answer.reasoning ?? '') + reasoning;
    if (logprobs) answer.logprobs = [...(answer.logprobs ?? []), ...logprobs];
    answer.text += text;
    answer.tokens.push(...tokens);
    Object.assign(answer, last);
  }
  return answer;
}

/** `code: message` of a WeftError, the text of any other reason, or `ok`. */
export async function outcome(promise) {
  try {
    await promise;
    return 'ok';
  } catch (error) {
    return error?.name === 'WeftError' ? `${error.code}: ${error.message}` : `thrown ${error}`;
  }
}

export async function fetchFile(url, name = url.split('/').pop()) {
  return new File([await (await fetch(url)).blob()], name);
}

/** Counts the calls of a method from now on. */
export function countCalls(prototype, method) {
  const [original, counter] = [prototype[method], { count: 0 }];
  prototype[method] = function (...args) {
    counter.count++;
    return original.apply(this, args);
  };
  return counter;
}
