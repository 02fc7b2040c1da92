/** A stream's document, as far as several pages read it. */
import type { Json } from "./api";

export type FieldType = "float" | "int" | "bool" | "text" | "time";

export const TYPE_NAMES = new Map<string, string>([
  ["float", "Number"],
  ["int", "Whole number"],
  ["bool", "True or false"],
  ["text", "Text"],
  ["time", "Time"],
]);

export interface StreamField {
  type?: FieldType;
  from?: string;
  unit?: string;
  convert?: string;
  min?: number;
  max?: number;
  kind?: string;
  values?: Json[];
  optional?: boolean;
  inferred?: boolean;
}

export interface Stream {
  name: string;
  owner: string;
  topic?: string;
  every?: string;
  personal?: boolean;
  fields?: Record<string, StreamField>;
  status: {
    automatic: boolean;
    readings: number;
    rejects: number;
    files: number;
    bytes: number;
    /** The columns that it has. One that is converted says to which unit. */
    fields: Record<string, { type: FieldType; unit?: string }>;
    warnings?: string[];
  };
}

export type Tier = "raw" | "minute" | "hour" | "day";
export type Paths = string | string[];

/** All of the document that the console edits, with the short forms that the hub gives back. */
export interface FullStream extends Omit<Stream, "fields"> {
  fields?: Record<string, DeclaredField | FieldType | null>;
  infer?: boolean;
  invalid?: string;
  time?: Paths | { from?: Paths; zone?: string; format?: string };
  keep?: string | Partial<Record<Tier | "rejects", string>>;
  offer?: Json;
}

export interface DeclaredField extends Omit<StreamField, "from"> {
  from?: Paths;
}

/** The column that a declared field makes. */
export function columnName(field: string): string {
  return field
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, "_")
    .replace(/^_|_$/g, "");
}

export function inLongForm(field: DeclaredField | FieldType | null | undefined): DeclaredField {
  return typeof field === "string" ? { type: field } : (field ?? {});
}

export function fieldOf(stream: FullStream, column: string): DeclaredField {
  const declared = Object.entries(stream.fields ?? {});
  return inLongForm(declared.find(([name]) => columnName(name) === column)?.[1]);
}

/** The unit that a field's values are in. Only the hub knows which one `si` comes to, and a plain
 * fraction has none. */
export function unitOf({ unit, convert }: DeclaredField, converted?: string): string | undefined {
  const stored =
    converted ?? (convert?.trim().toLowerCase() === "si" ? "SI units" : convert) ?? unit;
  return stored === "1" ? undefined : stored;
}

export function storedUnit(stream: FullStream, column: string): string | undefined {
  return unitOf(fieldOf(stream, column), stream.status.fields[column]?.unit);
}
