/** The keys of each kind of document, from the API's description, and their values as form text. */
import { type Json, get } from "./api";

export interface Key {
  name: string;
  types: string[];
  required: boolean;
}

interface Schema {
  $ref?: string;
  type?: string | string[];
  properties?: Record<string, Schema>;
  required?: string[];
}

interface Description {
  paths: Record<string, { put?: { requestBody: { content: Record<string, { schema: Schema }> } } }>;
  components: { schemas?: Record<string, Schema> };
}

/** In the order in which the hub declares them, without `kind`, `name` and `status`. */
export async function keysOf(kinds: string, signal: AbortSignal): Promise<Key[]> {
  const { paths, components } = await get<Description>("openapi.json", { signal });
  const resolve = (schema: Schema = {}): Schema =>
    components.schemas?.[schema.$ref?.split("/").at(-1) ?? ""] ?? schema;
  const body = paths[`/v1/${kinds}/{name}`]?.put?.requestBody.content["application/json"];
  const { properties = {}, required = [] } = resolve(body?.schema);
  return Object.entries(properties)
    .filter(([name]) => !["kind", "name", "status"].includes(name))
    .map(([name, schema]) => ({
      name,
      types: [resolve(schema).type ?? []].flat().filter((type) => type !== "null"),
      required: required.includes(name),
    }));
}

/** A list of text has one item a line. Anything else with parts is JSON. */
export function toText(value: Json | undefined): string {
  if (value === undefined || value === null) return "";
  if (typeof value !== "object") return String(value);
  const isLines = Array.isArray(value) && value.every((each) => typeof each === "string");
  return isLines ? value.join("\n") : JSON.stringify(value, null, 2);
}

export function toLines(text: string): string[] {
  return text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

/** Blank text leaves the key out. What fits no type goes as text, for the hub to explain. */
export function fromText(key: Key, text: string): Json | undefined {
  const trimmed = text.trim();
  const may = (type: string): boolean => key.types.includes(type);
  if (trimmed === "") return undefined;
  if ((may("object") && trimmed.startsWith("{")) || (may("array") && trimmed.startsWith("["))) {
    try {
      return JSON.parse(trimmed) as Json;
    } catch (error) {
      throw new Error(`"${key.name}" is not valid JSON: ${(error as Error).message}`);
    }
  }
  if (may("boolean") && ["true", "false"].includes(trimmed)) return trimmed === "true";
  if ((may("number") || may("integer")) && Number.isFinite(Number(trimmed))) return Number(trimmed);
  return may("array") && (!may("string") || trimmed.includes("\n")) ? toLines(text) : text;
}
