// The textures that a network's runs draw to, and the copies of array images. They stay for the next frame.
import { DenoiseError } from '../errors.js';
import type { GlImage, HostImage } from '../image.js';
import { type Pass, ROLES } from '../pass.js';
import { upload } from './arrays.js';
import { canDraw, Objects, type OwnSurface, type Surface, TEXELS } from './objects.js';
import type { TextureShape } from './planner.js';

export type GlPass = Pass<HostImage | GlImage>;

export class Workspace extends Objects {
  private readonly kept: ({ key: string; surface: OwnSurface } | undefined)[] = [];

  /** By usp::shader::TextureIndex. The context must be borrowed. */
  surfacesFor(pass: GlPass, shapes: TextureShape[]): (Surface | undefined)[] {
    const { gl } = this.session;
    const { width, height } = pass.output;
    const copies = ROLES.map((role) => {
      const image = pass[role];
      if (image?.memory !== 'array') return undefined;
      return role === 'output' ? { width, height, layers: 1, texel: TEXELS.indexOf('RGBA32UI') } : image;
    });
    const wanted = [...copies, ...shapes.map((shape) => (shape.width > 0 ? shape : undefined))];

    // The old go first, so that two plans never add up.
    const keys = wanted.map((shape) => JSON.stringify(shape && { ...shape, data: undefined }));
    for (const [index, old] of this.kept.entries()) {
      if (old?.key === keys[index]) continue;
      this.free(old?.surface);
      this.kept[index] = undefined;
    }
    return wanted.map((shape, index) => {
      const given = ROLES[index] && pass[ROLES[index]];
      if (!shape) return given && { kind: gl.TEXTURE_2D, texture: given.data };
      const { surface } = (this.kept[index] ??= {
        key: keys[index] as string,
        surface: 'texel' in shape ? this.drawable(shape) : this.image(shape),
      });
      if ('data' in shape) upload(gl, shape, surface.texture);
      return surface;
    });
  }

  override freeAll(): void {
    super.freeAll();
    this.kept.length = 0;
  }

  private drawable(shape: TextureShape): OwnSurface {
    const surface = this.layered(shape);
    if (canDraw(this.session.gl)) return surface;
    this.free(surface);
    throw new DenoiseError('unsupported', `WebGL2 cannot draw to ${shape.layers} ${TEXELS[shape.texel] ?? ''} targets`);
  }
}
