// The textures that a network's runs draw to, and the copies of array images. They stay for the next frame.
import { DenoiseError } from '../errors.js';
import type { GlImage, HostImage } from '../image.js';
import { imagesOf, isOutput, type Run } from '../run.js';
import { upload } from './arrays.js';
import { canDraw, Objects, type OwnSurface, type Surface, TEXELS } from './objects.js';
import type { DrawPlan, TextureShape } from './planner.js';

export type GlRun = Run<HostImage | GlImage>;

export class Workspace extends Objects {
  private readonly kept = new Map<number, { key: string; surface: OwnSurface }>();

  /** By the textures' numbers. The context must be borrowed. */
  surfacesFor(run: GlRun, { firstTexture, textures }: DrawPlan): (Surface | undefined)[] {
    const { gl } = this.session;
    const surfaces: (Surface | undefined)[] = [];
    const wanted = new Map<number, TextureShape | HostImage>();
    for (const [index, image] of imagesOf(run).entries()) {
      if (image?.memory === 'gl-texture') surfaces[index] = { kind: gl.TEXTURE_2D, texture: image.data };
      if (image?.memory !== 'array') continue;
      const { width, height } = image;
      wanted.set(index, isOutput(index) ? { width, height, layers: 1, texel: TEXELS.indexOf('RGBA32UI') } : image);
    }
    for (const [index, shape] of textures.entries()) if (shape.width > 0) wanted.set(firstTexture + index, shape);

    // The old go first, so that two plans never add up. But what one operation leaves out, the next may need.
    const keyOf = (shape?: object) =>
      JSON.stringify(shape, ['width', 'height', 'layers', 'texel', 'format', 'channels']);
    for (const [index, old] of this.kept) {
      if (wanted.has(index) ? old.key === keyOf(wanted.get(index)) : run.kind === undefined) continue;
      this.free(old.surface);
      this.kept.delete(index);
    }
    for (const [index, shape] of wanted) {
      const surface = this.kept.get(index)?.surface ?? ('texel' in shape ? this.drawable(shape) : this.image(shape));
      this.kept.set(index, { key: keyOf(shape), surface });
      if ('data' in shape) upload(gl, shape, surface.texture);
      surfaces[index] = surface;
    }
    return surfaces;
  }

  override freeAll(): void {
    super.freeAll();
    this.kept.clear();
  }

  private drawable(shape: TextureShape): OwnSurface {
    const surface = this.layered(shape);
    if (canDraw(this.session.gl)) return surface;
    this.free(surface);
    throw new DenoiseError('unsupported', `WebGL2 cannot draw to ${shape.layers} ${TEXELS[shape.texel] ?? ''} targets`);
  }
}
