/** Forms keep only what was typed, so that a key which nobody touched is saved as it was. */
import type { Json } from "../../lib/api";
import { toLines } from "../../lib/schema";

export type Keys = Record<string, Json | undefined>;
export type Edits = Record<string, string>;

/** Each edit is a list, one item a line. A blank one takes its key out. */
export function withLists(stored: Keys, edits: Edits): Keys {
  const lists = Object.entries(edits).map(([key, text]): [string, Json | undefined] => {
    const items = toLines(text);
    return [key, items.length > 0 ? items : undefined];
  });
  return { ...stored, ...Object.fromEntries(lists) };
}
