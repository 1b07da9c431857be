// Cases in a page, beside `weftml/onnx`.
import { join } from 'node:path';
import { writeOnnxCases } from '../../scripts/lib/onnx-cases.mjs';
import { backend, root, useBrowser } from '../browser/harness.mjs';

/** Gives a function that runs `body({ ort, rt, cases, named, ...helpers }, argument)` in a page, with the cases of a set. */
export function useCases() {
  const browser = useBrowser({ routes: { '/scripts/*': join(root, 'scripts') } });
  const withCases = async (set, body, argument, options) => {
    await writeOnnxCases(set);
    const tools = `{
      ...tools,
      ...(await import('/tests/onnx/page.mjs')),
      ...(await import('/scripts/onnx/cases.mjs')),
      ort: await import('weftml/onnx'),
      provider: '${backend.runtime.backend ?? 'webgpu'}',
    }`;
    const call = `async (tools, argument) => {
      const all = ${tools};
      const cases = await all.readCases('/cache', '${set}');
      return (${body})({ ...all, cases, named: (name) => cases.find((it) => it.name === name) }, argument);
    }`;
    return browser.withRuntime(call, argument, options);
  };
  return Object.assign(withCases, { browser });
}
