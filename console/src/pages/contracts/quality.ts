/** A quality report, arranged for tables and charts. */
import {
  type Figures,
  type Measures,
  type QualityTerms,
  type QualityWindow,
  type Violation,
  describeViolation,
} from "../../lib/contracts";
import { count, parseDuration, words } from "../../lib/format";
import { COLOURS, type Line, type Mark, type Values } from "../../ui/chart/model";

export interface Measure {
  term: string;
  title: string;
  about: string;
  isShare?: boolean;
  read: (measures: Measures) => number | null | undefined;
  /** The agreed levels. */
  least?: number;
  most?: number;
}

export interface Row {
  name: string;
  measures: Measures;
}

export interface DatedViolation extends Violation {
  from: string;
  until: string;
}

function share(term: "completeness" | "conformity" | "availability", about: string): Measure {
  return { term, title: words(term), about, isShare: true, read: (each) => each[term] };
}

function delay(term: "age" | "currency", about: string): Measure {
  return { term, title: words(term), about, read: (each) => each[`${term}_ms`] };
}

export const MEASURES = [
  share("completeness", "The share of messages that have every required field."),
  share("conformity", "The share of messages whose values have the right type and range."),
  share("availability", "The share of time in which a device kept to its schedule."),
  delay("age", "The mean delay from a reading’s own time until it reaches the hub."),
  delay("currency", "The mean delay from a reading’s own time until it is ready for the consumer."),
];

/** The five, and the contract's own, each with its levels. */
export function measuresUnder(quality: QualityTerms | undefined): Measure[] {
  const builtIn = MEASURES.map((measure): Measure => {
    const level = quality?.[measure.term as keyof QualityTerms];
    if (typeof level === "number") return { ...measure, least: level };
    return typeof level === "string" ? { ...measure, most: parseDuration(level) } : measure;
  });
  const own = Object.entries(quality?.metrics ?? {}).map(
    ([term, { value, min, max }]): Measure => ({
      term,
      title: term,
      about: `This contract’s own metric: ${value}`,
      read: (each) => new Map(Object.entries(each.metrics ?? {})).get(term),
      least: min,
      most: max,
    }),
  );
  return [...builtIn, ...own];
}

export function misses({ read, least, most }: Measure, measures: Measures): boolean {
  const value = read(measures);
  return typeof value === "number" && (value < (least ?? value) || value > (most ?? value));
}

export function rowsOf({ devices, others = {} }: Figures): Row[] {
  return [
    ...Object.entries(devices).map(([name, measures]) => ({ name, measures })),
    ...Object.entries(others).map(([stream, measures]) => ({
      name: `(unnamed devices of ${stream})`,
      measures,
    })),
  ];
}

/** Newest first. */
export function violationsOf(windows: QualityWindow[]): DatedViolation[] {
  return [...windows]
    .reverse()
    .flatMap(({ from, until, violations }) => violations.map((each) => ({ ...each, from, until })));
}

export function violationCount(windows: QualityWindow[]): number {
  return windows.reduce((sum, window) => sum + window.violation_count, 0);
}

/** The moments at which figures change. Where nothing was measured there are none. */
export interface Steps {
  x: number[];
  figures: Map<string, Measures>[];
}

export function stepsOf(windows: QualityWindow[], now: number): Steps {
  const steps: Steps = { x: [], figures: [] };
  const add = (at: number, figures: Map<string, Measures>): void => {
    if (at <= (steps.x.at(-1) ?? -Infinity)) return;
    steps.x.push(at);
    steps.figures.push(figures);
  };
  windows.forEach((window, i) => {
    const [from, planned] = [Date.parse(window.from), Date.parse(window.until)];
    const until = window.open && now > from ? Math.min(planned, now) : planned;
    const figures = new Map(rowsOf(window).map((row) => [row.name, row.measures]));
    const next = windows[i + 1];
    add(from, figures);
    // A step is drawn only between two values, so each window has one at either end.
    add(until - 1, figures);
    if (next && next.from !== window.until) add(until, new Map());
  });
  return steps;
}

function summaryLine({ figures }: Steps, { read }: Measure): Line {
  const known = figures.map((each) => [...each.values()].flatMap((one) => read(one) ?? []));
  const fold = (reduce: (values: number[]) => number): Values =>
    known.map((values) => (values.length > 0 ? reduce(values) : null));
  return {
    label: "Mean and range of all devices",
    shape: "steps",
    values: fold((values) => values.reduce((sum, each) => sum + each) / values.length),
    band: {
      low: fold((values) => values.reduce((a, b) => Math.min(a, b))),
      high: fold((values) => values.reduce((a, b) => Math.max(a, b))),
    },
  };
}

/** One for each device, or for more than can be told apart, their mean and range. */
export function linesOf(steps: Steps, measure: Measure, devices: string[]): Line[] {
  if (devices.length > COLOURS) return [summaryLine(steps, measure)];
  return devices.map((label) => ({
    label,
    shape: "steps",
    values: steps.figures.map((figures) => {
      const measures = figures.get(label);
      return (measures && measure.read(measures)) ?? null;
    }),
  }));
}

export function marksOf(windows: QualityWindow[], term: string, device?: string): Mark[] {
  return windows.flatMap(({ from, until, violations }): Mark[] => {
    const [first, ...rest] = violations.filter(
      (each) => each.term === term && (device === undefined || each.device === device),
    );
    if (!first) return [];
    const more = rest.length > 0 ? `, and ${count(rest.length, "other")} missed it` : "";
    const text = describeViolation(first) + more;
    return [{ at: Date.parse(from), until: Date.parse(until), text, tone: "bad" }];
  });
}
