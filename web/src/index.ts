export { DenoiseError, type Fault } from './errors.js';
export type * from './types.js';
