// A request, as the core's engine takes it.
import type { NativeFrame } from './core.js';
import { choice, refuse } from './errors.js';
import { type AnyImage, isSame, memoryOf, startOf } from './image.js';
import { type Rect, toNativeImages } from './run.js';
import type * as api from './types.js';

export interface Pair {
  input: AnyImage;
  output: AnyImage;
}

export interface Images extends Pair {
  albedo?: AnyImage;
  normal?: AnyImage;
  passes: (Pair & Pick<api.Pass, 'isAlpha' | 'sum' | 'ownWeights'>)[];
}

export interface Frame {
  native: NativeFrame;
  /** By usp::ImageId. */
  images: (AnyImage | undefined)[];
  /** Whether the colour's run is to copy alpha on its way, which then takes no operations. */
  copiesAlpha: boolean;
}

const hasAlpha = ({ input, output }: Pair) => input.channels === 4 && output.channels === 4;
const alphaOf = ({ input, output }: Pair): Pair => ({
  input: { ...input, part: [3, 4] },
  output: { ...output, part: [3, 4] },
});

/** With `hasSecond`, two networks may run. */
export function frameOf(
  request: api.DenoiseRequest,
  given: Images,
  { kind, prefilter, hasSecond }: { kind: number; prefilter: boolean; hasSecond: boolean },
): Frame {
  const { exposure, alpha = 'keep', strength = 1, wrap = 'none', fireflies = false } = request;
  choice('alpha', alpha, ['keep', 'denoise']);
  choice('wrap', wrap, ['none', 'x', 'y', 'xy']);
  if (!(strength >= 0 && strength <= 1)) refuse(`strength is ${strength}; it must be 0 to 1`);
  if (alpha === 'denoise' && !hasAlpha(given)) refuse('to denoise alpha, the color and output images need 4 channels');
  for (const { sum = 0 } of given.passes)
    if (sum !== sum >>> 0) refuse(`a pass has the sum ${sum}; it must be a whole number from 0 to 2^32 - 1`);

  const hasEffects = alpha !== 'keep' || strength < 1 || wrap !== 'none' || fireflies;
  const isStraight = given.passes.length === 0 && !hasEffects && !hasSecond;
  const kept = [...given.passes, ...(alpha === 'keep' && !isStraight ? [given] : [])].filter(
    (pair) => hasAlpha(pair) && !isSame(pair.input, pair.output),
  );
  const passes = [
    ...given.passes,
    ...(alpha === 'denoise' ? [{ ...alphaOf(given), isAlpha: true }] : []),
    ...kept.map((pair) => ({ ...alphaOf(pair), isKept: true })),
  ];
  const images = [
    ...[given, ...passes].flatMap(({ input, output }) => [input, output]),
    given.albedo,
    given.normal,
    alpha === 'denoise' ? alphaOf(given).input : undefined,
  ];
  // The core reads none of them here. It only has to tell which share their bytes.
  const asBuffers = images.map((image) =>
    image && image.memory !== 'texture'
      ? { ...image, memory: 'buffer' as const, data: memoryOf(image), offset: startOf(image) }
      : image,
  );
  const native = {
    kind,
    images: toNativeImages(asBuffers),
    passes,
    exposure,
    region: request.region && rectOf(request.region),
    prefilter,
    fireflies,
    wrapsX: wrap.includes('x'),
    wrapsY: wrap.includes('y'),
    noiseKept: 1 - Math.fround(strength),
  };
  return { native, images, copiesAlpha: isStraight && hasAlpha(given) };
}

function rectOf({ x, y, width, height }: api.Region): Rect {
  if (![x, y, width, height].every((value) => Number.isInteger(value) && value >= 0))
    refuse('the region needs x, y, width and height, as whole numbers from 0');
  return [x, x + width, y, y + height];
}
