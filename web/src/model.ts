// A model on its way from a file to an engine.
import type { Handle } from './module.js';

export type ModelHandle = Handle<'Model'>;

/** For each step, the bytes of an array of usp::ChannelRange. */
export type Calibration = Uint8Array[];

/** A usp::Stage of a model, which is what time is charged to. */
export interface Stage {
  stage: number;
  name: string;
}

/** A file that the core has read and found good. Whoever has it destroys the handle. */
export interface Model {
  handle: ModelHandle;
  file: Uint8Array;
  /** Only if it is to run in int8. */
  calibration?: Calibration;
}
