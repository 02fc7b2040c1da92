/** A plot, in uPlot's terms. Each line is three of its series: the value, the low and the high. */
import uPlot from "uplot";

import { DAY, HOUR, MINUTE, SECOND, number } from "../../lib/format";
import { type Line, type Plot, colourOf, extent } from "./model";

const FEW_POINTS = 40;

function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function font(scale: number): string {
  return `${11 * scale}px ${getComputedStyle(document.body).fontFamily}`;
}

/** The style sheet's colours may be short. */
function faded(hex: string, alpha: string): string {
  return (hex.length === 4 ? hex.replace(/\w/g, "$&$&") : hex) + alpha;
}

export function dataOf({ x, lines }: Plot): uPlot.AlignedData {
  const nothing = x.map(() => null);
  const three = (line: Line): (typeof line.values)[] => [
    line.values,
    line.band?.low,
    line.band?.high,
  ];
  return [x, ...lines.flatMap(three).map((values) => values ?? nothing)];
}

/** A point with no neighbour would otherwise not be drawn at all. */
function lonePoints(chart: uPlot, series: number): number[] {
  const values = Array.from(chart.data[series] ?? []);
  const own = values.flatMap((value, i) => (value === undefined ? [] : [i]));
  const has = (place: number): boolean => typeof values[own[place] ?? -1] === "number";
  const isShown = (place: number): boolean =>
    has(place) && (own.length <= FEW_POINTS || (!has(place - 1) && !has(place + 1)));
  return own.filter((_, place) => isShown(place));
}

function seriesOf(line: Line, index: number): uPlot.Series[] {
  const stroke = colour(`series-${colourOf(line, index)}`);
  const paths = {
    line: undefined,
    steps: uPlot.paths.stepped?.({ align: 1 }),
    bars: uPlot.paths.bars?.({ size: [0.7, 40] }),
  }[line.shape ?? "line"];
  const hidden = { show: false };
  const edge = { stroke, paths, width: line.values ? 0 : 1, points: hidden };
  const points = { show: false, size: 4, width: 0, fill: stroke, filter: lonePoints };
  const value =
    line.shape === "bars"
      ? { fill: stroke, width: 0, points: hidden }
      : { width: 1.5, points: line.shape === "steps" ? hidden : points };
  return [{ stroke, paths, ...value }, edge, edge];
}

function drawMarks(chart: uPlot, { marks = [] }: Plot): void {
  const { ctx, bbox } = chart;
  const ratio = devicePixelRatio;
  for (const { at, until = at, tone = "accent" } of marks) {
    const left = Math.max(chart.valToPos(at, "x", true), bbox.left);
    const right = Math.min(chart.valToPos(until, "x", true), bbox.left + bbox.width);
    if (right < left) continue;
    ctx.fillStyle = faded(colour(tone), until === at ? "80" : "1c");
    ctx.fillRect(left, bbox.top, Math.max(right - left, ratio), bbox.height);
    ctx.fillStyle = colour(tone);
    ctx.fillRect(left - 2 * ratio, bbox.top - 3 * ratio, right - left + 5 * ratio, 3 * ratio);
  }
}

function drawLevels(chart: uPlot, { levels = [] }: Plot): void {
  const { ctx, bbox } = chart;
  const ratio = devicePixelRatio;
  ctx.strokeStyle = ctx.fillStyle = colour("muted");
  ctx.lineWidth = ratio;
  ctx.font = font(ratio);
  ctx.textAlign = "right";
  ctx.textBaseline = "top";
  ctx.setLineDash([4 * ratio, 4 * ratio]);
  for (const { value, label } of levels) {
    const y = Math.round(chart.valToPos(value, "y", true)) + 0.5;
    ctx.beginPath();
    ctx.moveTo(bbox.left, y);
    ctx.lineTo(bbox.left + bbox.width, y);
    ctx.stroke();
    const isLow = y > bbox.top + bbox.height - 16 * ratio;
    ctx.fillText(label, bbox.left + bbox.width - 4 * ratio, y + (isLow ? -14 : 4) * ratio);
  }
}

const DATE = "\n{D} {MMM}";
/** For ticks so far apart: their form, and what is added when the year, month or day changes. */
const TICKS = [
  [365 * DAY, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * DAY, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [DAY, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [HOUR, "{HH}:{mm}", DATE, null, DATE, null, null, null, 1],
  [MINUTE, "{HH}:{mm}", DATE, null, DATE, null, null, null, 1],
  [SECOND, "{HH}:{mm}:{ss}", DATE, null, DATE, null, null, null, 1],
  [1, "{mm}:{ss}.{fff}", DATE, null, DATE, null, null, null, 1],
];

function axesOf(current: () => Plot): uPlot.Axis[] {
  const common = { font: font(1), stroke: colour("muted"), ticks: { show: false } };
  const grid = { stroke: colour("line"), width: 1 };
  const widest = (_: uPlot, values: string[] | null): number =>
    14 + 6.5 * Math.max(3, ...(values ?? []).map((text) => text.length));
  return [
    {
      ...common,
      grid: { show: false },
      size: 36,
      space: 70,
      values: current().isPlain ? undefined : TICKS,
    },
    {
      ...common,
      grid,
      size: widest,
      space: 34,
      values: (_, ticks) => ticks.map((tick) => (current().format ?? number)(tick)),
    },
  ];
}

/** `current` gives the plot as it is at each drawing. Its lines' shapes must stay as they are. */
export function optionsOf(current: () => Plot): Omit<uPlot.Options, "width" | "height"> {
  const { lines, isPlain } = current();
  const saving = (draw: typeof drawMarks) => (chart: uPlot) => {
    chart.ctx.save();
    draw(chart, current());
    chart.ctx.restore();
  };
  const across = (_: uPlot, first: number | null, last: number | null): uPlot.Range.MinMax => {
    const { span, x } = current();
    const margin = x.length > 1 ? 0 : isPlain ? 1 : MINUTE;
    return span
      ? [span.from, span.until]
      : [(x[0] ?? first ?? 0) - margin, (x.at(-1) ?? last ?? 0) + margin];
  };
  return {
    ms: 1,
    legend: { show: false },
    padding: [10, 16, 0, 0],
    scales: {
      x: { time: !isPlain, range: across },
      y: { range: (_, least, most) => extent(current(), least, most) },
    },
    axes: axesOf(current),
    series: [{}, ...lines.flatMap(seriesOf)],
    bands: lines.map((line, i) => ({
      series: [3 * i + 3, 3 * i + 2],
      fill: faded(colour(`series-${colourOf(line, i)}`), line.values ? "22" : "44"),
    })),
    hooks: { drawAxes: [saving(drawMarks)], draw: [saving(drawLevels)] },
  };
}
