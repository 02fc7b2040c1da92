/** What the hub says of one subject, and what follows from it. */
import type { Load } from "../../../lib/load";

/** The console acts for a subject, and the resident's page as one. */
export interface Person {
  name: string;
  isSelf: boolean;
}

export interface Tenancy {
  stream: string;
  device: string;
  from?: string;
  until?: string;
}

export interface FieldLists {
  mandatory: string[];
  optional: string[];
  anonymised: string[];
}

export interface Choice extends FieldLists {
  purpose: string;
  text: string;
  edition: string;
  state: "unanswered" | "given" | "withdrawn" | "lapsed";
  /** The optional ones that are agreed. */
  fields: string[];
  since?: string;
  /** A party, or "subject". */
  by?: string;
  contracts: { contract: string; consumer: string }[];
}

export interface Listing {
  owner: string;
  devices: Tenancy[];
  streams: { stream: string; personal: boolean }[];
  items: Choice[];
}

export interface Reader {
  party: string;
  contract?: string;
  stream?: string;
  purpose?: string;
  actions: string[];
  count: number;
  first: string;
  last: string;
}

export interface Receipt {
  number?: number;
  state: "rehearsed" | "under_way" | "done";
  by: string;
  requested: string;
  finished?: string;
  error?: string;
  readings?: number;
  messages?: number;
  rejects?: number;
  buckets?: number;
  retained?: number;
  wills?: number;
  figures?: number;
  metadata?: number;
  queries?: number;
  damaged?: number;
  shared_buckets?: number;
  deltas?: number;
  streams?: { stream: string; readings?: number }[];
  recipients?: Reader[];
}

/** After an answer, a listing that could not be loaded again would still show the old one. */
export function unlessStale<T>(load: Load<T>): Load<T> {
  return load.error === undefined ? load : { ...load, data: undefined };
}

export function unique(names: string[]): string[] {
  return [...new Set(names)];
}

export function haveSame(one: string[], other: string[]): boolean {
  return one.every((each) => other.includes(each)) && other.every((each) => one.includes(each));
}

/** What any yes shares, besides time and device. A field that is only anonymised is shared too. */
export function necessary({ mandatory, optional, anonymised }: FieldLists): string[] {
  return unique([...mandatory, ...anonymised]).filter(
    (field) => !optional.includes(field) && field !== "device" && field !== "ts",
  );
}

export function consumers(choice: Choice): string[] {
  return unique(choice.contracts.map(({ consumer }) => consumer));
}

/** The streams that are not personal, and so are shared whatever the subject answers. */
export function uncovered({ streams }: Listing): string[] {
  return streams.filter(({ personal }) => !personal).map(({ stream }) => stream);
}

/** The purposes to show at once. Those that nobody asks for wait, unless there are no others. */
export function foremost(choices: Choice[], most: number): string[] {
  const pressing = choices.filter(
    ({ contracts, state }) => contracts.length > 0 || state === "given" || state === "lapsed",
  );
  return (pressing.length > 0 ? pressing : choices.slice(0, most)).map(({ purpose }) => purpose);
}
