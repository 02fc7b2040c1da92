/** Posting a file as a table, and the hub's words about it in the terms of this page. */
import { type Json, path, post } from "../../../lib/api";

/** The route's own limit. */
export const FILE_BYTES_MAX = 16 * 2 ** 20;

/** By the names of the route's parameters. */
export const LABELS = {
  "time-column": "Time column",
  "time-format": "Time format",
  "date-order": "Date order",
  zone: "Time zone",
  "device-column": "Device column",
  device: "Device name",
  missing: "Missing values",
  decimal: "Decimal mark",
  separator: "Separator",
  encoding: "Encoding",
  header: "Header line",
  columns: "Column names",
  records: "Path to the records",
};

export type Option = keyof typeof LABELS;
export type Options = Partial<Record<Option, string>>;

export interface FileColumn {
  heading: string;
  use: string;
  type: string;
  unit: string;
  missing: number;
  key?: string;
}

export interface FileRow {
  line: number;
  reading: Record<string, Json>;
}

export interface Preview {
  format: string;
  device: string;
  time: string;
  rows?: string;
  columns: FileColumn[];
  readable: number;
  first: FileRow[];
}

export interface Receipt {
  stored: number;
  duplicates: number;
  rejected: number;
  errors: { line: number; reason: string }[];
  warnings?: string[];
}

export interface Rehearsal extends Receipt {
  preview: Preview;
}

/** The hub names the flags of `weir import`. */
export function inPageTerms(text: string): string {
  const labels = new Map(Object.entries(LABELS));
  return text
    .replace(/^the body: | \(here, --a-flag X is \?a-flag=X\)$/g, "")
    .replace(/--([a-z-]+)(=?)/g, (flag, name: string, equals: string) =>
      labels.has(name) ? `“${labels.get(name) ?? ""}”${equals && " as "}` : flag,
    );
}

/** The bytes go as they are, for only the hub knows their encoding. */
export function postTable<T extends Receipt>(
  stream: string,
  file: Blob,
  query: Options & { "dry-run"?: "true" },
  signal?: AbortSignal,
): Promise<T> {
  const headers = { "Content-Type": "text/csv" };
  return post<T>(path`streams/${stream}/readings`, file, { query, headers, signal }).catch(
    (error: unknown) => {
      if (error instanceof Error && !signal?.aborted) error.message = inPageTerms(error.message);
      throw error;
    },
  );
}

/** A name for a new stream, from a file's. */
export function suggestName(file: string): string {
  const name = file
    .replace(/(\.[a-z]{2,7})?(\.gz)?$/i, "")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "_")
    .slice(0, 40)
    .replace(/^_|_$/g, "");
  if (/^audit$|_(rejects|minute|hour|day)$/.test(name))
    return `${name}_data`.replace(/^\d/, "data_$&");
  return /^[a-z]/.test(name) ? name : `data_${name}`.replace(/_$/, "");
}
