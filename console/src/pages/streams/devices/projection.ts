/** From degrees to pixels, with north up and the same scale across as down, at the middle. */

export interface Place {
  lat: number;
  lon: number;
}

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

/** A line of the graticule, at so many pixels. */
export interface Gridline {
  at: number;
  label: string;
}

export interface Projection {
  project: (place: Place) => Point;
  meridians: Gridline[];
  parallels: Gridline[];
  scale: { pixels: number; metres: number };
}

const METRES_PER_DEGREE = 111_195;
/** So that a lone device, or one that stands still, has some ground about it. */
const LEAST_DEGREES = 0.003;
const FILL = 0.78;
const GRID_PIXELS = 210;
const SCALE_PIXELS = 140;
const LETTER_PIXELS = 6.5;
const LABEL_HEIGHT = 14;
export const LABEL_OFFSET = 9;

export function isOnEarth({ lat, lon }: Place): boolean {
  return Math.abs(lat) <= 90 && Math.abs(lon) <= 360;
}

/** The largest of 1, 2 and 5 times a power of ten that is no larger. */
function roundDown(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([5, 2].find((each) => each * power <= value) ?? 1);
}

function wrap(degrees: number): number {
  return degrees - 360 * Math.round(degrees / 360);
}

function range(values: number[]): { middle: number; length: number } {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return { middle: (low + high) / 2, length: high - low };
}

/** Going east from 180° or from 0°, whichever keeps them closer together. */
function longitudes(places: Place[]): ReturnType<typeof range> {
  const plain = range(places.map(({ lon }) => wrap(lon)));
  const across = range(places.map(({ lon }) => wrap(lon - 180) + 180));
  return across.length < plain.length - 1 ? across : plain;
}

/** `perDegree` is negative where pixels run against degrees. `sides` is "NS" or "EW". */
function gridlines(middle: number, perDegree: number, pixels: number, sides: string): Gridline[] {
  const step = roundDown(GRID_PIXELS / Math.abs(perDegree));
  const reach = Math.min(pixels / 2 / Math.abs(perDegree), 180);
  const digits = Math.max(0, -Math.floor(Math.log10(step)));
  const lines = [];
  for (let i = Math.ceil((middle - reach) / step); i * step <= middle + reach; i++) {
    const degrees = wrap(i * step);
    const side = degrees === 0 ? "" : sides.charAt(degrees > 0 ? 0 : 1);
    const label = `${Math.abs(degrees).toFixed(digits)}°${side}`;
    if (sides === "EW" || Math.abs(i * step) <= 90)
      lines.push({ at: pixels / 2 + (i * step - middle) * perDegree, label });
  }
  return lines;
}

/** There must be a place. */
export function fit(places: Place[], { width, height }: Size): Projection {
  const [lats, lons] = [range(places.map(({ lat }) => lat)), longitudes(places)];
  const squeeze = Math.max(Math.cos((lats.middle * Math.PI) / 180), 0.01);
  const down =
    FILL *
    Math.min(
      height / Math.max(lats.length, LEAST_DEGREES),
      width / Math.max(lons.length * squeeze, LEAST_DEGREES),
    );
  const metres = roundDown((SCALE_PIXELS / down) * METRES_PER_DEGREE);
  return {
    project: ({ lat, lon }) => ({
      x: width / 2 + wrap(lon - lons.middle) * squeeze * down,
      y: height / 2 - (lat - lats.middle) * down,
    }),
    meridians: gridlines(lons.middle, squeeze * down, width, "EW"),
    parallels: gridlines(lats.middle, -down, height, "NS"),
    scale: { metres, pixels: (metres / METRES_PER_DEGREE) * down },
  };
}

/** On which side of each point its label goes, if there is room on either. */
export function placeLabels(
  points: (Point & { label: string })[],
  width: number,
): ("start" | "end" | undefined)[] {
  const taken = points.map(({ x, y }) => ({ left: x - 5, right: x + 5, y }));
  return points.map(({ x, y, label }) => {
    const length = label.length * LETTER_PIXELS;
    const boxes = [
      { anchor: "start", left: x + LABEL_OFFSET, right: x + LABEL_OFFSET + length, y },
      { anchor: "end", left: x - LABEL_OFFSET - length, right: x - LABEL_OFFSET, y },
    ] as const;
    const free = boxes.find(
      ({ left, right }) =>
        left >= 0 &&
        right <= width &&
        !taken.some(
          (box) => box.left < right && left < box.right && Math.abs(box.y - y) < LABEL_HEIGHT,
        ),
    );
    if (free) taken.push(free);
    return free?.anchor;
  });
}
