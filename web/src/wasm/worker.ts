// A worker's entry point, in a browser and in Node.
import { DenoiseError, messageOf } from '../errors.js';
import { instantiate } from '../module.js';
import { builtin } from '../node.js';
import type { Answer, Kernels, Question } from './protocol.js';

const parent = builtin('node:worker_threads')?.parentPort;
let kernels: Promise<Kernels>;

function send(answer: Answer, transfer: Transferable[]): void {
  if (parent) parent.postMessage(answer, transfer);
  else postMessage(answer, { transfer });
}

async function answer(question: Question): Promise<void> {
  if (!('name' in question)) {
    kernels = instantiate<Kernels>(question);
    return;
  }
  try {
    const functions = (await kernels) as Record<keyof Kernels, (...parameters: unknown[]) => unknown>;
    const result = functions[question.name](...question.parameters);
    send({ result }, result instanceof Uint8Array ? [result.buffer as ArrayBuffer] : []);
  } catch (error) {
    send({ code: error instanceof DenoiseError ? error.code : 'device', message: messageOf(error) }, []);
  }
}

if (parent) parent.on('message', (question: Question) => void answer(question));
else addEventListener('message', ({ data }: MessageEvent<Question>) => void answer(data));
