/** Purposes' documents, and their three lists of fields as one choice for each field. */
import { type FieldLists, haveSame, necessary } from "./person/model";

export interface Purpose extends Partial<FieldLists> {
  name: string;
  owner: string;
  text: string;
  status: { consents: number; withdrawn: number; lapsed: number };
}

export type Use = "none" | "necessary" | "optional";

export function listsOf(purpose: Partial<FieldLists> = {}): FieldLists {
  const { mandatory = [], optional = [], anonymised = [] } = purpose;
  return { mandatory, optional, anonymised };
}

function toggled(fields: string[], field: string, isIn: boolean): string[] {
  const others = fields.filter((each) => each !== field);
  return isIn ? [...others, field] : others;
}

export function usage(lists: FieldLists, field: string): Use {
  if (lists.optional.includes(field)) return "optional";
  return field === "device" || necessary(lists).includes(field) ? "necessary" : "none";
}

export function withUse(lists: FieldLists, field: string, use: Use): FieldLists {
  return {
    mandatory: toggled(lists.mandatory, field, use === "necessary"),
    optional: toggled(lists.optional, field, use === "optional"),
    anonymised: use === "none" ? toggled(lists.anonymised, field, false) : lists.anonymised,
  };
}

/** A field that was shared only by being anonymised stays shared. */
export function withAnonymity(lists: FieldLists, field: string, isOn: boolean): FieldLists {
  const kept = isOn || field === "device" ? lists : withUse(lists, field, usage(lists, field));
  return { ...kept, anonymised: toggled(lists.anonymised, field, isOn) };
}

/** Whether saving would end the consents. The hub ignores order, and space around the text. */
export function differs(purpose: Purpose, text: string, lists: FieldLists): boolean {
  const stored = listsOf(purpose);
  const keys = ["mandatory", "optional", "anonymised"] as const;
  const bare = (each: string): string => each.replace(/^[ \t\r\n]+|[ \t\r\n]+$/g, "");
  return (
    bare(text) !== bare(purpose.text) || keys.some((key) => !haveSame(stored[key], lists[key]))
  );
}
