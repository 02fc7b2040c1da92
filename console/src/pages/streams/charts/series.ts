/** The queries behind the charts, and from their rows to lines. */
import { HOUR } from "../../../lib/format";
import { type Cell, identifier, instant } from "../../../lib/sql";
import { type FullStream, type Tier, fieldOf } from "../../../lib/streams";
import { type Line, type Span, type Values, align } from "../../../ui/chart/model";
import { isAmong } from "../devices/device";
import { POINTS_MAX, STEPS } from "./tiers";

export type Sort = "gauge" | "counter" | "switch";

/** Fields of one sort, which one query reads. */
export interface Group {
  stream: string;
  sort: Sort;
  fields: string[];
  devices: string[];
}

/** Each row has the time, the device, and each field's value, low and high. */
export type Rows = Cell[][];

/** A silence this many times the usual one breaks a line. */
const GAP_FACTOR = 2.5;

export function sortOf(stream: FullStream, column: string): Sort | undefined {
  const type = stream.status.fields[column]?.type;
  if (type === "bool") return "switch";
  if (type !== "float" && type !== "int") return undefined;
  return fieldOf(stream, column).kind === "counter" ? "counter" : "gauge";
}

export function rowsMax(group: Group): number {
  return 2 * POINTS_MAX * group.devices.length;
}

function valuesSql(sort: Sort, tier: Tier, field: string): string {
  const part = (ending: string): string => `${identifier(field + ending)}::DOUBLE`;
  if (tier === "raw") return `${part("")}, NULL, NULL`;
  if (sort === "switch") return `100 * avg(${part("")}), NULL, NULL`;
  if (sort === "counter") return `${part("_delta")}, NULL, NULL`;
  return ["_avg", "_min", "_max"].map(part).join(", ");
}

/** Newest first, with one row more than is wanted, which shows that there are too many. Rollups
 * leave out what is true or false, so that is summed up from the readings. */
export function seriesSql(group: Group, tier: Tier, { from, until }: Span): string {
  const { stream, sort, fields, devices } = group;
  const isSummed = sort === "switch" && tier !== "raw";
  const table = tier === "raw" || isSummed ? stream : `${stream}_${tier}`;
  const at = isSummed ? `date_trunc('${tier}', ts)` : "ts";
  const values = fields.map((field) => valuesSql(sort, tier, field)).join(", ");
  return (
    `SELECT epoch_ms(${at}), device, ${values} FROM ${identifier(table)} ` +
    `WHERE ts >= ${instant(from - STEPS[tier])} AND ts <= ${instant(until)} ` +
    `AND ${isAmong(devices)} ${isSummed ? "GROUP BY 1, 2 " : ""}` +
    `ORDER BY 1 DESC LIMIT ${rowsMax(group) + 1}`
  );
}

/** The longest silence that a line is drawn across. `least` is the longest that is meant to be. */
export function gapLimit(times: number[], least: number, step: number): number {
  const gaps = times.slice(1).map((at, i) => at - (times[i] ?? at));
  const common = gaps.sort((a, b) => a - b)[Math.floor((gaps.length - 1) * 0.75)] ?? 0;
  const usual = Math.max(common, least, step);
  return usual === step && step >= HOUR ? 1.5 * step : GAP_FACTOR * usual;
}

interface Drawing {
  devices: string[];
  /** The field's place in its group. */
  index: number;
  tier: Tier;
  /** The time that may pass between readings with nothing amiss. */
  every: number;
  hasBand: boolean;
}

function seriesOf(rows: Rows, device: string, drawing: Drawing): { x: number[]; values: Values }[] {
  const first = 2 + 3 * drawing.index;
  const own = rows.filter((row) => row[1] === device && row[first] !== null).reverse();
  const times = own.map((row) => Number(row[0]));
  const limit = gapLimit(times, drawing.every, STEPS[drawing.tier]);
  const broken = own.flatMap((row, i): Rows => {
    const [at = 0, next = at] = [times[i], times[i + 1]];
    return next - at > limit ? [row, [at + limit / 2]] : [row];
  });
  const x = broken.map((row) => Number(row[0]));
  const numberOf = (cell?: Cell): number | null =>
    cell === undefined || cell === null ? null : Number(cell);
  return [0, 1, 2].map((part) => ({ x, values: broken.map((row) => numberOf(row[first + part])) }));
}

export function linesOf(rows: Rows, drawing: Drawing): { x: number[]; lines: Line[] } {
  const { x, values } = align(drawing.devices.flatMap((each) => seriesOf(rows, each, drawing)));
  const lines = drawing.devices.map((label, i): Line => {
    const [middle = [], low = [], high = []] = values.slice(3 * i);
    return { label, values: middle, band: drawing.hasBand ? { low, high } : undefined };
  });
  return { x, lines };
}
