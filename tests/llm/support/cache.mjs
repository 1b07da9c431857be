// The download cache as plain data: `{ path: bytes in base64 }`. Each function runs in the page.

export async function dumpStorage() {
  const files = {};
  const visit = async (folder, path) => {
    for await (const [name, entry] of folder) {
      if (entry.kind === 'directory') await visit(entry, `${path}${name}/`);
      else files[path + name] = new Uint8Array(await (await entry.getFile()).arrayBuffer()).toBase64();
    }
  };
  await visit(await navigator.storage.getDirectory(), '');
  return files;
}

export async function fillStorage(files) {
  for (const [path, base64] of Object.entries(files)) {
    let folder = await navigator.storage.getDirectory();
    const names = path.split('/');
    for (const name of names.slice(0, -1)) folder = await folder.getDirectoryHandle(name, { create: true });
    const stream = await (await folder.getFileHandle(names.at(-1), { create: true })).createWritable();
    await stream.write(Uint8Array.fromBase64(base64));
    await stream.close();
  }
}

/** The cache goes by URL, and a test server's port changes. This gives its `/stored/` folder a lasting address. */
export function serveLastingAddress() {
  const { fetch } = globalThis;
  globalThis.fetch = (url, options) => fetch(String(url).replace('https://models.test/', '/stored/'), options);
}
