/** What the charts of outputs and of trials show. */
import { type Cell, identifier, instant, literal } from "../../lib/sql";
import { COLOURS, type Level, type Plot, type Span, align } from "../../ui/chart/model";

export type Output = Record<string, Cell | undefined> & { ts: string; device: string };

const BUCKETS = 500;

/** A field may be named like something that every object has. */
export function valueOf(output: Output, field: string): Cell | undefined {
  return Object.hasOwn(output, field) ? output[field] : undefined;
}

export function fieldNames(outputs: Output[]): string[] {
  const names = new Set(outputs.flatMap((output) => Object.keys(output)));
  return [...names].filter((name) => name !== "ts" && name !== "device");
}

export function numericFields(outputs: Output[]): string[] {
  return fieldNames(outputs).filter((name) =>
    outputs.some((output) => typeof valueOf(output, name) === "number"),
  );
}

/** A line for each of the first devices, as many as there are colours. */
export function plotOutputs(outputs: Output[], field: string): Plot & { devices: number } {
  const series = new Map<string, { x: number[]; values: number[] }>();
  for (const output of outputs) {
    const value = valueOf(output, field);
    if (typeof value !== "number") continue;
    const own = series.get(output.device) ?? { x: [], values: [] };
    series.set(output.device, own);
    own.x.push(Date.parse(output.ts));
    own.values.push(value);
  }
  const shown = [...series].sort(([one], [other]) => one.localeCompare(other)).slice(0, COLOURS);
  const { x, values } = align(shown.map(([, each]) => each));
  const lines = shown.map(([label], i) => ({ label, values: values[i] }));
  return { x, lines, devices: series.size };
}

/** The first of those fields that the condition names. */
export function watchedField(when: string, fields: string[]): string | undefined {
  const words = when.replace(/'[^']*'/g, "").match(/[\p{L}\d_]+/gu) ?? [];
  return words.map((word) => word.toLowerCase()).find((word) => fields.includes(word));
}

const COMPARISON =
  /^(?:(?:avg|min|max|latest)\(\s*([^\s,()]+)\s*(?:,[^()]*)?\)|([^\s<>]+))\s*[<>]=?\s*(-?\d+(?:\.\d+)?)$/;

/** The numbers that the condition plainly compares the field with. */
export function limitsIn(when: string, field: string): Level[] {
  return when.split(/\s(?:and|or)\s/i).flatMap((part) => {
    const [label, inner, bare, value] = COMPARISON.exec(part.trim()) ?? [];
    return label && (inner ?? bare) === field ? [{ value: Number(value), label }] : [];
  });
}

export interface Stretch extends Partial<Span> {
  /** Empty for all. */
  device: string;
}

/** The field's mean, least and greatest in each of a bounded number of equal stretches. */
export function inputSql(table: string, field: string, { from, until, device }: Stretch): string {
  const conditions = [
    `${identifier(field)} IS NOT NULL`,
    from !== undefined && `ts >= ${instant(from)}`,
    until !== undefined && `ts < ${instant(until)}`,
    device !== "" && `device = ${literal(device)}`,
  ];
  return `WITH _readings AS NOT MATERIALIZED (
  SELECT epoch_ms(ts) AS moment, ${identifier(field)}::DOUBLE AS value FROM ${identifier(table)}
  WHERE ${conditions.filter(Boolean).join(" AND ")}),
_ends AS (SELECT min(moment) AS start, (max(moment) - min(moment)) // ${BUCKETS} + 1 AS width
  FROM _readings)
SELECT min(moment) AS moment, avg(value) AS mean, min(value) AS low, max(value) AS high
FROM _readings, _ends GROUP BY (moment - start) // width ORDER BY 1`;
}
