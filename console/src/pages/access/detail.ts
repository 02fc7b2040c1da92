/** An audit entry's detail, in words. A key that is not known here is still shown. */
import type { Json } from "../../lib/api";
import { words } from "../../lib/format";
import type { Entry } from "./trail";

const LABELS = new Map([
  ["from", "Address"],
  ["route", "Request"],
  ["sql", "Query"],
  ["status", "Answer"],
  ["policy", "Denied by the policy"],
  ["alerts", "Alerted by"],
  ["key", "Object"],
  ["count", "Times"],
  ["cut", "Cut short"],
  ["erased_by", "Erased by entry"],
]);
const ANSWERS = new Map([
  [400, "Invalid request"],
  [401, "No valid token"],
  [403, "Not allowed"],
  [404, "Absent, or not theirs to see"],
  [409, "In conflict with what is stored"],
  [412, "The object was not as expected"],
  [413, "Past a limit"],
  [429, "Too many requests"],
  [503, "The hub could not store it"],
]);
/** These are in the entry's own dialog, and would only crowd a list. */
const BACKGROUND = ["Address", "Request"];

function inWords(value: Json | undefined): string {
  if (value === null || value === undefined) return "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "object") return String(value);
  if (Array.isArray(value))
    return value.map(inWords).join(value.some((each) => typeof each === "object") ? "; " : ", ");
  return Object.entries(value)
    .map(([key, each]) => `${key.replaceAll("_", " ")} ${inWords(each)}`)
    .join(", ");
}

function parse(detail: string): Record<string, Json> {
  try {
    return JSON.parse(detail) as Record<string, Json>;
  } catch {
    return { unreadable: detail };
  }
}

function factOf(key: string, value: Json, isNew: boolean): [string, string] {
  if (key === "created" && typeof value === "boolean") return ["New", value ? "yes" : ""];
  if (key === "changed" && isNew) return ["With", inWords(value)];
  if (key === "sql_withheld") return ["Query", "withheld, as it also reads others' tables"];
  const answer = key === "status" && typeof value === "number" && ANSWERS.get(value);
  return [LABELS.get(key) ?? words(key), answer ? `${answer} (${value})` : inWords(value)];
}

export function factsOf(detail: string): [string, string][] {
  const all = parse(detail);
  return Object.entries(all)
    .filter(([key]) => key !== "entry")
    .map(([key, value]) => factOf(key, value, all.created === true))
    .filter(([, text]) => text !== "");
}

export function summaryOf(detail: string): string {
  const brief = ([label, text]: [string, string]): string => {
    if (label === "New") return label;
    return label === "Answer" || label === "Query" ? text : `${label}: ${text}`;
  };
  const facts = factsOf(detail).filter(([label]) => !BACKGROUND.includes(label));
  return facts.map(brief).join(" · ").slice(0, 300);
}

export function actorOf({ party, action }: Pick<Entry, "party" | "action">): string {
  return party ?? (/^(hub|audit)\./.test(action) ? "The hub" : "A stranger");
}
