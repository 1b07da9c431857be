import { defineConfig } from 'vite';

/** Cross-origin isolation gives the CPU its threads. */
const headers = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

export default defineConfig({ base: './', server: { headers }, build: { outDir: '../target/www', emptyOutDir: true } });
