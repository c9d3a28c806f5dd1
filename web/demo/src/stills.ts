// The user's own images, and a sample until there are some.
import type { Denoiser } from 'unspeckle';

import sampleAlbedo from '../sample/albedo.png';
import sampleColor from '../sample/color.png';
import sampleNormal from '../sample/normal.png';
import { element, messageOf, setText, showStatus, type Drawn, type View } from './page.js';
import { choose } from './settings.js';

const ROLES = ['color', 'albedo', 'normal'] as const;
type Role = (typeof ROLES)[number];
type Images = { color: ImageBitmap; name: string } & Partial<Record<Role, ImageBitmap>>;

function roleOf({ name }: File): Role {
  if (/albedo|(^|[^a-z])alb([^a-z]|$)/i.test(name)) return 'albedo';
  return /normal|(^|[^a-z])nrm([^a-z]|$)/i.test(name) ? 'normal' : 'color';
}

async function decode(file: Blob, name: string): Promise<ImageBitmap> {
  try {
    // A colour profile would bend the normals.
    return await createImageBitmap(file, { colorSpaceConversion: 'none', premultiplyAlpha: 'none' });
  } catch (cause) {
    const hint = /\.(exr|pfm)$/i.test(name) ? ' The unspeckle command reads EXR and PFM.' : '';
    throw new Error(`This browser cannot read ${name} as an image.${hint}`, { cause });
  }
}

async function loadSample(): Promise<Images> {
  const load = async (url: string) => decode(await (await fetch(url)).blob(), 'the sample');
  const [color, albedo, normal] = await Promise.all([load(sampleColor), load(sampleAlbedo), load(sampleNormal)]);
  return { color, albedo, normal, name: 'courtyard' };
}

function paint(id: string, image: ImageBitmap | undefined): void {
  const canvas = element(id, HTMLCanvasElement);
  Object.assign(canvas, { width: image?.width ?? 1, height: image?.height ?? 1 });
  if (image) canvas.getContext('2d')?.drawImage(image, 0, 0);
}

export class StillsView implements View {
  #images: Images | undefined;
  #drawnName = '';
  #hasChanged = false;
  readonly #save = element('save', HTMLButtonElement);

  constructor() {
    for (const role of ROLES) {
      const input = element(`${role}-file`, HTMLInputElement);
      input.addEventListener('change', () => {
        const files = [...(input.files ?? [])];
        input.value = '';
        void this.#open(files, files.length === 1 ? () => role : roleOf);
      });
    }
    for (const type of ['dragover', 'dragleave', 'drop'] as const) {
      addEventListener(type, (event) => {
        event.preventDefault();
        document.body.classList.toggle('dropping', type === 'dragover');
        if (type === 'drop') void this.#open([...(event.dataTransfer?.files ?? [])], roleOf);
      });
    }
    this.#save.addEventListener('click', () => {
      const href = element('still-denoised', HTMLCanvasElement).toDataURL();
      Object.assign(document.createElement('a'), { href, download: `${this.#drawnName}.clean.png` }).click();
    });
  }

  takeChange(): boolean {
    const hasChanged = this.#hasChanged;
    this.#hasChanged = false;
    return hasChanged;
  }

  async prepare(denoiser: Denoiser): Promise<void> {
    const { albedo, normal } = await this.#current();
    await denoiser.prepare({ kind: 'srgb', albedo: albedo !== undefined, normal: normal !== undefined });
  }

  async draw(denoiser: Denoiser, _settings: unknown, profile: boolean): Promise<Drawn> {
    const images = await this.#current();
    const { color, albedo, normal } = images;
    this.#save.disabled = true;
    for (const role of ROLES) paint(`${role}-thumbnail`, images[role]);
    paint('still-noisy', color);
    paint('still-denoised', color);
    const onProgress = ({ fraction }: { fraction: number }) => {
      showStatus(`Denoising… ${Math.round(100 * fraction)}%`);
    };
    const result = await denoiser.denoise({ color, albedo, normal, profile, onProgress });
    paint('still-denoised', result);
    result.close();
    this.#drawnName = images.name;
    this.#save.disabled = false;
    return { width: color.width, height: color.height, noisyLabel: 'Noisy' };
  }

  async #current(): Promise<Images> {
    const images = this.#images ?? (await loadSample());
    return (this.#images ??= images); // a drop may have come meanwhile
  }

  async #open(files: File[], roleFor: (file: File) => Role): Promise<void> {
    if (files.length === 0) return;
    try {
      this.#images = await this.#joinedWith(files, roleFor);
      this.#hasChanged = true;
      setText('file-error', '');
    } catch (error) {
      setText('file-error', messageOf(error));
    }
    choose('view', 'stills');
  }

  /** A new colour image starts afresh; guides alone join the one that is shown. */
  async #joinedWith(files: File[], roleFor: (file: File) => Role): Promise<Images> {
    const byRole = new Map<Role, File>();
    for (const file of files) {
      const rival = byRole.get(roleFor(file));
      if (rival) throw new Error(`Both ${rival.name} and ${file.name} look like the ${roleFor(file)} image.`);
      byRole.set(roleFor(file), file);
    }
    const color = byRole.get('color');
    const images: Images = color
      ? { color: await decode(color, color.name), name: color.name.replace(/\.[^.]*$/, '') }
      : { ...(await this.#current()) };
    for (const [role, file] of byRole) if (role !== 'color') images[role] = await decode(file, file.name);
    return images;
  }
}
