/** Makes a result into something to draw. Columns are known by their places. */
import { type Cell, type Result, cellText, isNumeric } from "../../lib/sql";
import { COLOURS, type Plot, align } from "../../ui/chart/model";

/** -1 stands for none. */
export interface Axes {
  across: number;
  value: number;
  split: number;
}

export type Role = "time" | "number" | "label";

export function roleOf(type: string): Role {
  if (/^(TIMESTAMP|DATE)[^[]*$/.test(type)) return "time";
  return isNumeric(type) ? "number" : "label";
}

/** Time goes across if there is any. The hub's own columns, such as _position, come last. */
export function guessAxes(columns: Result["columns"]): Axes {
  const find = (role: Role, besides = -1): number => {
    const places = columns.flatMap(({ type }, i) =>
      roleOf(type) === role && i !== besides ? [i] : [],
    );
    const own = places.find((i) => !columns[i]?.name.startsWith("_"));
    return own ?? (role === "label" ? -1 : (places[0] ?? -1));
  };
  const across = [find("time"), find("label"), find("number")].find((i) => i >= 0) ?? -1;
  const isTime = across === find("time");
  return { across, value: find("number", across), split: isTime ? find("label") : -1 };
}

function toNumber(cell: Cell | undefined): number | null {
  const isNumber = ["number", "bigint", "string"].includes(typeof cell);
  return isNumber && Number.isFinite(Number(cell)) ? Number(cell) : null;
}

/** A date is in no zone, so it is drawn at the browser's midnight, where the axis names its day. */
function toMoment(cell: Cell | undefined): number {
  const text = cellText(cell);
  return Date.parse(/^\d{4}-\d\d-\d\d$/.test(text) ? `${text}T00:00` : text);
}

export interface Lines extends Pick<Plot, "x" | "isPlain" | "lines"> {
  /** How many lines there would be with no limit. */
  total: number;
  /** Whether some line has several values at one place, of which it shows the last. */
  hasRepeats: boolean;
}

export function toLines({ columns, rows }: Pick<Result, "columns" | "rows">, axes: Axes): Lines {
  const isPlain = roleOf(columns[axes.across]?.type ?? "") === "number";
  const groups = new Map<string, { x: number[]; values: (number | null)[] }>();
  for (const row of rows) {
    const at = isPlain ? toNumber(row[axes.across]) : toMoment(row[axes.across]);
    if (at === null || Number.isNaN(at)) continue;
    const label = axes.split < 0 ? (columns[axes.value]?.name ?? "") : cellText(row[axes.split]);
    const group = groups.get(label) ?? { x: [], values: [] };
    groups.set(label, group);
    group.x.push(at);
    group.values.push(toNumber(row[axes.value]));
  }
  const shown = [...groups].sort(([a], [b]) => a.localeCompare(b)).slice(0, COLOURS);
  const { x, values } = align(shown.map(([, group]) => group));
  return {
    x,
    isPlain,
    lines: shown.map(([label], i) => ({ label, values: values[i] })),
    total: groups.size,
    hasRepeats: shown.some(([, group]) => new Set(group.x).size < group.x.length),
  };
}

export interface Bar {
  label: string;
  value: number | null;
  /** Where it starts and how long it is, as shares of the room. */
  start: number;
  length: number;
}

export function toBars(rows: Cell[][], axes: Axes): Bar[] {
  const values = rows.map((row) => toNumber(row[axes.value]));
  const least = Math.min(0, ...values.map(Number));
  const room = Math.max(0, ...values.map(Number)) - least || 1;
  return values.map((value, i) => ({
    label: cellText(rows[i]?.[axes.across]),
    value,
    start: (Math.min(value ?? 0, 0) - least) / room,
    length: Math.abs(value ?? 0) / room,
  }));
}
