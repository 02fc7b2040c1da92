/** Queries. Any name or text that goes into one passes `identifier` or `literal`. */
import { ApiError, type Json, send } from "./api";

/** An integer that a number cannot hold is a bigint. */
export type Cell = Json | bigint;

export interface Result {
  columns: { name: string; type: string }[];
  rows: Cell[][];
  stats: { files_total: number; files_read: number; elapsed_ms: number };
}

/** The hub allows more than a page can parse and stay usable. */
const SHOWN_MEGABYTES_MAX = 32;

export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function literal(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

export function instant(milliseconds: number): string {
  return `TIMESTAMPTZ ${literal(new Date(milliseconds).toISOString())}`;
}

function keepExact(_key: string, value: unknown, context?: { source?: string }): unknown {
  const source = context?.source ?? "";
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value);
  return isRounded && /^-?\d+$/.test(source) ? BigInt(source) : value;
}

export async function query(sql: string, signal?: AbortSignal): Promise<Result> {
  const reply = await send("POST", "sql", { body: { sql }, signal });
  if (Number(reply.headers.get("Content-Length")) > SHOWN_MEGABYTES_MAX * 2 ** 20) {
    await reply.body?.cancel();
    const advice = "add a LIMIT, or download it";
    throw new ApiError(413, `a result of over ${SHOWN_MEGABYTES_MAX} MB is not shown: ${advice}`);
  }
  const text = await reply.text();
  // A reviver makes parsing many times slower, so it is used only where it can matter.
  return JSON.parse(text, /[[,:]-?\d{16}/.test(text) ? keepExact : undefined) as Result;
}

/** Each row as an object, by its columns' names. */
export async function records<T>(sql: string, signal?: AbortSignal): Promise<T[]> {
  const { columns, rows } = await query(sql, signal);
  return rows.map((row) => Object.fromEntries(columns.map(({ name }, i) => [name, row[i]])) as T);
}

export function isNumeric(type: string): boolean {
  return /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\))$/.test(type);
}

/** A cell as it is, for a table. NULL is empty. */
export function cellText(cell: Cell | undefined): string {
  if (cell === null || cell === undefined) return "";
  if (typeof cell !== "object") return String(cell);
  const part = (each: Cell | undefined): string =>
    typeof each === "string" || each === null ? JSON.stringify(each) : cellText(each);
  if (Array.isArray(cell)) return `[${cell.map(part).join(",")}]`;
  return `{${Object.entries(cell)
    .map(([key, each]) => `${part(key)}:${part(each)}`)
    .join(",")}}`;
}
