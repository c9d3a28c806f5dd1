export interface Pose {
  eye: [number, number, number];
  focus: [number, number, number];
  seconds: number;
}

const FOCUS: Pose['focus'] = [0.4, 1.25, -0.5];
const DISTANCE = 8.2;
const RADIANS_PER_PIXEL = 0.003;

function clamp(value: number, lowest: number, highest: number): number {
  return Math.min(Math.max(value, lowest), highest);
}

/** Sways around the courtyard and follows the pointer, never going through a wall or the floor. */
export class Camera {
  /** Since the last pose. */
  wasDragged = false;
  #yaw = -0.22;
  #pitch = 0.06;
  #seconds = 0;
  #posedAt = performance.now();

  constructor(surface: HTMLElement) {
    surface.addEventListener('pointerdown', (event) => {
      surface.setPointerCapture(event.pointerId);
    });
    surface.addEventListener('pointermove', (event) => {
      if (!surface.hasPointerCapture(event.pointerId)) return;
      this.#yaw = clamp(this.#yaw - RADIANS_PER_PIXEL * event.movementX, -0.9, 0.35);
      this.#pitch = clamp(this.#pitch + RADIANS_PER_PIXEL * event.movementY, -0.1, 0.6);
      this.wasDragged = true;
    });
  }

  nextPose(isMoving: boolean): Pose {
    const now = performance.now();
    // A pause or a slow frame causes no jump.
    if (isMoving) this.#seconds += Math.min((now - this.#posedAt) / 1000, 0.1);
    this.#posedAt = now;
    this.wasDragged = false;

    const yaw = this.#yaw + 0.2 * Math.sin(0.25 * this.#seconds);
    const reach = DISTANCE * Math.cos(this.#pitch);
    const [x, y, z] = FOCUS;
    return {
      eye: [x + reach * Math.sin(yaw), y + DISTANCE * Math.sin(this.#pitch), z + reach * Math.cos(yaw)],
      focus: FOCUS,
      seconds: this.#seconds,
    };
  }
}
