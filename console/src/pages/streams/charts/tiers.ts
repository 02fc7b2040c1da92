/** Which of a stream's tables a chart reads, and where a chart opens. */
import { DAY, HOUR, MINUTE, SECOND, parseDuration } from "../../../lib/format";
import type { FullStream, Tier } from "../../../lib/streams";
import type { Span } from "../../../ui/chart/model";

export const TIERS: Tier[] = ["raw", "minute", "hour", "day"];
export const STEPS: Record<Tier, number> = { raw: 0, minute: MINUTE, hour: HOUR, day: DAY };
/** Of one line. */
export const POINTS_WANTED = 1500;

const OPENING_POINTS = 150;
const OPENING_LENGTHS = [15 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY];
const OPENING_MAX = 5 * 365 * DAY;

/** In milliseconds, by tier. */
export type Keep = Record<Tier, number>;

export function keepOf({ keep }: Pick<FullStream, "keep">): Keep {
  const given = typeof keep === "object" ? keep : { raw: keep };
  const of = (tier: Tier): number => parseDuration(given[tier] ?? "") ?? Infinity;
  return { raw: of("raw"), minute: of("minute"), hour: of("hour"), day: of("day") };
}

export interface Demand {
  span: Span;
  /** The time between a device's readings. */
  pace: number;
  keep: Keep;
  now: number;
  /** No finer tier will do. */
  finest: Tier;
}

/** The finest tier that gives few enough points and is kept back to the start of the span; if none
 * is kept so long, the one that is kept longest. */
export function chooseTier({ span, pace, keep, now, finest }: Demand): Tier {
  const isSparse = (tier: Tier): boolean =>
    tier === "day" || (span.until - span.from) / Math.max(STEPS[tier], pace) <= POINTS_WANTED;
  const sparse = TIERS.slice(TIERS.indexOf(finest)).filter(isSparse);
  const longest = sparse.reduce((best, tier) => (keep[tier] > keep[best] ? tier : best));
  return sparse.find((tier) => now - keep[tier] <= span.from) ?? longest;
}

/** Use per bucket misleads where the buckets are finer than the readings. */
export function finestForCounters(pace: number, length: number): Tier {
  const coarser = TIERS.slice(2).filter(
    (tier, i) => pace > 1.5 * STEPS[TIERS[i + 1] ?? tier] && length >= 4 * STEPS[tier],
  );
  return coarser.at(-1) ?? "minute";
}

/** A stretch that takes in the present moves on with it. */
export function viewOf(span: Span, now: number): number | Span {
  return span.from < now && now <= span.until ? span.until - span.from : span;
}

/** A long view changes little from one moment to the next, and costs more to read. */
export function refreshEvery(length: number): number {
  return Math.min(Math.max(length / 3600, SECOND), 30 * SECOND);
}

/** The last so long, if there are readings in it; otherwise the time that the readings cover. */
export function openingView(data: Span, pace: number, now: number): number | Span {
  const wanted = Math.min(OPENING_POINTS * pace, now - data.from);
  const length = OPENING_LENGTHS.find((each) => each >= wanted) ?? 365 * DAY;
  const age = now - data.until;
  if (age >= -MINUTE && age <= Math.min(length / 2, Math.max(10 * pace, 15 * MINUTE)))
    return length;
  const from = Math.max(data.from, data.until - OPENING_MAX);
  const margin = Math.max(Math.round((data.until - from) / 50), MINUTE);
  return { from: from - margin, until: data.until + margin };
}
