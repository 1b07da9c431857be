// Node, Deno and Bun. Their modules are asked for at run time, so that a bundler for the browser never sees them.

/** `undefined` in a browser. A window of Electron has a `process` too, but is a page. */
export const node: NodeJS.Process | undefined =
  globalThis.process?.versions?.node && !('type' in process && process.type === 'renderer') ? process : undefined;

/** A module of theirs. Call it only where `node` is set. */
export const builtin: NodeJS.Process['getBuiltinModule'] = (name: string) => process.getBuiltinModule(name) as never;
