import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { parseDuration, quantity } from "../../../lib/format";
import { type FullStream, type Tier, storedUnit } from "../../../lib/streams";
import { Chart } from "../../../ui/chart/Chart";
import type { Line, Plot, Span } from "../../../ui/chart/model";
import { Card } from "../../../ui/layout";
import type { Series } from "./load";
import { type Sort, linesOf } from "./series";

interface Props {
  stream: FullStream;
  field: string;
  series: Series;
  span: Span;
  height: number;
  isLive: boolean;
  onSpan: (span: Span) => void;
}

const TRUTHS = new Map([
  [0, "false"],
  [1, "true"],
]);

/** More would hide each other, and the lines. */
const BANDS_MAX = 3;

function hasBand({ group, tier }: Series): boolean {
  return group.sort === "gauge" && tier !== "raw" && group.devices.length <= BANDS_MAX;
}

function explain(series: Series): string {
  const {
    group: { sort },
    tier,
  } = series;
  if (tier === "raw") return "Each reading";
  if (sort === "counter") return `Use per ${tier}`;
  if (sort === "switch") return `Share of each ${tier}’s readings that are true`;
  return `Average of each ${tier}${hasBand(series) ? ", with its range" : ""}`;
}

function scaleOf(sort: Sort, tier: Tier, unit?: string): Partial<Plot> {
  if (sort !== "switch") return { unit, floor: sort === "counter" ? 0 : undefined };
  if (tier !== "raw") return { unit: "%", floor: 0, ceiling: 100 };
  return { floor: 0, ceiling: 1, format: (value) => TRUTHS.get(value) ?? "" };
}

function plotOf(series: Series, field: string, every?: number): Plot {
  const { group, tier, rows } = series;
  const { sort, devices, fields } = group;
  const isState = sort === "switch" && tier === "raw";
  const { x, lines } = linesOf(rows, {
    devices,
    index: fields.indexOf(field),
    tier,
    // A state that is only sent when it changes holds for however long.
    every: every ?? (isState ? Infinity : 0),
    hasBand: hasBand(series),
  });
  const shapeOf = ({ values = [] }: Line): Line["shape"] => {
    const numbers = values.filter((value) => typeof value === "number");
    // Steps and bars would not show a first reading.
    if (numbers.length < 2) return "line";
    if (isState) return "steps";
    return sort === "counter" && devices.length === 1 ? "bars" : "line";
  };
  return { x, lines: lines.map((line) => ({ ...line, shape: shapeOf(line) })) };
}

/** The newest value of a chart's only line. */
function latestOf({ lines, format, unit }: Plot): string | undefined {
  const value = lines[0]?.values?.at(-1);
  if (lines.length > 1 || typeof value !== "number") return undefined;
  return format ? format(value) : quantity(value, unit);
}

export function FieldChart({ stream, field, series, isLive, ...rest }: Props): JSX.Element {
  const { group, tier } = series;
  const every = parseDuration(stream.every ?? "");
  const plot = useMemo(() => plotOf(series, field, every), [series, field, every]);
  const scale = scaleOf(group.sort, tier, storedUnit(stream, field));
  const latest = isLive && tier === "raw" && latestOf({ ...plot, ...scale });
  const note = (
    <>
      <small class="muted">
        {explain(series)}
        {latest && " · latest"}
      </small>
      {latest && <strong>{latest}</strong>}
    </>
  );
  return (
    <Card title={field} actions={note}>
      <div class="streams-chart">
        <Chart {...plot} {...scale} {...rest} label={field} legend />
        {plot.x.length === 0 && <p class="muted">No values in this time</p>}
      </div>
    </Card>
  );
}
