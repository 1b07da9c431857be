// The device view: the adapter's facts, a self-check and a quick benchmark, as a report to copy.
import type { Runtime } from 'weftml';
import { byId, element, formatBytes, reportTo } from './dom.js';
import { selfCheck } from './self-check.js';

type Fact = [name: string, value: string];

function factsOf({ info: { adapter, features, limits } }: Runtime): Fact[] {
  return [
    ['Adapter', Object.values(adapter).filter(Boolean).join(', ') || 'not told'],
    ['Features in use', features.join(', ') || 'none'],
    ['Largest buffer', formatBytes(limits.maxBufferSize)],
    ['Largest binding', formatBytes(limits.maxStorageBufferBindingSize)],
    ['Storage buffers a kernel', String(limits.maxStorageBuffersPerShaderStage)],
    ['Workgroup memory', formatBytes(limits.maxComputeWorkgroupStorageSize)],
    ['Browser', navigator.userAgent],
  ];
}

function list(id: string, facts: Fact[]): void {
  byId(id).replaceChildren(...facts.flatMap(([name, value]) => [element('dt', '', name), element('dd', '', value)]));
}

export function start(rt: Runtime): void {
  const [button, status] = [byId<HTMLButtonElement>('check'), byId('device-status')];
  let findings: Fact[] = [];
  list('facts', factsOf(rt));
  button.addEventListener('click', async () => {
    findings = [];
    button.disabled = true;
    status.textContent = 'Running…';
    for await (const finding of selfCheck(rt)) {
      findings.push(finding);
      list('findings', findings);
    }
    status.textContent = 'Done.';
    button.disabled = false;
  });
  byId('copy').addEventListener('click', () =>
    reportTo('device-error', async () => {
      await navigator.clipboard.writeText([...factsOf(rt), ...findings].map((fact) => fact.join(': ')).join('\n'));
      status.textContent = 'Copied.';
    }),
  );
}
