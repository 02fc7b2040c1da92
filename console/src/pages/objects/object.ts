/** Keys and metadata, and how they travel in routes and headers. */
import { type Json, type Query, path } from "../../lib/api";
import { shorten, time } from "../../lib/format";

/** In addresses, where no bucket can have such a name. */
export const SEARCH = "_search";
export const LAKE = "_lake";

/** A party that is limited to a storlet is not told `bytes`, `modified` or `sha256`. */
export interface Item {
  bucket: string;
  key: string;
  media_type?: string;
  bytes?: number;
  modified?: string;
  sha256?: string;
  meta: Record<string, Json>;
}

export interface Listing {
  items: Item[];
  next?: string | null;
}

export type Pair<T = string> = [name: string, value: T];

export function bucketRoute(bucket: string): string {
  if (!/^[a-z]\w*$/.test(bucket)) throw new Error(`there is no bucket "${bucket}"`);
  return path`objects/${bucket}`;
}

export function objectRoute(bucket: string, key: string): string {
  if (key === "") throw new Error("an object needs a key");
  return bucketRoute(bucket) + path`/${key}`;
}

/** Without the rows that are blank. Two with one name would lose one of their values. */
export function filled<T>(pairs: Pair<T>[], same = (name: string) => name): Pair<T>[] {
  const kept = pairs
    .map(([name, value]): Pair<T> => [name.trim(), value])
    .filter(([name, value]) => name !== "" || value !== "");
  const seen = new Set<string>();
  for (const [name] of kept) {
    if (name === "") throw new Error("a row has a value but no name");
    if (seen.has(same(name))) throw new Error(`"${name}" is given twice`);
    seen.add(same(name));
  }
  return kept;
}

/** A header's value is bytes, and fetch sends each character as one. The hub reads UTF-8. */
export function metaHeaders(pairs: Pair[]): Record<string, string> {
  const spelling = (name: string): string => name.toLowerCase().replaceAll("_", "-");
  const headers = filled(pairs, spelling).map(([name, value]): Pair => {
    if (!/^[\w-]+$/.test(name))
      throw new Error(`the metadata name "${name}" may have only a to z, digits, - and _`);
    if (/(?!\t)\p{Cc}|\p{Cs}/u.test(value))
      throw new Error(`the value of "${name}" has a character that is not text`);
    return [`X-Meta-${spelling(name)}`, String.fromCharCode(...new TextEncoder().encode(value))];
  });
  return Object.fromEntries(headers);
}

export function storletQuery(storlet: string, parameters: Pair[]): Query {
  const given = filled(parameters);
  const wrong = given.find(([name]) => !/^\w+$/.test(name) || name === "storlet");
  if (wrong) throw new Error(`no parameter can be named "${wrong[0]}"`);
  return { ...Object.fromEntries(given), storlet };
}

/** Each level of a key or a prefix, with its slash, and the prefix that ends with it. */
export function levelsOf(key: string): { text: string; prefix: string }[] {
  return [...key.matchAll(/[^/]*\/|[^/]+/g)].map(({ 0: text, index }) => ({
    text,
    prefix: key.slice(0, index + text.length),
  }));
}

export function folderOf(key: string): string {
  return key.slice(0, key.lastIndexOf("/") + 1);
}

export function fileName(key: string): string {
  return key.split("/").findLast(Boolean) ?? "object";
}

/** A lake file has the least and greatest value of each column. */
export function valueInWords(value: Json | undefined): string {
  if (value === null || value === undefined) return "unknown";
  if (typeof value !== "object") return String(value);
  if (Array.isArray(value)) return value.map(valueInWords).join(", ");
  const [least = "", greatest = ""] = [value.min, value.max]
    .map(valueInWords)
    .map((bound) => (/^\d{4}-\d\d-\d\dT.*Z$/.test(bound) ? time(bound) : bound));
  return least === greatest ? least : `${least} to ${greatest}`;
}

export function metaInWords({ bucket, meta }: Item): string {
  const isBookkeeping = (name: string): boolean => bucket === LAKE && /^(_|stream$)/.test(name);
  const text = Object.entries(meta)
    .filter(([name]) => !isBookkeeping(name))
    .map(([name, value]) => `${name}: ${valueInWords(value)}`)
    .join(" · ");
  return shorten(text, 240);
}

/** SVG and HTML count as text, so they are shown as their source and never run. */
export function previewKind(mediaType = ""): "picture" | "text" | undefined {
  const type = mediaType.replace(/\s*;.*/s, "").toLowerCase();
  if (/^image\/(png|jpeg|gif|webp|avif|bmp)$/.test(type)) return "picture";
  return /^text\/|[/+](json|x-ndjson|xml|yaml|x-yaml)$/.test(type) ? "text" : undefined;
}
