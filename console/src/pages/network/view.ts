/** The stretch of time that is shown, and the notes that belong in it. */
import type { Query } from "../../lib/api";
import { HOUR, MINUTE } from "../../lib/format";
import type { View } from "../../ui/chart/view";
import type { Note } from "./model";

const OPENINGS = [MINUTE, 5 * MINUTE, 15 * MINUTE];

/** The last hour, or less if a history of this age would be a sliver of that. */
export function openingView(age: number): View {
  return OPENINGS.find((length) => age <= length) ?? HOUR;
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
