/** The negotiation, newest first, with each revision as what it changed. */
import type { JSX } from "preact";

import { words } from "../../lib/format";
import { Badge, Card, type Tone } from "../../ui/layout";
import { Time } from "../../ui/text";
import { changesBetween } from "./changes";
import { type Revision, deedOf, predecessor } from "./standing";
import { Changes, TermsList } from "./Wording";

const REVISIONS_MAX = 50;
const TONES: Partial<Record<Revision["outcome"], Tone>> = {
  pending: "accent",
  accepted: "good",
  rejected: "bad",
};

function Entry({ revisions, entry }: { revisions: Revision[]; entry: Revision }): JSX.Element {
  const { revision, by, outcome, decided_by, decided_at, automatic, reason, terms } = entry;
  const before = predecessor(revisions, entry);
  const tone = TONES[outcome] ?? "plain";
  const decider = automatic ? "the offer, automatically" : decided_by;
  return (
    <li class={tone}>
      <div class="row apart">
        <strong>
          {by} {deedOf(revisions, entry)}
        </strong>
        <Badge tone={tone}>{words(outcome)}</Badge>
      </div>
      <small class="muted">
        Revision {revision}, <Time at={entry.proposed_at} />
      </small>
      {before && (
        <Changes
          label={`Changes in revision ${revision}`}
          changes={changesBetween(before.terms, terms)}
        />
      )}
      <details>
        <summary>All of its terms</summary>
        <TermsList terms={terms} />
      </details>
      {decided_at && outcome !== "countered" && outcome !== "replaced" && (
        <small class="muted">
          {words(outcome)}
          {decider && ` by ${decider}`}, <Time at={decided_at} />
          {reason && `: “${reason}”`}
        </small>
      )}
    </li>
  );
}

export function Timeline({ revisions }: { revisions: Revision[] }): JSX.Element {
  const shown = revisions.slice(-REVISIONS_MAX).reverse();
  const about = shown.length < revisions.length && `The latest ${REVISIONS_MAX} revisions.`;
  return (
    <Card title="Negotiation" about={about}>
      <ol class="contract-timeline">
        {shown.map((entry) => (
          <Entry key={entry.revision} revisions={revisions} entry={entry} />
        ))}
      </ol>
    </Card>
  );
}
