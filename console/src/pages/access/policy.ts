/** A policy in words, and as a form holds it. */
import { series } from "../../lib/format";
import { type Edits, type Keys, withLists } from "./edits";

const ITEMS_MAX = 6;

export const ACTIONS = [
  ...["read", "query", "subscribe", "preview", "export", "download"],
  ...["write", "publish", "delete", "connect", "unsubscribe", "issue", "revoke", "reprocess"],
  ...["accept", "reject", "suspend", "resume", "terminate", "rate"],
  ...["consent", "withdraw", "link", "erase"],
];

export type Condition = "parties" | "actions" | "resources" | "addresses" | "days" | "hours";
export type Conditions = Partial<Record<Condition, string | string[]>>;

export interface Policy extends Conditions {
  name: string;
  owner: string;
  effect: string;
  zone?: string;
  unless?: Conditions | Conditions[];
}

export interface Clause {
  stored: Conditions;
  edits: Edits;
}

export interface Draft {
  owner: string;
  effect: string;
  zone: string;
  rule: Clause;
  exceptions: Clause[];
}

function exceptionsOf(policy?: Policy): Conditions[] {
  return [policy?.unless ?? []].flat();
}

function phrases(conditions: Conditions, zone: string): Record<Condition, string> {
  const phrase = (key: Condition, before: string, after = ""): string => {
    const items = [conditions[key] ?? []].flat();
    return items.length > 0 ? `${before}${series(items, "or", ITEMS_MAX)}${after}` : "";
  };
  return {
    actions: phrase("actions", ""),
    resources: phrase("resources", "of "),
    parties: phrase("parties", "by "),
    addresses: phrase("addresses", "from "),
    days: phrase("days", "on ", conditions.hours ? "" : ` (${zone})`),
    hours: phrase("hours", "during ", ` (${zone})`),
  };
}

function clauseInWords(conditions: Conditions, zone: string, subject: string): string {
  const { actions, ...rest } = phrases(conditions, zone);
  return [actions ? `any ${actions}` : subject, ...Object.values(rest)].filter(Boolean).join(" ");
}

/** "Denies any read of stream/heat by university, except from 192.0.2.0/24." */
export function policyInWords(policy: Policy): string {
  const { effect, zone = "UTC" } = policy;
  const verb = effect.toLowerCase() === "deny" ? "Denies" : "Alerts on";
  const exceptions = exceptionsOf(policy).map((each) =>
    clauseInWords(each, zone, each.resources ? "any use" : ""),
  );
  const except = exceptions.length > 0 ? `, except ${exceptions.join("; or ")}` : "";
  return `${verb} ${clauseInWords(policy, zone, policy.resources ? "any use" : "any access")}${except}.`;
}

export function draftOf(policy: Policy | undefined, caller: string): Draft {
  return {
    owner: policy?.owner ?? caller,
    effect: policy?.effect.toLowerCase() ?? "deny",
    zone: policy?.zone ?? "",
    rule: { stored: policy ?? {}, edits: {} },
    exceptions: exceptionsOf(policy).map((stored) => ({ stored, edits: {} })),
  };
}

export function policyOf(draft: Draft): Policy {
  const apply = ({ stored, edits }: Clause): Keys => withLists(stored, edits);
  const rule = apply(draft.rule);
  const exceptions = draft.exceptions.map(apply);
  const isListed = exceptions.length > 1 || (exceptions.length > 0 && Array.isArray(rule.unless));
  return {
    ...rule,
    owner: draft.owner,
    effect: draft.effect,
    zone: draft.zone.trim() || undefined,
    unless: isListed ? exceptions : exceptions[0],
  } as Policy;
}
