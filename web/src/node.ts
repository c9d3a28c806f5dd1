// The little of Node that the package uses, reached so that bundlers for the browser never see it.

export interface NodePort {
  on(event: string, listener: (value: never) => void): void;
  postMessage(message: unknown, transfer: Transferable[]): void;
}

export interface NodeWorker extends NodePort {
  ref(): void;
  unref(): void;
  terminate(): unknown;
}

interface Builtins {
  'node:fs/promises': { readFile(path: URL): Promise<Uint8Array> };
  'node:os': { availableParallelism(): number };
  'node:url': { pathToFileURL(path: string): URL };
  'node:worker_threads': {
    Worker: new (url: URL, options: { execArgv: string[] }) => NodeWorker;
    parentPort: NodePort;
  };
}

/** Undefined in a browser. */
export function builtin<Name extends keyof Builtins>(name: Name): Builtins[Name] | undefined {
  const host = globalThis as { process?: { getBuiltinModule?(name: Name): Builtins[Name] } };
  return host.process?.getBuiltinModule?.(name);
}
