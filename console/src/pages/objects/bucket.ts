/** A bucket's document, and the same as its form holds it. */
import { type Pair, filled } from "./object";

export type Scalar = string | number | boolean;

export interface Use {
  storlet: string;
  parameters?: Record<string, Scalar>;
  choose?: string[];
  meta?: string[];
}

export interface Settings {
  owner: string;
  quota?: string;
  meta?: Record<string, string>;
  /** "raw", "none", or a storlet's use. */
  access?: Record<string, string | Use>;
  writers?: string[];
  storlets?: string[];
  on_write?: Use;
}

export interface Bucket extends Settings {
  name: string;
  status: { objects?: number; bytes?: number };
}

/** Lists of names are text, with commas. */
export interface UseDraft {
  storlet: string;
  parameters: Pair<Scalar>[];
  choose: string;
  meta: string;
}

export type Level = "raw" | "storlet" | "none";

export interface Grant {
  party: string;
  level: Level;
  writes: boolean;
  use: UseDraft;
}

export interface Draft {
  owner: string;
  quota: string;
  types: Pair[];
  grants: Grant[];
  storlets: string;
  onWrite: UseDraft;
}

export function draftOfUse(use?: Use): UseDraft {
  return {
    storlet: use?.storlet ?? "",
    parameters: Object.entries(use?.parameters ?? {}),
    choose: use?.choose?.join(", ") ?? "",
    meta: use?.meta?.join(", ") ?? "",
  };
}

export function grantsOf({ access = {}, writers = [] }: Partial<Settings>): Grant[] {
  const levels = new Map(Object.entries(access));
  return [...new Set([...levels.keys(), ...writers])].map((party) => {
    const given = levels.get(party) ?? "none";
    const isWord = typeof given === "string";
    return {
      party,
      level: isWord ? (given.toLowerCase() as Level) : "storlet",
      writes: writers.includes(party),
      use: draftOfUse(isWord ? undefined : given),
    };
  });
}

export function draftOf(bucket: Settings): Draft {
  return {
    owner: bucket.owner,
    quota: bucket.quota ?? "",
    types: Object.entries(bucket.meta ?? {}),
    grants: grantsOf(bucket),
    storlets: bucket.storlets?.join(", ") ?? "",
    onWrite: draftOfUse(bucket.on_write),
  };
}

function some<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}

function names(text: string): string[] | undefined {
  return some(text.split(/[\s,]+/).filter(Boolean));
}

function table<T>(pairs: Pair<T>[]): Record<string, T> | undefined {
  return filled(pairs).length > 0 ? Object.fromEntries(filled(pairs)) : undefined;
}

function toUse(draft: UseDraft): Use {
  return {
    storlet: draft.storlet.trim(),
    parameters: table(draft.parameters),
    choose: names(draft.choose),
    meta: names(draft.meta),
  };
}

function build(draft: Draft): Settings {
  const grants = filled(draft.grants.map((grant): Pair<Grant> => [grant.party, grant]));
  const listed = grants.filter(([, { level, writes }]) => level !== "none" || !writes);
  return {
    owner: draft.owner,
    quota: draft.quota.trim() || undefined,
    meta: table(draft.types),
    access: table(
      listed.map(([party, { level, use }]) => [party, level === "storlet" ? toUse(use) : level]),
    ),
    writers: some(grants.filter(([, { writes }]) => writes).map(([party]) => party)),
    storlets: names(draft.storlets),
    on_write: draft.onWrite.storlet.trim() ? toUse(draft.onWrite) : undefined,
  };
}

/** A key whose meaning the form has not changed stays as it was written. */
export function settingsOf(stored: Settings, draft: Draft): Settings {
  const before = new Map(Object.entries(build(draftOf(stored))));
  const changed = Object.entries(build(draft)).filter(
    ([key, value]) => JSON.stringify(value) !== JSON.stringify(before.get(key)),
  );
  return { ...stored, ...Object.fromEntries(changed) };
}

export function sharingInWords(bucket: Settings): string {
  const inWords = ({ party, level, writes, use }: Grant): string[] => {
    const reads = { raw: "reads", storlet: `reads through ${use.storlet}`, none: "" }[level];
    const rights = [reads, writes ? "writes" : ""].filter(Boolean);
    return rights.length > 0 ? [`${party} ${rights.join(" and ")}`] : [];
  };
  const all = grantsOf(bucket).flatMap(inWords);
  return [...all.slice(0, 8), ...(all.length > 8 ? [`${all.length - 8} more`] : [])].join(", ");
}
