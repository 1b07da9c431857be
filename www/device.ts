// The device view: the adapter's facts, a self-check and a quick benchmark, as a report to copy.
import type { Runtime } from 'weftml';
import { describeBackend } from './backend.js';
import { byId, listFacts } from './dom.js';
import { formatBytes } from './format.js';
import { selfCheck } from './self-check.js';
import { Task } from './task.js';

type Fact = [name: string, value: string];

function factsOf(rt: Runtime): Fact[] {
  const { backend, adapter, features, limits } = rt.info;
  const ofGpu = (): Fact[] => [
    ['Adapter', Object.values(adapter).filter(Boolean).join(', ') || 'not told'],
    ['Largest binding', formatBytes(limits.maxStorageBufferBindingSize)],
    ['Storage buffers a kernel', String(limits.maxStorageBuffersPerShaderStage)],
    ['Workgroup memory', formatBytes(limits.maxComputeWorkgroupStorageSize)],
  ];
  return [
    ['Back end', describeBackend(rt)],
    ['Features in use', features.join(', ') || 'none'],
    ['Largest buffer', formatBytes(limits.maxBufferSize)],
    ...(backend === 'webgpu' ? ofGpu() : []),
    ['Browser', navigator.userAgent],
  ];
}

export function start(rt: Runtime): void {
  const [button, status] = [byId<HTMLButtonElement>('check'), byId('device-status')];
  let findings: Fact[] = [];
  listFacts('facts', factsOf(rt));
  button.addEventListener('click', async () => {
    findings = [];
    button.disabled = true;
    status.textContent = 'Running…';
    for await (const finding of selfCheck(rt)) {
      findings.push(finding);
      listFacts('findings', findings);
    }
    status.textContent = 'Done.';
    button.disabled = false;
  });
  byId('copy').addEventListener('click', () =>
    new Task('device').run(async () => {
      await navigator.clipboard.writeText([...factsOf(rt), ...findings].map((fact) => fact.join(': ')).join('\n'));
      status.textContent = 'Copied.';
    }),
  );
}
