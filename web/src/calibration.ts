// Gets what int8 needs beside the weights. Nothing loads this for another precision.
import packaged from '../assets/calibration/urls.js';
import { compileModule, download } from './download.js';
import { DenoiseError } from './errors.js';
import type { Calibration } from './model.js';
import { instantiate } from './module.js';

/** Its functions are in native/calibration.cpp. */
interface Reader {
  calibratedFamily(file: Uint8Array): number;
  readCalibration(file: Uint8Array, weights: Uint8Array, model: string): Calibration;
}

/** Without a source, it takes the one that the package has for a model of this name. */
export async function loadCalibration(
  given: URL | Uint8Array | undefined,
  weights: Uint8Array,
  model: string,
  signal: AbortSignal,
): Promise<Calibration> {
  const source = given ?? packaged[model];
  if (!source) {
    const advice =
      "only Unspeckle's networks do, and OIDN's for HDR with albedo and normal; 'unspeckle calibrate' makes one";
    throw new DenoiseError('unsupported', `int8 needs a calibration, and '${model}' has none: ${advice}`);
  }
  return read(source, signal, (reader, file) => reader.readCalibration(file, weights, model));
}

export const calibratedFamily = (source: URL | Uint8Array, signal: AbortSignal): Promise<number> =>
  read(source, signal, (reader, file) => reader.calibratedFamily(file));

async function read<Result>(
  source: URL | Uint8Array,
  signal: AbortSignal,
  ask: (reader: Reader, file: Uint8Array) => Result,
): Promise<Result> {
  const [file, reader] = await Promise.all([
    source instanceof URL ? download(source, signal) : source,
    compileModule(new URL('../assets/calibration.wasm', import.meta.url)).then(instantiate<Reader>),
  ]);
  try {
    return ask(reader, file);
  } catch (cause) {
    const { code, message } = cause as DenoiseError;
    throw source instanceof URL ? new DenoiseError(code, `${source.href}: ${message}`, { cause }) : cause;
  }
}
