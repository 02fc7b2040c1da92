/** Where a negotiation stands, and what a party may do in it. */
import type { Caller } from "../../lib/caller";
import type { Contract, ContractStatus, Terms } from "../../lib/contracts";

export interface Revision {
  revision: number;
  side: "provider" | "consumer";
  by: string;
  proposed_at: string;
  outcome: "pending" | "accepted" | "countered" | "replaced" | "rejected" | "withdrawn" | "lapsed";
  decided_by?: string;
  decided_at?: string;
  automatic?: boolean;
  reason?: string;
  terms: Terms;
}

/** A contract and its revisions, as they were at one moment. */
export interface Deal {
  contract: Contract;
  revisions: Revision[];
}

export interface Role {
  /** The party whose side the caller takes: between two others, admin takes the provider's. */
  side: string;
  mayAnswer: boolean;
  mayPreview: boolean;
  mayRead: boolean;
}

export function roleIn(contract: Contract, { party, admin }: Caller): Role {
  const { provider, awaiting } = contract.status;
  const isOutside = party !== provider && party !== contract.consumer;
  return {
    side: isOutside ? provider : party,
    mayAnswer: awaiting !== undefined && (awaiting === party || isOutside),
    mayPreview: admin || party === provider,
    mayRead: admin || party === contract.consumer,
  };
}

export function isInForce({ state }: ContractStatus): boolean {
  return state === "active" || state === "suspended";
}

export function hasStarted({ starts, ends }: ContractStatus, now: number): boolean {
  if (starts === undefined) return false;
  return Date.parse(starts) <= Math.min(now, ends ? Date.parse(ends) : now);
}

/** What a revision answers: the one before, but the terms in force if that was turned down. */
export function predecessor(revisions: Revision[], of: Revision): Revision | undefined {
  const earlier = revisions.filter((each) => each.revision < of.revision);
  const last = earlier.at(-1);
  if (last?.outcome === "countered" || last?.outcome === "replaced") return last;
  return earlier.findLast((each) => each.outcome === "accepted") ?? last;
}

/** The awaited side's own last terms. It may never have read those that the sender has replaced or
 * withdrawn since, so a change from one of those could hide a change from these. */
export function answered(revisions: Revision[], of: Revision): Revision | undefined {
  return revisions.findLast((each) => each.revision < of.revision && each.side !== of.side);
}

/** What its sender did, as in "estate made a counter-offer". */
export function deedOf(revisions: Revision[], of: Revision): string {
  const before = predecessor(revisions, of);
  if (!before) return "proposed the contract";
  if (before.outcome === "accepted") return "proposed an amendment";
  if (before.outcome === "countered") return "made a counter-offer";
  return before.outcome === "replaced" ? "changed its proposal" : "proposed again";
}

/** Terms that the user could accept are never swapped for newer ones without a click. */
export function isOvertaken(shown: Contract, latest: Contract, caller: Caller): boolean {
  const isNewer = latest.status.revision !== shown.status.revision;
  return isNewer && roleIn(shown, caller).mayAnswer && roleIn(latest, caller).mayAnswer;
}

export function overtakenText({ status }: Contract): string {
  return `the terms have changed since you read them, and revision ${status.revision} is now the latest. Nothing was done: go back and read that one`;
}
