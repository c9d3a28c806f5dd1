import { defineConfig } from 'vite';

// Relative URLs, so that the built page can be hosted under any path.
export default defineConfig({ base: './', build: { target: 'es2022' } });
