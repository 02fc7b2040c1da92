/** The values under the pointer, and the key to the lines. */
import type { JSX } from "preact";

import { number, quantity, time } from "../../lib/format";
import { type Line, type Plot, type Values, colourOf } from "./model";

export interface Pointer {
  /** The place on the horizontal axis, and how much of that a few pixels are. */
  at: number;
  reach: number;
  /** From 0 at the left to 1 at the right. */
  share: number;
}

const LINES_MAX = 12;

function Swatch({ line, index }: { line: Line; index: number }): JSX.Element {
  return <i class="swatch" style={{ background: `var(--series-${colourOf(line, index)})` }} />;
}

/** The index of a line's nearest value, or for steps of the one that holds; or -1. */
function nearest(x: number[], line: Line, at: number): number {
  const values: Values = line.values ?? line.band?.low ?? [];
  let best = -1;
  x.forEach((each, i) => {
    if (values[i] === undefined || (line.shape === "steps" && each > at)) return;
    if (Math.abs(each - at) <= Math.abs((x[best] ?? Infinity) - at)) best = i;
  });
  return best;
}

function describe({ format, unit }: Plot, { values, band }: Line, i: number): string {
  const write = (value: Values[number]): string =>
    format && typeof value === "number" ? format(value) : quantity(value, unit);
  const [low, high] = [band?.low[i], band?.high[i]];
  const range = low === high ? write(low) : `${write(low)} to ${write(high)}`;
  if (!values) return range;
  return low === high ? write(values[i]) : `${write(values[i])} (${range})`;
}

export function Readout({ plot, pointer }: { plot: Plot; pointer: Pointer }): JSX.Element {
  const { at, reach, share } = pointer;
  const lines = plot.lines.slice(0, LINES_MAX);
  const places = lines.map((line) => nearest(plot.x, line, at));
  const moments = places.flatMap((i) => plot.x[i] ?? []);
  const moment = moments.sort((a, b) => Math.abs(a - at) - Math.abs(b - at))[0] ?? at;
  const marks = (plot.marks ?? []).filter(
    (mark) => mark.at - reach <= at && at <= (mark.until ?? mark.at) + reach,
  );
  return (
    <div class={`readout ${share < 0.5 ? "right" : "left"}`}>
      <strong>{plot.isPlain ? number(moment) : time(moment)}</strong>
      {lines.map((line, i) => (
        <div key={i}>
          <Swatch line={line} index={i} />
          <span>{line.label}</span>
          <b>{describe(plot, line, places[i] ?? -1)}</b>
        </div>
      ))}
      {marks.slice(0, LINES_MAX).map((mark, i) => (
        <p key={i}>{mark.text}</p>
      ))}
    </div>
  );
}

export function Legend({ lines }: { lines: Line[] }): JSX.Element {
  return (
    <ul class="legend">
      {lines.map((line, i) => (
        <li key={i}>
          <Swatch line={line} index={i} />
          <span>{line.label}</span>
        </li>
      ))}
    </ul>
  );
}
