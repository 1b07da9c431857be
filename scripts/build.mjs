// npm run build [-- --dev | --js]
import { parseArgs } from 'node:util';
import { build } from './lib/build.mjs';
import { main } from './lib/shell.mjs';

const { values } = parseArgs({ options: { dev: { type: 'boolean' }, js: { type: 'boolean' } } });
await main(() => build({ dev: values.dev, jsOnly: values.js }));
