/** A stream's document as the text of a form, and back. Only what was edited is written, so the
 * rest stays as it is, in whichever of its forms. */
import type { Json } from "../../../lib/api";
import { parseDuration } from "../../../lib/format";
import { cellText } from "../../../lib/sql";
import { type DeclaredField, type FullStream, columnName, inLongForm } from "../../../lib/streams";

export const FIELD_KEYS = [
  "type",
  "from",
  "unit",
  "convert",
  "min",
  "max",
  "values",
  "kind",
  "optional",
] as const;
export const KEEP_KEYS = ["raw", "minute", "hour", "day", "rejects"] as const;

export type FieldKey = (typeof FIELD_KEYS)[number];
export type KeepKey = (typeof KEEP_KEYS)[number];
export type Setting = KeepKey | "topic" | "every" | "invalid" | "personal" | "infer" | "zone";
export type FieldEdit = Partial<Record<FieldKey, string>>;

/** Blank text leaves a key out. */
export interface Edits {
  /** By name. Null removes the field. */
  fields: Map<string, FieldEdit | null>;
  settings: Partial<Record<Setting, string>>;
}

type Keys = Record<string, Json | undefined>;

/** An item with a comma, a quote or an outer space stands in quotes. */
function listText(items: Json[]): string {
  const needsQuotes = (item: Json): boolean =>
    typeof item === "string" && /[,"]|^\s|\s$|^$/.test(item);
  return items
    .map((item) => (needsQuotes(item) ? JSON.stringify(item) : cellText(item)))
    .join(", ");
}

function readList(text: string): string[] {
  const items = [...text.matchAll(/\s*(?:("(?:[^"\\]|\\["\\nrt])*")\s*|([^,]*))(?:,|$)/g)];
  return items.flatMap(([, quoted, plain = ""]) =>
    quoted ? [JSON.parse(quoted) as string] : plain.trim() ? [plain.trim()] : [],
  );
}

function typeOf({ type, values }: DeclaredField): string {
  return type ?? (typeof values?.[0] === "string" ? "text" : "float");
}

export function fieldText(field: DeclaredField, key: FieldKey): string {
  if (key === "type") return typeOf(field);
  const value = field[key];
  if (value === undefined || value === false) return "";
  return key === "from" || key === "values" ? listText([value].flat()) : cellText(value);
}

/** What is no number goes as text, for the hub to explain. */
function numberOr(text: string): Json {
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

function fieldValue(key: FieldKey, text: string, type: string): Json | undefined {
  if (text === "") return undefined;
  if (key === "min" || key === "max") return numberOr(text);
  if (key === "optional") return true;
  if (key !== "from" && key !== "values") return text;
  const items = readList(text);
  if (key === "from") return items.length === 1 ? items[0] : items;
  if (type === "bool")
    return items.map((item) => (/^(true|false)$/.test(item) ? item === "true" : item));
  return type === "float" || type === "int" ? items.map(numberOr) : items;
}

function editField(field: DeclaredField, edit: FieldEdit): Keys {
  const type = edit.type ?? typeOf(field);
  const edited: Keys = { ...field, type, inferred: undefined };
  for (const key of FIELD_KEYS)
    if (edit[key] !== undefined) edited[key] = fieldValue(key, edit[key].trim(), type);
  return edited;
}

function keepOf({ keep }: FullStream): Keys {
  return typeof keep === "object" ? { ...keep } : { raw: keep };
}

function timeOf({ time }: FullStream): Keys {
  return typeof time === "object" && !Array.isArray(time) ? { ...time } : { from: time };
}

export function settingText(stream: FullStream, setting: Setting): string {
  switch (setting) {
    case "infer":
      return (stream.infer ?? !stream.fields) ? "true" : "";
    case "personal":
      return stream.personal ? "true" : "";
    case "invalid":
      return stream.invalid ?? "reject";
    case "zone":
      return cellText(timeOf(stream).zone);
    case "topic":
    case "every":
      return stream[setting] ?? "";
    default:
      return cellText(keepOf(stream)[setting]);
  }
}

function orNothing(keys: Keys): Keys | undefined {
  return Object.values(keys).some((value) => value !== undefined) ? keys : undefined;
}

function editFields(stream: FullStream, edits: Edits["fields"]): Keys {
  const fields = new Map<string, unknown>(Object.entries(stream.fields ?? {}));
  const before = new Map(Object.entries(stream.fields ?? {}));
  for (const [name, edit] of edits)
    if (edit) fields.set(name, editField(inLongForm(before.get(name)), edit));
    else fields.delete(name);
  return Object.fromEntries(fields) as Keys;
}

/** The document to put. */
export function applyEdits(stream: FullStream, { fields, settings }: Edits): Keys {
  const body = { ...stream, status: undefined } as Keys;
  const [keep, time] = [keepOf(stream), timeOf(stream)];
  if (fields.size > 0) body.fields = editFields(stream, fields);
  // A stream with no fields infers them, and must not stop unasked when it gets its first.
  if (fields.size > 0 && !stream.fields) body.infer ??= true;
  for (const [setting, text] of Object.entries(settings)) {
    const value = text.trim() || undefined;
    if (setting === "infer" || setting === "personal") body[setting] = value !== undefined;
    else if (setting === "zone") body.time = orNothing({ ...time, zone: value });
    else if (KEEP_KEYS.some((key) => key === setting))
      body.keep = orNothing(Object.assign(keep, { [setting]: value }));
    else body[setting] = value;
  }
  return body;
}

/** Whether stored messages might have become other readings under these edits. */
export function changesReadings({ fields, settings }: Edits): boolean {
  return fields.size > 0 || ["topic", "invalid", "infer", "zone"].some((key) => key in settings);
}

/** What would be kept for less long than it is, and for how long. */
export function shortenedKeep(stream: FullStream, { settings }: Edits): [KeepKey, string][] {
  const textOf = (key: KeepKey, edited: Edits["settings"]): string =>
    (edited[key] ?? settingText(stream, key)).trim() ||
    (key === "rejects" ? textOf("raw", edited) : "");
  const length = (text: string): number => parseDuration(text.replaceAll(" ", "")) ?? Infinity;
  return KEEP_KEYS.filter((key) => length(textOf(key, settings)) < length(textOf(key, {}))).map(
    (key) => [key, textOf(key, settings)],
  );
}

export function checkNewName(name: string, taken: string[]): void {
  if (columnName(name) === "") throw new Error("a field's name needs a letter or a digit");
  if (taken.some((each) => columnName(each) === columnName(name)))
    throw new Error(`there is already a field "${columnName(name)}"`);
}
