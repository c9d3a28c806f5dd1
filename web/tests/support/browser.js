// Headless Chromium, and a server of files on the loopback interface. The server sends no headers for isolation.
import { execFileSync } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';

export const WEB = fileURLToPath(new URL('../..', import.meta.url));

const TYPES = { '.html': 'text/html', '.css': 'text/css', '.js': 'text/javascript', '.wasm': 'application/wasm' };

/** `requests` lists the paths that were asked for. '/' is an empty page. */
export async function serve(root = WEB) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, 'http://localhost');
    requests.push(pathname);
    const body = pathname === '/' ? '<!doctype html>' : await readFile(join(root, pathname)).catch(() => undefined);
    response.writeHead(body ? 200 : 404, {
      'Content-Type': TYPES[extname(pathname) || '.html'] ?? 'application/octet-stream',
    });
    response.end(body);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}/`, requests, close };
}

// Without these, headless Chromium computes with WebGPU but leaves its canvases blank.
const CANVAS_FLAGS = ['--enable-features=Vulkan', '--use-vulkan=swiftshader', '--use-angle=swiftshader'];

/** The program in $CHROMIUM, or `chromium` on the PATH. Its WebGPU is SwiftShader where there is no GPU. */
export function launch({ webgpu = true, canvases = false, flags = [] } = {}) {
  const executablePath = process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  const args = ['--disable-quic', ...(webgpu ? ['--enable-unsafe-webgpu'] : []), ...(canvases ? CANVAS_FLAGS : [])];
  return chromium.launch({ executablePath, args: [...args, ...flags] });
}
