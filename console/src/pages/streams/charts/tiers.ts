/** Which of a stream's tables a chart reads, and where a chart opens. */
import { DAY, HOUR, MINUTE, SECOND, parseDuration } from "../../../lib/format";
import type { FullStream, Tier } from "../../../lib/streams";
import type { Span } from "../../../ui/chart/model";
import type { View } from "../../../ui/chart/view";

export const TIERS: Tier[] = ["raw", "minute", "hour", "day"];
export const STEPS: Record<Tier, number> = { raw: 0, minute: MINUTE, hour: HOUR, day: DAY };
/** Of one line. */
export const POINTS_MAX = 1500;
/** Of all of a chart's lines together. */
const POINTS_PER_PIXEL = 8;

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

/** How many points each line can have before a chart of that width is a blur. */
export function pointsFor(width: number, lines: number): number {
  return Math.min((POINTS_PER_PIXEL * width) / lines, POINTS_MAX);
}

export interface Demand {
  span: Span;
  /** Of one line, at most. */
  points: number;
  /** The time between a device's readings. */
  pace: number;
  keep: Keep;
  now: number;
  /** No finer tier will do. */
  finest: Tier;
}

/** The finest tier that gives few enough points and is kept back to the start of the span; if none
 * is kept so long, the one that is kept longest. */
export function chooseTier({ span, points, pace, keep, now, finest }: Demand): Tier {
  const isSparse = (tier: Tier): boolean =>
    tier === "day" || (span.until - span.from) / Math.max(STEPS[tier], pace) <= points;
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
export function viewOf(span: Span, now: number): View {
  return span.from < now && now <= span.until ? span.until - span.from : span;
}

/** About as often as the chart moves by a pixel or two. */
export function refreshEvery(length: number): number {
  return Math.min(Math.max(length / 300, SECOND), MINUTE);
}

/** The last so long, if there are readings in it; otherwise the time that the readings cover. */
export function openingView(data: Span, pace: number, now: number): View {
  const wanted = Math.min(OPENING_POINTS * pace, now - data.from);
  const length = OPENING_LENGTHS.find((each) => each >= wanted) ?? 365 * DAY;
  const age = now - data.until;
  if (age >= -MINUTE && age <= Math.min(length / 2, Math.max(10 * pace, 15 * MINUTE)))
    return length;
  const from = Math.max(data.from, data.until - OPENING_MAX);
  const margin = Math.max(Math.round((data.until - from) / 50), MINUTE);
  return { from: from - margin, until: data.until + margin };
}
