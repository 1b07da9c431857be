import { defineConfig } from 'vite';

export default defineConfig({ base: './', build: { outDir: '../target/www', emptyOutDir: true } });
