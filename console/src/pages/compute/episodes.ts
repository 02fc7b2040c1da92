/** A rule's entries, paired into the stretches for which each alert stood. */

export interface Entry {
  ts: string;
  device: string;
  state?: unknown;
  group?: unknown;
}

export interface Episode {
  device: string;
  group?: string;
  raised: number;
  cleared?: number;
  /** `moment` is of a rule that clears nothing. `forgotten` was raised again with no clearing, as
   * after a change of the rule. */
  state: "open" | "cleared" | "moment" | "forgotten";
}

/** Entries are in the order in which they were written. One that clears nothing is passed over. */
export function episodesOf(
  entries: Entry[],
  rule: { each?: boolean; grouped: boolean },
): Episode[] {
  const episodes: Episode[] = [];
  const open = new Map<string, Episode>();
  for (const entry of entries) {
    const { device } = entry;
    const at = Date.parse(entry.ts);
    const group = rule.grouped && typeof entry.group === "string" ? entry.group : undefined;
    const key = group ?? device;
    const last = open.get(key);
    open.delete(key);
    if (entry.state !== "raised") {
      if (last) Object.assign(last, { state: "cleared", cleared: at });
      continue;
    }
    if (last) last.state = "forgotten";
    const episode: Episode = { device, group, raised: at, state: rule.each ? "moment" : "open" };
    episodes.push(episode);
    if (!rule.each) open.set(key, episode);
  }
  return episodes;
}

/** Those of the device, and of any group in which it raised one. */
export function episodesAbout(episodes: Episode[], device: string): Episode[] {
  const keyOf = (each: Episode): string => each.group ?? each.device;
  const keys = new Set(episodes.filter((each) => each.device === device).map(keyOf));
  return episodes.filter((each) => keys.has(keyOf(each)));
}
