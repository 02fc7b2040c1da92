/** A watch's history as a band. A report holds until the next. */
import { identifier, instant } from "../../lib/sql";
import type { Span } from "../../ui/chart/model";
import type { Watch } from "./model";

export const BUCKETS = 400;

type Value = number | null;

/** The reports of one bucket of time: their bounds, and the last of them, which holds after it. */
export interface Bucket {
  first: number;
  last: number;
  lowest: Value;
  highest: Value;
  isAllComplete: boolean;
  low: Value;
  high: Value;
  complete: boolean;
}

interface Step {
  at: number;
  low: Value;
  high: Value;
  complete: boolean;
}

export interface Band {
  x: number[];
  low: Value[];
  high: Value[];
  incomplete: Span[];
}

/** The last report before the span, then its buckets. A live span is open at its end, as the
 * browser's clock may be behind the hub's. */
export function historyQuery(watch: string, { from, until }: Span, isLive: boolean): string {
  const reports = `SELECT ts, low, high, complete FROM ${identifier(watch)}`;
  const length = Math.max(1, Math.ceil((until - from) / BUCKETS));
  const end = isLive ? "" : ` AND ts <= ${instant(until)}`;
  return `SELECT epoch_ms(min(ts)) AS "first", epoch_ms(max(ts)) AS "last",
  min(low) AS lowest, max(high) AS highest, bool_and(complete) AS "isAllComplete",
  arg_max_null(low, ts) AS low, arg_max_null(high, ts) AS high, arg_max(complete, ts) AS complete
FROM ((${reports} WHERE ts < ${instant(from)} ORDER BY ts DESC LIMIT 1)
  UNION ALL (${reports} WHERE ts >= ${instant(from)}${end}))
GROUP BY least(floor((epoch_ms(ts) - (${from})) / ${length}), ${BUCKETS}) ORDER BY 1`;
}

/** When the oldest of some histories begins. */
export function beginningQuery(watches: string[]): string {
  const firsts = watches.map((name) => `(SELECT min(ts) FROM ${identifier(name)})`);
  return `SELECT epoch_ms(least(${firsts.join(", ")})) AS at`;
}

function stepsOf(bucket: Bucket): Step[] {
  const { first, last, lowest, highest, isAllComplete, low, high, complete } = bucket;
  const held = { at: last, low, high, complete };
  if (first === last) return [held];
  return [{ at: first, low: lowest, high: highest, complete: isAllComplete }, held];
}

/** The status has the last report even when the stream's `keep` has dropped it. */
function withStatus(steps: Step[], status: Watch["status"]): Step[] {
  const { ts, low = null, high = null, complete = true } = status;
  if (ts === undefined || Date.parse(ts) <= (steps.at(-1)?.at ?? -Infinity)) return steps;
  return [...steps, { at: Date.parse(ts), low, high, complete }];
}

function incompleteOf(steps: Step[]): Span[] {
  const stretches: Span[] = [];
  steps.forEach(({ at, complete }, i) => {
    const [until, open] = [steps[i + 1]?.at, stretches.at(-1)];
    if (complete || until === undefined) return;
    if (open?.until === at) open.until = until;
    else stretches.push({ from: at, until });
  });
  return stretches;
}

/** It runs to the end of the span, but not past `now`. */
export function bandOf(buckets: Bucket[], status: Watch["status"], span: Span, now: number): Band {
  const end = Math.min(span.until, now);
  const all = withStatus(buckets.flatMap(stepsOf), status).filter((step) => step.at <= end);
  const start = all.findLastIndex((step) => step.at <= span.from);
  const steps = (end < span.from ? [] : all.slice(Math.max(start, 0))).map((step) => ({
    ...step,
    at: Math.max(step.at, span.from),
  }));
  const last = steps.at(-1);
  if (last && last.at < end) steps.push({ ...last, at: end });
  return {
    x: steps.map((step) => step.at),
    low: steps.map((step) => step.low),
    high: steps.map((step) => step.high),
    incomplete: incompleteOf(steps),
  };
}
