/** Where everything in the topology's graph goes. Nothing is scaled, so it can be read on a phone:
 * what does not fit side by side goes on a further row. */
import { type Box, clearCurve } from "./curve";
import type { Edge, Hub } from "./model";
import type { Branch, Limb } from "./tree";

export interface Wire {
  box: Box;
  path: string;
}

export interface LinkPlace extends Wire {
  edge: Edge;
  /** The way to it that it shares with the links beside it. */
  feeder: string;
}

export type Place = LinkPlace | { hub: Hub; box: Box; isRepeat?: boolean };

export interface Layout {
  width: number;
  height: number;
  /** In the order of reading: each link, then what lies behind it. */
  places: Place[];
  publishers: Wire[];
  subscribers: Wire[];
}

const HUB = { width: 128, height: 46 };
const TAG = { width: 112, height: 22 };
const CLIENT = { width: 190, height: 28 };
const MARGIN = 4;
const SLOT = HUB.width + 14;
/** For the line that leads down to further rows. */
const INDENT = 12;
/** From a hub to the line across its links, and from that line to their tags and their hubs. */
const STEM = 16;
const TO_TAG = 12;
const TO_HUB = TO_TAG + TAG.height + 16;
const CLIENT_PITCH = CLIENT.height + 8;
export const HEADING_HEIGHT = 24;
const GUTTER = 44;
const REACH = 90;

/** The room that some branches take under their hub. */
interface Block {
  width: number;
  height: number;
  rows: Cell[][];
}

interface Cell {
  branch: Branch;
  width: number;
  height: number;
  below: Block;
}

const widthOf = (row: Cell[]): number => row.reduce((sum, cell) => sum + cell.width, 0);
const heightOf = (row: Cell[]): number => STEM + Math.max(...row.map((cell) => cell.height));

function cellOf(branch: Branch, room: number): Cell {
  const below = blockOf(branch.limb?.branches ?? [], room);
  return { branch, below, width: below.width, height: TO_HUB + HUB.height + below.height };
}

function blockOf(branches: Branch[], room: number): Block {
  const inner = branches.length > 1 ? room - INDENT : room;
  const rows: Cell[][] = [];
  for (const cell of branches.map((branch) => cellOf(branch, inner))) {
    const row = rows.at(-1);
    if (row && widthOf(row) + cell.width <= inner) row.push(cell);
    else rows.push([cell]);
  }
  const width = Math.max(SLOT, ...rows.map(widthOf)) + (rows.length > 1 ? INDENT : 0);
  return { rows, width, height: rows.reduce((sum, row) => sum + heightOf(row), 0) };
}

/** Its rows start at `top`, which may be well below the hub. */
function placeBlock(block: Block, parent: Box, top: number): Place[] {
  const left = parent.x - block.width / 2;
  const places: Place[] = [];
  const stem = `M${parent.x} ${parent.y + parent.height}V${top + STEM}`;
  let y = top + STEM;
  for (const row of block.rows) {
    const trunk = y === top + STEM ? stem : `${stem}H${left + INDENT / 2}V${y}`;
    let edge = block.rows.length > 1 ? left + INDENT : left;
    for (const { branch, width, below } of row) {
      const x = edge + width / 2;
      const path = `M${x} ${y}V${y + (branch.limb ? TO_HUB : TO_TAG)}`;
      const feeder = `${trunk}H${x}`;
      places.push({ edge: branch.edge, box: { ...TAG, x, y: y + TO_TAG }, path, feeder });
      const box = { ...HUB, x, y: y + TO_HUB };
      if (branch.limb)
        places.push({ hub: branch.limb.hub, box }, ...placeBlock(below, box, box.y + box.height));
      edge += width;
    }
    y += heightOf(row);
  }
  return places;
}

/** A ring is closed by a curve. But one that passed behind a box would seem to end there, so such
 * a link leads to a second box for its far hub. */
function closeRings(root: Limb, places: Place[]): Place[] {
  const hubs = new Map(places.flatMap((each) => ("hub" in each ? [[each.hub.id, each]] : [])));
  const ends = new Map(crossLinksOf(root).map(({ edge, far }) => [edge, hubs.get(far)]));
  const under = ({ x, y }: Box): Box => ({ ...HUB, x, y: y - TO_TAG + TO_HUB });
  const roomOf = (place: Place): Box[] =>
    "edge" in place && ends.has(place.edge) ? [place.box, under(place.box)] : [place.box];
  return places.flatMap((place): Place[] => {
    const end = "edge" in place && ends.get(place.edge);
    if (!end) return [place];
    const others = places.filter((each) => each !== place && each !== end).flatMap(roomOf);
    const curve = clearCurve(place.box, end.box, others);
    if (curve) return [{ ...place, path: place.path + curve }];
    const box = under(place.box);
    return [
      { ...place, path: `${place.path}V${box.y}` },
      { hub: end.hub, box, isRepeat: true },
    ];
  });
}

function crossLinksOf(limb: Limb): Branch[] {
  return limb.branches.flatMap((branch) => (branch.limb ? crossLinksOf(branch.limb) : [branch]));
}

/** One column of clients. `side` is -1 for the left. Messages flow from left to right. */
function column(count: number, side: number, hub: Box, room: number, isBeside: boolean): Wire[] {
  const gap = isBeside ? HUB.width / 2 + REACH : GUTTER / 2;
  const width = Math.min(CLIENT.width, room / 2 - MARGIN - gap);
  const near = hub.x + side * gap;
  const level = hub.y + hub.height / 2;
  const top = isBeside ? level - (count * CLIENT_PITCH) / 2 : hub.y - STEM - count * CLIENT_PITCH;
  return Array.from({ length: count }, (_, i) => {
    const y = top + (i + 0.5) * CLIENT_PITCH;
    const bend = near - (side * REACH) / 2;
    const lane = hub.x + side * 6;
    const path = isBeside
      ? `M${near} ${y}C${bend} ${y} ${bend} ${level} ${near - side * REACH} ${level}`
      : `M${near} ${y}Q${lane} ${y} ${lane} ${y + STEM}V${hub.y}`;
    const x = near + (side * width) / 2;
    return { path, box: { x, y: y - CLIENT.height / 2, width, height: CLIENT.height } };
  });
}

/** It is wider than `room` only if branches are nested too deeply for that. */
export function layOut(root: Limb, publishers: number, subscribers: number, room: number): Layout {
  const block = blockOf(root.branches, room - 2 * MARGIN);
  const width = Math.max(room, block.width + 2 * MARGIN, 2 * SLOT);
  const isBeside = width >= HUB.width + 2 * (REACH + SLOT);
  const clients = Math.max(publishers, subscribers) * CLIENT_PITCH;
  const band = Math.max(clients, HUB.height);
  const y = HEADING_HEIGHT + (isBeside ? (band - HUB.height) / 2 : clients + STEM);
  const box = { ...HUB, x: width / 2, y };
  const top = isBeside ? HEADING_HEIGHT + band : y + HUB.height;
  return {
    width,
    height: top + block.height + MARGIN,
    places: closeRings(root, [{ hub: root.hub, box }, ...placeBlock(block, box, top)]),
    publishers: column(publishers, -1, box, width, isBeside),
    subscribers: column(subscribers, 1, box, width, isBeside),
  };
}
