/** The stretch of time that charts show, and its place in an address. */
import type { Query } from "../../lib/api";
import { LONGEST, type Span } from "./model";

/** A number is a length that ends now, and moves on. */
export type View = number | Span;

export function spanOf(view: View, now = Date.now()): Span {
  return typeof view === "number" ? { from: now - view, until: now } : view;
}

export function readView(query: URLSearchParams): View | undefined {
  const last = Number(query.get("last"));
  if (last > 0 && last <= LONGEST) return last;
  const [from, until] = [Date.parse(query.get("from") ?? ""), Date.parse(query.get("until") ?? "")];
  return from < until ? { from, until } : undefined;
}

export function writeView(view: View | undefined): Query {
  if (typeof view !== "object") return { last: view };
  return { from: new Date(view.from).toISOString(), until: new Date(view.until).toISOString() };
}
