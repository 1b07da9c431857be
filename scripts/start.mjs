// npm start: builds the package and serves the demo.
import { build } from './lib/build.mjs';
import { main, run } from './lib/shell.mjs';

await main(async () => {
  await build();
  await run(`vite www ${process.stdout.isTTY ? '--open ' : ''}${process.argv.slice(2).join(' ')}`);
});
