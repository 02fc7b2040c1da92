/** What the charts ask of the hub. */
import { HOUR, MINUTE } from "../../../lib/format";
import { identifier, query } from "../../../lib/sql";
import type { Tier } from "../../../lib/streams";
import type { Span } from "../../../ui/chart/model";
import { type View, spanOf } from "../../../ui/chart/view";
import { isAmong } from "../devices/device";
import { type Group, type Rows, rowsMax, seriesSql } from "./series";
import { type Keep, TIERS, chooseTier, finestForCounters } from "./tiers";

export interface Survey {
  /** The time between readings, in a fairly busy hour. */
  pace: number;
  /** Absent if the devices have no readings. */
  data?: Span;
}

/** Up to so many readings, their own times are quick to find, and more exact than their hours. */
const FEW_READINGS = 200_000;

export async function survey(
  stream: string,
  devices: string[],
  readings: number,
  signal: AbortSignal,
): Promise<Survey> {
  const ask = async (table: string, more = ""): Promise<number[] | undefined> => {
    const sql = `SELECT epoch_ms(min(ts)), epoch_ms(max(ts))${more} FROM ${identifier(table)} WHERE ${isAmong(devices)}`;
    const [row] = (await query(sql, signal)).rows;
    return row?.[0] === null ? undefined : row?.map(Number);
  };
  const [hours, exact] = await Promise.all([
    ask(`${stream}_hour`, ", quantile_cont(n, 0.75)"),
    readings <= FEW_READINGS ? ask(stream) : undefined,
  ]);
  const pace = HOUR / (hours?.[2] ?? 1);
  const [from, until] = exact ?? hours ?? [];
  if (from === undefined || until === undefined) return { pace };
  const now = Date.now();
  const endOfHour = until > now ? until + HOUR : Math.min(until + HOUR, now);
  return { pace, data: { from, until: exact ? until : endOfHour } };
}

export interface Series {
  group: Group;
  tier: Tier;
  rows: Rows;
  /** Even by day there were too many, so the oldest are left out. */
  isCut: boolean;
}

export interface Request {
  groups: Group[];
  view: View;
  points: number;
  pace: number;
  keep: Keep;
}

/** The pace is a guess. If a tier has too many rows after all, the next is read, then and later. */
function groupLoader(group: Group, request: Request): (signal: AbortSignal) => Promise<Series> {
  const { view, points, pace, keep } = request;
  const { from, until } = spanOf(view);
  let finest = group.sort === "counter" ? finestForCounters(pace, until - from) : "raw";
  return async (signal) => {
    const now = Date.now();
    const span = spanOf(view, now);
    // A device's clock may be a little ahead of the browser's.
    const reach = typeof view === "number" ? { ...span, until: now + MINUTE } : span;
    for (;;) {
      const tier = chooseTier({ span, points, pace, keep, now, finest });
      const { rows } = await query(seriesSql(group, tier, reach), signal);
      const isCut = rows.length > rowsMax(group);
      const coarser = TIERS[TIERS.indexOf(tier) + 1];
      if (!isCut || !coarser) return { group, tier, rows, isCut };
      finest = coarser;
    }
  };
}

export function seriesLoader(request: Request): (signal: AbortSignal) => Promise<Series[]> {
  const loaders = request.groups.map((group) => groupLoader(group, request));
  return (signal) => Promise.all(loaders.map((load) => load(signal)));
}
