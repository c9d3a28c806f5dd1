import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const lavapipe = fileURLToPath(new URL('../build/web/lavapipe.json', import.meta.url));

export default defineConfig({
  test: {
    include: ['tests/**/*.test.js'],
    env: { VK_ICD_FILENAMES: process.env.VK_ICD_FILENAMES ?? lavapipe },
    // The built package runs as Node itself loads it.
    server: { deps: { external: [/\/web\/dist\//] } },
    maxWorkers: availableParallelism(),
    // Software GPUs compile slowly.
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
