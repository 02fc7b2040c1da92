/** Which devices, fields and time the charts show. It lives in the address. */
import type { Query } from "../../../lib/api";
import { DAY } from "../../../lib/format";
import { href } from "../../../lib/route";
import { COLOURS } from "../../../ui/chart/model";
import { type View, readView, writeView } from "../../../ui/chart/view";
import type { Device } from "../devices/device";

export const DEVICES_MAX = COLOURS;
export const FIELDS_MAX = 12;
const COORDINATE = /(^|_)(lat|latitude|lon|lng|long|longitude)$/;

export interface Selection {
  devices?: string[];
  fields?: string[];
  view?: View;
}

function readNames(text: string | null, most: number): string[] | undefined {
  try {
    const names = (JSON.parse(text ?? "") as unknown[]).filter((each) => typeof each === "string");
    return names.length > 0 ? [...new Set(names)].slice(0, most) : undefined;
  } catch {
    return undefined;
  }
}

export function readSelection(query: URLSearchParams): Selection {
  return {
    devices: readNames(query.get("devices"), DEVICES_MAX),
    fields: readNames(query.get("fields"), FIELDS_MAX),
    view: readView(query),
  };
}

export function writeSelection({ devices, fields, view }: Selection): Query {
  return {
    devices: devices && JSON.stringify(devices),
    fields: fields && JSON.stringify(fields),
    ...writeView(view),
  };
}

/** The address of one device's charts. */
export function chartsOf(stream: string, device: string): string {
  return href(["streams", stream], writeSelection({ devices: [device] }));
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
