// Fragment shaders on a WebGL2 context: the caller's, or one of the engine's own.
import type { Core } from '../core.js';
import { DenoiseError } from '../errors.js';
import { Ledger } from '../ledger.js';
import { type Engine, type EngineSettings, scratchLayout } from '../run.js';
import { destroyContext, type Gl, isEmulated, newContext, rendererOf } from './context.js';
import { GlNetwork } from './network.js';
import { canDraw, Objects, TEXELS } from './objects.js';
import { type ContextLimits, loadPlanner } from './planner.js';
import { Session } from './session.js';
import { texturesOf } from './textures.js';

/** An `owned` context is destroyed with the engine, and replaced if it is lost. */
export async function webGlEngine(core: Core, first: Gl, owned: boolean, settings: EngineSettings): Promise<Engine> {
  let gl = first;
  const dispose = () => {
    if (owned) destroyContext(gl);
  };
  const session = () => {
    if (owned && gl.isContextLost()) gl = newContext();
    return Session.of(gl);
  };
  try {
    const planner = await loadPlanner();
    const half = usesHalves(Session.of(gl), settings.precision);
    limitsOf(Session.of(gl), half);
    return {
      info: {
        engine: 'webgl2',
        precision: half ? 'fp16' : 'fp32',
        subgroupMatrices: false,
        description: rendererOf(gl),
      },
      textures: owned ? undefined : texturesOf(gl),
      lacksPyramid: !session().drawsFloats,
      load: ({ file, handle }) => {
        const living = session();
        const drafter = planner.load(file, limitsOf(living, half), half);
        return new GlNetwork(core, planner, living, drafter, settings, core.stagesOf(handle));
      },
      operator: () => new GlNetwork(core, planner, session(), planner.loadOperator(), settings),
      scratch: (size) => {
        const objects = new Objects(session(), settings.ledger);
        if (!objects.session.drawsFloats)
          throw new DenoiseError('unsupported', 'this request needs a WebGL2 context that can draw to floats');
        const layout = scratchLayout(size);
        const { texture } = objects.session.borrow(() => objects.image({ ...layout, channels: 4 }));
        const image = { ...layout, memory: 'gl-texture', data: texture } as const;
        return { image, free: objects.freeAll.bind(objects) };
      },
      dispose,
    };
  } catch (error) {
    dispose();
    throw error;
  }
}

function usesHalves({ gl, drawsFloats }: Session, precision: EngineSettings['precision']): boolean {
  // Software only emulates half precision.
  if (precision === 'auto') return !drawsFloats || !isEmulated(gl);
  if (precision === 'fp16' || (precision === 'fp32' && drawsFloats)) return precision === 'fp16';
  throw new DenoiseError('unsupported', `this WebGL2 context cannot compute in ${precision}`);
}

// A GPU that draws in tiles limits the bytes of a pixel's targets, which shows only when they are attached.
function limitsOf(session: Session, half: boolean): ContextLimits {
  const trials = new Objects(session, new Ledger());
  return session.borrow((gl) => {
    const texel = TEXELS.indexOf(half ? 'RGBA16F' : 'RGBA32F');
    const renderTargets = [8, 4].find(
      (layers) =>
        layers <= gl.getParameter(gl.MAX_DRAW_BUFFERS) &&
        trials.layered({ width: 1, height: 1, layers, texel }).framebuffer &&
        canDraw(gl),
    );
    trials.freeAll();
    if (!renderTargets)
      throw new DenoiseError('unsupported', `this WebGL2 context cannot draw to four ${TEXELS[texel] ?? ''} targets`);
    return {
      renderTargets,
      largestTexture: gl.getParameter(gl.MAX_TEXTURE_SIZE) as number,
      largestUniformBlock: gl.getParameter(gl.MAX_UNIFORM_BLOCK_SIZE) as number,
    };
  });
}
