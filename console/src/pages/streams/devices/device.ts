import { type Json, get, path } from "../../../lib/api";
import { SECOND, parseDuration } from "../../../lib/format";
import { literal } from "../../../lib/sql";

export interface Device {
  device: string;
  last_seen: string | null;
  last_reading: { ts: string; [field: string]: Json | undefined } | null;
  location: { lat: number; lon: number; ts: string } | null;
  metadata: Record<string, Json>;
}

export interface DevicePage {
  items: Device[];
  next: string | null;
}

/** A device is late once it has missed two readings. */
const LATE_FACTOR = 2;
/** What the page knows may be this old. */
const SLACK = 10 * SECOND;

export function loadDevices(
  stream: string,
  after: string,
  signal: AbortSignal,
): Promise<DevicePage> {
  return get(path`streams/${stream}/devices`, { query: { after }, signal });
}

export function isLate(device: Device, every: string | undefined, now: number): boolean {
  const pace = parseDuration(every ?? "");
  if (pace === undefined || device.last_seen === null) return false;
  return now - Date.parse(device.last_seen) > LATE_FACTOR * pace + SLACK;
}

/** A condition in SQL. A name can hold a NUL, and a query's text cannot. */
export function isAmong(devices: string[]): string {
  const spelt = devices.map((name) => name.split("\0").map(literal).join(" || chr(0) || "));
  return `device IN (${spelt.join(", ")})`;
}
