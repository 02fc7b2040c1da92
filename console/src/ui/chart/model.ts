/** What a chart shows, and the arithmetic of moving about in it. */
import { SECOND } from "../../lib/format";

export type Values = (number | null | undefined)[];

/** A null breaks a line. An undefined is passed over: it is another line's moment. */
export interface Line {
  label: string;
  values?: Values;
  /** A shaded band, with a line or without. */
  band?: { low: Values; high: Values };
  /** `steps` holds each value until the next. */
  shape?: "line" | "steps" | "bars";
  /** Its place in the palette, if that is not its place in the chart. */
  colour?: number;
}

/** Milliseconds since 1970. */
export interface Span {
  from: number;
  until: number;
}

/** A moment or a stretch that is pointed out. */
export interface Mark {
  at: number;
  until?: number;
  text: string;
  tone?: "accent" | "warn" | "bad";
}

/** A level to compare with. */
export interface Level {
  value: number;
  label: string;
}

export interface Plot {
  /** Ascending. Milliseconds since 1970, unless `isPlain`. */
  x: number[];
  isPlain?: boolean;
  lines: Line[];
  unit?: string;
  /** Writes a value, in place of the number and its unit. */
  format?: (value: number) => string;
  /** By default, that of the data. */
  span?: Span;
  /** The vertical axis takes these in, and is not padded past them. */
  floor?: number;
  ceiling?: number;
  levels?: Level[];
  marks?: Mark[];
}

export const COLOURS = 8;
const SHORTEST = SECOND;
export const LONGEST = 100 * 365 * 86_400 * SECOND;

export function colourOf(line: Line, index: number): number {
  return (line.colour ?? index) % COLOURS;
}

/** About its middle: a factor under 1 zooms in. */
export function zoom({ from, until }: Span, factor: number): Span {
  const half = Math.min(Math.max((until - from) * factor, SHORTEST), LONGEST) / 2;
  return {
    from: Math.round((from + until) / 2 - half),
    until: Math.round((from + until) / 2 + half),
  };
}

/** By a share of its length. */
export function pan({ from, until }: Span, share: number): Span {
  const step = Math.round((until - from) * share);
  return { from: from + step, until: until + step };
}

/** The vertical axis, for data between `least` and `most`, which are null if there is none. */
export function extent(plot: Plot, least: number | null, most: number | null): [number, number] {
  const { floor, ceiling, levels = [] } = plot;
  const all = [least, most, floor, ceiling, ...levels.map((level) => level.value)].filter(
    (value) => typeof value === "number",
  );
  if (all.length === 0) return [0, 1];
  const [low, high] = [Math.min(...all), Math.max(...all)];
  const padding = (high - low || Math.abs(high) || 10) * 0.1;
  const isFlat = low === high;
  return [low === floor ? low : low - padding, high === ceiling && !isFlat ? high : high + padding];
}

/** Puts series that each have their own times on one axis. */
export function align(series: { x: number[]; values: Values }[]): {
  x: number[];
  values: Values[];
} {
  const x = [...new Set(series.flatMap((each) => each.x))].sort((a, b) => a - b);
  const values = series.map((each) => {
    const byTime = new Map(each.x.map((at, i) => [at, each.values[i]]));
    return x.map((at) => byTime.get(at));
  });
  return { x, values };
}
