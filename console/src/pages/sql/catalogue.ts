/** The tables that a party can query. */
import { identifier } from "../../lib/sql";

/** A stream or a contract, with its rollups and rejects. */
export interface Family {
  name: string;
  tables: string[];
}

const ENDINGS = ["", "_minute", "_hour", "_day", "_rejects"];

export function families(tables: string[]): Family[] {
  const all = new Set(tables);
  const names = new Set(tables.map((table) => table.replace(/_(minute|hour|day|rejects)$/, "")));
  return [...names].sort().map((name) => ({
    name,
    tables: ENDINGS.map((ending) => name + ending).filter((table) => all.has(table)),
  }));
}

export function newestRows(table: string): string {
  const time = table.endsWith("_rejects") ? "_received" : "ts";
  return `SELECT *\nFROM ${identifier(table)}\nORDER BY ${time} DESC\nLIMIT 100`;
}

export function shortType(type: string): string {
  return type === "TIMESTAMP WITH TIME ZONE" ? "timestamptz" : type.toLowerCase();
}
