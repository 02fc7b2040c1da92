/** The stretch of time that is shown, as the address has it, and the notes that belong in it. */
import type { Query } from "../../lib/api";
import { HOUR } from "../../lib/format";
import type { View } from "../../ui/chart/SpanPicker";
import type { Note } from "./model";

/** Times must be ones that the hub can read. */
const LATEST = Date.UTC(2200, 0);

export function viewOf(query: URLSearchParams): View {
  const read = (key: string): number =>
    Math.min(Math.max(Number.parseInt(query.get(key) ?? ""), 0), LATEST);
  const [from, until, last] = [read("from"), read("until"), read("last")];
  if (from < until) return { from, until };
  return last > 0 ? last : HOUR;
}

export function queryOf(view: View): Query {
  return typeof view === "number" ? { last: view } : { ...view };
}

export function notesQuery(view: View): Query {
  const time = (at: number): string => new Date(Math.max(at, 0)).toISOString();
  if (typeof view === "number") return { since: time(Date.now() - view) };
  return { since: time(view.from), until: time(view.until) };
}

/** A note about no watch in particular is shown beside each. */
export function notesOf(watch: string, notes: Note[]): Note[] {
  return notes.filter((note) => (note.watch ?? watch) === watch);
}

/** A view with the note in its middle. */
export function around(note: Note): View {
  const [from, until] = [Date.parse(note.at), Date.parse(note.until ?? note.at)];
  const margin = Math.max(until - from, HOUR / 4);
  return { from: from - margin, until: until + margin };
}
