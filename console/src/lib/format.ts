/** Numbers and times as people read them. Times are in the browser's zone. */

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
/** In place of a value that there is none of. */
export const NONE = "–";

const LOCALE = "en-GB";
const UNITS = { d: DAY, h: HOUR, m: MINUTE, s: SECOND, ms: 1 };
const large = new Intl.NumberFormat(LOCALE, { maximumFractionDigits: 2 });
const small = new Intl.NumberFormat(LOCALE, { maximumSignificantDigits: 3 });
const days = new Intl.DateTimeFormat(LOCALE, { dateStyle: "medium" });
const seconds = new Intl.DateTimeFormat(LOCALE, { dateStyle: "medium", timeStyle: "medium" });
const zones = new Intl.DateTimeFormat(LOCALE, { timeZoneName: "short" });

type Maybe<T> = T | null | undefined;

export function number(value: Maybe<number>): string {
  if (value === null || value === undefined) return NONE;
  return (Math.abs(value) < 1 ? small : large).format(value);
}

/** "1 device", "2 devices". */
export function count(value: number, one: string, many = `${one}s`): string {
  return `${number(value)} ${value === 1 ? one : many}`;
}

const SYMBOLS = new Map([
  ["degC", "°C"],
  ["Cel", "°C"],
  ["degF", "°F"],
  ["m3", "m³"],
  ["m3/h", "m³/h"],
  ["ug/m3", "µg/m³"],
]);

export function symbol(unit: string): string {
  return SYMBOLS.get(unit) ?? unit;
}

export function quantity(value: Maybe<number>, unit?: string): string {
  if (value === null || value === undefined || !unit) return number(value);
  return `${number(value)}${unit === "%" ? "" : "\u00a0"}${symbol(unit)}`;
}

export function bytes(value: Maybe<number>): string {
  if (value === null || value === undefined) return NONE;
  const names = ["B", "KB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), names.length - 1);
  const scaled = value / 1024 ** power;
  return quantity(Number(scaled.toFixed(scaled < 10 ? 1 : 0)), names[power]);
}

/** Rounded to its largest unit: "250 ms", "1.5 min". */
export function duration(milliseconds: Maybe<number>): string {
  if (milliseconds === null || milliseconds === undefined) return NONE;
  const [name, size] = Object.entries(UNITS).find(([, each]) => Math.abs(milliseconds) >= each) ?? [
    "ms",
    1,
  ];
  const scaled = milliseconds / size;
  return quantity(
    Number(scaled.toFixed(Math.abs(scaled) < 10 ? 1 : 0)),
    name === "m" ? "min" : name,
  );
}

/** A duration as documents have it, such as "90s" or "1h30m", in milliseconds. */
export function parseDuration(text: string): number | undefined {
  const part = /(\d+(?:\.\d+)?)(ms|[smhd])/g;
  if (text === "" || text.replace(part, "") !== "") return undefined;
  return [...text.matchAll(part)].reduce(
    (sum, [, amount, unit]) => sum + Number(amount) * UNITS[unit as keyof typeof UNITS],
    0,
  );
}

function formatTime(format: Intl.DateTimeFormat, at: Maybe<string | number>): string {
  if (at === null || at === undefined) return NONE;
  const moment = new Date(at);
  return Number.isNaN(moment.getTime()) ? String(at) : format.format(moment);
}

export function date(at: Maybe<string | number>): string {
  return formatTime(days, at);
}

export function time(at: Maybe<string | number>): string {
  return formatTime(seconds, at);
}

/** The browser's zone at that moment, such as "CET" or "GMT-5". */
export function zone(at: number): string {
  return zones.formatToParts(at).find(({ type }) => type === "timeZoneName")?.value ?? "local time";
}

/** "just now", "5 min ago", "in 2 d". */
export function ago(at: string | number, now: number): string {
  const past = now - new Date(at).getTime();
  if (Math.abs(past) < 5 * SECOND) return "just now";
  const size = Object.values(UNITS).find((each) => Math.abs(past) >= each) ?? 1;
  const length = duration(Math.floor(Math.abs(past) / size) * size);
  return past > 0 ? `${length} ago` : `in ${length}`;
}

/** The hub's messages start in lower case, and have no full stop. */
export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$|\n/.test(text) ? "" : ".");
}

/** "flow_temp" as "Flow temp". */
export function words(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}

/** "a, b or c". A long list ends with how many more there are. */
export function series(items: string[], joint: "and" | "or" = "and", most = Infinity): string {
  const shown =
    items.length > most
      ? [...items.slice(0, most - 1), `${items.length - most + 1} more`]
      : [...items];
  const last = shown.pop() ?? "";
  return shown.length > 0 ? `${shown.join(", ")} ${joint} ${last}` : last;
}

/** At most `length` characters. It keeps the end too, where names of a series differ. */
export function shorten(text: string, length: number): string {
  const letters = Array.from(text);
  if (letters.length <= length) return text;
  const tail = Math.floor(length / 3);
  const head = letters.slice(0, length - tail - 1);
  return [...head, "…", ...letters.slice(letters.length - tail)].join("");
}

/** A time as a datetime-local field has it, to the minute; or empty. */
export function toLocalField(at: Maybe<string | number>): string {
  const moment = new Date(at ?? NaN);
  if (Number.isNaN(moment.getTime())) return "";
  const shifted = new Date(moment.getTime() - moment.getTimezoneOffset() * MINUTE);
  return shifted.toISOString().slice(0, "2000-01-01T00:00".length);
}

/** Such a field's text as the hub takes times, if it has any. */
export function fromLocalField(text: string): string | undefined {
  return Number.isNaN(Date.parse(text)) ? undefined : new Date(text).toISOString();
}
