import { createDenoiser } from '../../dist/index.js';
import { scene } from './kit.js';

const denoiser = await createDenoiser({ engine: location.search.slice(1), quality: 'fast', threads: 1 });
const { data } = await denoiser.denoise(scene(9, 9));
denoiser.dispose();
postMessage({ data, engine: denoiser.info.engine });
