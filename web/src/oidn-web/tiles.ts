// oidn-web's square tiles. WGSL computes in bands, so tiles are only what progress is reported in, and the
// tile options say how much work a slice may be.
import type { Pacing } from '../run.js';

export interface DynamicTileOptions {
  /** Default: 256. */
  minTileSize?: number;
  /** Default: 384. */
  initialTileSize?: number;
  /** Default: 16. */
  targetTileTimeMs?: number;
  /** Default: 128. */
  adjustmentStep?: number;
}

export type DynamicTileSetting = boolean | DynamicTileOptions;

export interface Size {
  width: number;
  height: number;
}

export interface Tile extends Size {
  x: number;
  y: number;
}

export interface UNetExecutionStats extends Size {
  tileWidth: number;
  tileHeight: number;
  tileCount: number;
  durationMs: number;
  tileTimeMs: { min: number; median: number; mean: number; max: number };
}

const GRID = 16;
const roundUp = (value: number) => Math.max(Math.ceil(value / GRID), 1) * GRID;
const clamp = (value: number, lowest: number, highest: number) => Math.min(Math.max(value, lowest), highest);

/** The tile side, which follows the time that tiles take. */
export class TileSizer {
  readonly #step: number;
  readonly state: {
    enabled: boolean;
    currentTileSize: number;
    minTileSize: number;
    maxTileSize: number;
    targetTileTimeMs: number;
  };

  constructor(cap = 512, setting: DynamicTileSetting = true) {
    const options = typeof setting === 'object' ? setting : {};
    const { minTileSize = 256, initialTileSize = 384, targetTileTimeMs = 16, adjustmentStep = 128 } = options;
    const largest = Math.max(Math.floor(cap / GRID), 1) * GRID;
    const smallest = Math.min(roundUp(minTileSize), largest);
    this.#step = roundUp(adjustmentStep);
    this.state = {
      enabled: setting !== false,
      currentTileSize: setting === false ? largest : clamp(roundUp(initialTileSize), smallest, largest),
      minTileSize: smallest,
      maxTileSize: largest,
      targetTileTimeMs: Math.max(targetTileTimeMs, 1),
    };
  }

  /** A fixed slice has a tile's pixels. A dynamic one has from the smallest tile's up to a row of the largest. */
  pacing(width: number): Pacing {
    const { enabled, currentTileSize, minTileSize, maxTileSize, targetTileTimeMs } = this.state;
    const rowsOf = (side: number) => Math.ceil(side ** 2 / width);
    return {
      budgetMs: targetTileTimeMs,
      fewestRows: rowsOf(enabled ? minTileSize : maxTileSize),
      mostRows: Math.max(rowsOf(maxTileSize), enabled ? maxTileSize : 0),
      tile: currentTileSize,
    };
  }

  adapt({ tileCount, tileTimeMs }: UNetExecutionStats): void {
    const { enabled, currentTileSize, minTileSize, maxTileSize, targetTileTimeMs } = this.state;
    if (!enabled || tileCount < 2) return;
    const load = tileTimeMs.median / targetTileTimeMs;
    const change = load > 1.25 ? -this.#step : load < 0.65 ? this.#step : 0;
    this.state.currentTileSize = clamp(currentTileSize + change, minTileSize, maxTileSize);
  }
}

/** The tiles of one run, handed out row by row as the bands complete them. */
export class TileGrid {
  readonly side: number;
  readonly count: number;
  readonly #size: Size;
  readonly #columns: number;
  readonly #times: number[] = [];
  readonly #startedAt = performance.now();
  #completedAt = this.#startedAt;

  constructor({ width, height }: Size, largestSide: number) {
    this.#size = { width, height };
    this.side = Math.min(roundUp(Math.max(width, height)), largestSide);
    this.#columns = Math.ceil(width / this.side);
    this.count = this.#columns * Math.ceil(height / this.side);
  }

  /** The tiles that these finished rows add. They share the time since the ones before. */
  complete(rows: number): { tile: Tile; index: number }[] {
    const first = this.#times.length;
    const end = rows < this.#size.height ? this.#columns * Math.floor(rows / this.side) : this.count;
    const now = performance.now();
    const tiles = [];
    for (let index = first; index < end; index++) {
      const [x, y] = [(index % this.#columns) * this.side, Math.floor(index / this.#columns) * this.side];
      tiles.push({ tile: { x, y, width: this.side, height: this.side }, index });
      this.#times.push((now - this.#completedAt) / (end - first));
    }
    if (end > first) this.#completedAt = now;
    return tiles;
  }

  /** Once all are complete. */
  stats(): UNetExecutionStats {
    const sorted = this.#times.toSorted((a, b) => a - b);
    const at = (index: number) => sorted.at(index) ?? 0;
    return {
      ...this.#size,
      tileWidth: this.side,
      tileHeight: this.side,
      tileCount: this.count,
      durationMs: performance.now() - this.#startedAt,
      tileTimeMs: {
        min: at(0),
        median: (at((this.count - 1) >> 1) + at(this.count >> 1)) / 2,
        mean: (this.#completedAt - this.#startedAt) / this.count,
        max: at(-1),
      },
    };
  }
}
