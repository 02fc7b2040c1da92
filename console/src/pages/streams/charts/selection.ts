/** Which devices, fields and time the charts show. It lives in the address. */
import type { Query } from "../../../lib/api";
import { DAY } from "../../../lib/format";
import { COLOURS, type Span } from "../../../ui/chart/model";
import type { Device } from "../devices/device";

export const DEVICES_MAX = COLOURS;
export const FIELDS_MAX = 12;
const LENGTH_MAX = 100 * 366 * DAY;
const COORDINATE = /(^|_)(lat|latitude|lon|lng|long|longitude)$/;

export interface Selection {
  devices?: string[];
  fields?: string[];
  view?: number | Span;
}

function readNames(text: string | null, most: number): string[] | undefined {
  try {
    const names = (JSON.parse(text ?? "") as unknown[]).filter((each) => typeof each === "string");
    return names.length > 0 ? [...new Set(names)].slice(0, most) : undefined;
  } catch {
    return undefined;
  }
}

function readView(query: URLSearchParams): Selection["view"] {
  const last = Number(query.get("last"));
  if (last > 0 && last <= LENGTH_MAX) return last;
  const [from, until] = [Date.parse(query.get("from") ?? ""), Date.parse(query.get("until") ?? "")];
  return from < until ? { from, until } : undefined;
}

export function readSelection(query: URLSearchParams): Selection {
  return {
    devices: readNames(query.get("devices"), DEVICES_MAX),
    fields: readNames(query.get("fields"), FIELDS_MAX),
    view: readView(query),
  };
}

export function writeSelection({ devices, fields, view }: Selection): Query {
  const when =
    typeof view === "object"
      ? { from: new Date(view.from).toISOString(), until: new Date(view.until).toISOString() }
      : { last: view };
  return {
    devices: devices && JSON.stringify(devices),
    fields: fields && JSON.stringify(fields),
    ...when,
  };
}

/** By name, so that they stay as readings come; but those that fell silent long before go last. */
export function firstDevices(devices: Device[]): string[] {
  const timed = devices.flatMap(({ device, last_reading: last }) =>
    last ? [{ device, at: Date.parse(last.ts) }] : [],
  );
  const newest = Math.max(...timed.map(({ at }) => at));
  const isSilent = (at: number): number => Number(at < newest - DAY);
  return timed
    .sort((a, b) => isSilent(a.at) - isSilent(b.at))
    .slice(0, DEVICES_MAX)
    .map(({ device }) => device);
}

export function isCoordinate(field: string): boolean {
  return COORDINATE.test(field);
}

/** Coordinates say more as positions, and identifiers say nothing as lines. */
export function firstFields(fields: string[]): string[] {
  const others = fields.filter((field) => !isCoordinate(field) && !/(^|_)id$/.test(field));
  return (others.length > 0 ? others : fields).slice(0, FIELDS_MAX);
}
