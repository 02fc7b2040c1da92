/** A rule or a process while it is edited: the stored document, and the text typed over it. */
import type { Json } from "../../lib/api";
import { fromText, toText } from "../../lib/schema";
import { BUILTINS } from "./builtins";

export type Document = Record<string, Json | undefined>;
/** The key of a process that says what runs. */
export type Engine = "lua" | "builtin" | "function";

export interface Draft {
  stored: Document;
  /** By key. A built-in's setting is under "<built-in>.<setting>". */
  edits: Record<string, string>;
}

const ENGINES: Engine[] = ["lua", "builtin", "function"];
/** Of the keys that are more than text. */
const TYPES: Record<string, string[]> = {
  input: ["string", "array"],
  group: ["string", "array"],
  notify: ["array"],
  each: ["boolean"],
  fields: ["object"],
  areas: ["object"],
};

function settingsOf({ stored }: Draft, builtin: string): Document {
  return builtin === stored.builtin ? ((stored.with ?? {}) as Document) : {};
}

export function textOf(draft: Draft, key: string): string {
  const [first = "", setting] = key.split(".");
  return (
    draft.edits[key] ?? toText(setting ? settingsOf(draft, first)[setting] : draft.stored[key])
  );
}

export function engineOf({ stored, edits }: Draft): Engine {
  return ENGINES.find((each) => (edits.engine ? edits.engine === each : stored[each])) ?? "lua";
}

function withSettings(draft: Draft): Json | undefined {
  const builtin = textOf(draft, "builtin");
  const settings = { ...settingsOf(draft, builtin) };
  for (const { name, isField } of BUILTINS.get(builtin)?.settings ?? []) {
    const text = draft.edits[`${builtin}.${name}`];
    const types = isField ? ["string"] : ["string", "number"];
    if (text !== undefined) settings[name] = fromText({ name, types, required: false }, text);
  }
  return Object.keys(settings).length > 0 ? settings : undefined;
}

/** What was not typed over stays as it is, unless the choices made leave no place for it. */
export function documentOf(draft: Draft): Document {
  const document: Document = { ...draft.stored, status: undefined };
  for (const [name, text] of Object.entries(draft.edits))
    if (name !== "engine" && !name.includes("."))
      document[name] = fromText({ name, types: TYPES[name] ?? ["string"], required: false }, text);
  if (document.each) document.clear = undefined;
  if (document.kind !== "process") return document;
  const engine = engineOf(draft);
  for (const other of ENGINES) if (other !== engine) document[other] = undefined;
  document.with = engine === "builtin" ? withSettings(draft) : undefined;
  if (engine === "builtin" && !draft.stored.builtin) document.deadline = undefined;
  return document;
}

/** Whether saving makes a rule forget what it has raised. */
export function forgetsAlerts(draft: Draft): boolean {
  const usual = { input: "", group: "device", each: "false" };
  return Object.entries(usual).some(
    ([key, otherwise]) =>
      (textOf(draft, key).trim() || otherwise) !== (toText(draft.stored[key]) || otherwise),
  );
}
