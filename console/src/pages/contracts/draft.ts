/** A document under a form. Only what the user has touched is written, so the rest stays exact. */
import type { Json } from "../../lib/api";
import { fromLocalField, toLocalField } from "../../lib/format";
import { toLines, toText } from "../../lib/schema";
import { amountText, parseTime } from "./terms";

export type Kind = "text" | "number" | "lines" | "names" | "commas" | "flag" | "time";

/** By paths such as "quality.age". */
export type Edits = ReadonlyMap<string, { kind: Kind; text: string }>;

type Section = Record<string, Json | undefined>;

function sectionOf(value: unknown): Section {
  return typeof value === "object" && value !== null ? (value as Section) : {};
}

export function valueAt(document: unknown, path: string): Json | undefined {
  const step = (value: unknown, key: string): Json | undefined =>
    Object.hasOwn(sectionOf(value), key) ? sectionOf(value)[key] : undefined;
  return path.split(".").reduce(step, document as Json);
}

/** A section that is left with no keys goes too. */
function withValue(whole: unknown, [key, ...rest]: string[], value?: Json): Json | undefined {
  if (key === undefined) return value;
  const changed = { ...sectionOf(whole), [key]: withValue(valueAt(whole, key), rest, value) };
  const entries = Object.entries(changed).filter(([, each]) => each !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function textOf(kind: Kind, value: Json | undefined): string {
  if (kind === "time") return toLocalField(parseTime(toText(value)));
  if (kind === "commas") return toLines(toText(value)).join(", ");
  return typeof value === "number" ? amountText(value) : toText(value);
}

/** With a decimal comma too, unless it could be one between thousands. */
function toNumber(text: string): number | undefined {
  return /^-?(\d*\.?\d+|\d+,\d\d?)$/.test(text) ? Number(text.replace(",", ".")) : undefined;
}

/** What is no number goes as text, for the hub to explain. */
function fromText(kind: Kind, text: string): Json | undefined {
  // With no name ticked the list is empty, for leaving it out would mean all of them.
  if (kind === "names") return toLines(text);
  const trimmed = text.trim();
  if (trimmed === "") return undefined;
  if (kind === "number") return toNumber(trimmed) ?? trimmed;
  if (kind === "lines") return toLines(text);
  if (kind === "commas") return [...new Set(toLines(text.replaceAll(",", "\n")))];
  if (kind === "flag") return trimmed === "true" || undefined;
  return kind === "time" ? (fromLocalField(trimmed) ?? trimmed) : trimmed;
}

export const USUAL_PRICE = { currency: "EUR", per: "month" };

/** Terms and offers both have a `price`, which is whole or absent. */
export function applyEdits<T extends object>(document: T, edits: Edits): T {
  let result: unknown = document;
  for (const [path, { kind, text }] of edits)
    result = withValue(result, path.split("."), fromText(kind, text));
  const price = sectionOf(valueAt(result, "price"));
  const whole = price.amount === undefined ? undefined : { ...USUAL_PRICE, ...price };
  return (withValue(result, ["price"], whole) ?? {}) as T;
}
