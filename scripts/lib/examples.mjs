// Serves the examples, which are written in TypeScript, to a page that has the package.
import { join } from 'node:path';
import { build } from 'rolldown';
import { root } from './shell.mjs';

/** @param {unknown} _ @param {import('node:http').ServerResponse} response @param {string} name */
export async function sendExample(_, response, name) {
  const { output } = await build({ input: join(root, 'examples', name), external: /^weftml/, write: false });
  response.writeHead(200, { 'Content-Type': 'text/javascript' }).end(output[0].code);
}
