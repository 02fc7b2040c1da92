/** The curve that closes a ring in the graph. */

/** `x` is its middle, and `y` its top. */
export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

type Point = [number, number];
type Curve = [Point, Point, Point, Point];

const SAG = 36;
const SAMPLES = 40;
const CLEARANCE = 3;
/** A longer one could not be followed by eye, and its samples could step over a box. */
const LONGEST = 400;

/** From under the tag, to the underside of a hub that is higher, or else to its side. */
function curveOf(tag: Box, hub: Box): Curve {
  const side = tag.x < hub.x ? -1 : 1;
  const start: Point = [tag.x, tag.y + tag.height];
  if (hub.y < tag.y) {
    const [x, low] = [hub.x + (side * hub.width * 3) / 8, start[1] + SAG];
    return [start, [tag.x, low], [x, low], [x, hub.y + hub.height]];
  }
  const end: Point = [hub.x + (side * hub.width) / 2, hub.y + hub.height / 2];
  return [start, [tag.x, end[1]], [tag.x, end[1]], end];
}

function pointAt([a, b, c, d]: Curve, t: number): Point {
  const u = 1 - t;
  const along = (i: 0 | 1): number =>
    u ** 3 * a[i] + 3 * u * u * t * b[i] + 3 * u * t * t * c[i] + t ** 3 * d[i];
  return [along(0), along(1)];
}

function touches(box: Box, [x, y]: Point): boolean {
  const isLevel = y > box.y - CLEARANCE && y < box.y + box.height + CLEARANCE;
  return isLevel && Math.abs(x - box.x) < box.width / 2 + CLEARANCE;
}

/** As an SVG path. Nothing, if it is too long or would touch one of the `others`. */
export function clearCurve(tag: Box, hub: Box, others: Box[]): string | undefined {
  if (Math.hypot(tag.x - hub.x, tag.y - hub.y) > LONGEST) return undefined;
  const curve = curveOf(tag, hub);
  const points = Array.from({ length: SAMPLES }, (_, i) => pointAt(curve, i / SAMPLES));
  if (others.some((box) => points.some((point) => touches(box, point)))) return undefined;
  const [start, ...rest] = curve;
  return `M${start.join(" ")}C${rest.flat().join(" ")}`;
}
