import { MINUTE } from "../../../lib/format";
import { identifier, instant, query } from "../../../lib/sql";
import { gapLimit } from "../charts/series";
import { isAmong } from "./device";
import { type Place, isOnEarth } from "./projection";

export type Trails = Map<string, Place[]>;
type Fix = Place & { at: number };

export const TRAIL_POINTS = 60;
const SHORT_PAUSE = 4 * MINUTE;

/** What came after the last long silence, across which a line would show a way never taken. */
export function lastStretch(fixes: Fix[]): Fix[] {
  const times = fixes.map(({ at }) => at);
  const limit = gapLimit(times, SHORT_PAUSE, MINUTE);
  const starts = times.flatMap((at, i) => (at - (times[i - 1] ?? at) > limit ? [i] : []));
  return fixes.slice(starts.at(-1));
}

export async function loadTrails(
  stream: string,
  devices: string[],
  since: number,
  signal: AbortSignal,
): Promise<Trails> {
  const { rows } = await query(
    `SELECT device, epoch_ms(ts), lat, lon FROM ${identifier(`${stream}_minute`)} ` +
      `WHERE ts >= ${instant(since)} AND lat IS NOT NULL AND ${isAmong(devices)} ` +
      `QUALIFY row_number() OVER (PARTITION BY device ORDER BY ts DESC) <= ${TRAIL_POINTS} ` +
      "ORDER BY ts",
    signal,
  );
  const fixes = (rows as [string, number, number, number][])
    .map(([device, at, lat, lon]) => ({ device, at, lat, lon }))
    .filter(isOnEarth);
  return new Map(
    devices.map((name) => [name, lastStretch(fixes.filter(({ device }) => device === name))]),
  );
}
