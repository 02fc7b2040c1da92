import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";

import { useCaller } from "../../lib/caller";
import type { Contract } from "../../lib/contracts";
import { count, time } from "../../lib/format";
import { href } from "../../lib/route";
import { Card, Facts } from "../../ui/layout";
import { Notice, Warnings } from "../../ui/states";
import { Decision } from "./Decision";
import { violationCount } from "./quality";
import { useReport } from "./report";
import { type Deal, isInForce, isOvertaken } from "./standing";
import { sharedFields, termsInForce } from "./terms";
import { Timeline } from "./Timeline";
import { TermsList } from "./Wording";

const RECENT_WINDOWS = 24;

function RecentViolations({ name }: { name: string }): JSX.Element | null {
  const windows = useReport(name, RECENT_WINDOWS).data?.windows ?? [];
  const total = violationCount(windows);
  if (total === 0) return null;
  return (
    <Notice tone="bad">
      <p>
        Agreed levels were missed:{" "}
        <a href={href(["contracts", name, "violations"])}>{count(total, "violation")}</a> in the
        last {count(windows.length, "window")}.
      </p>
    </Notice>
  );
}

function Outcome({ contract: { status } }: { contract: Contract }): JSX.Element {
  return (
    <div class="contract-outcome">
      <Facts
        facts={[
          ["People consent to", !status.agreed && status.purpose?.text],
          ["Agreed", status.agreed_at && time(status.agreed_at)],
          ["In force from", status.starts && time(status.starts)],
          ["In force until", status.ends && time(status.ends)],
        ]}
      />
    </div>
  );
}

function TermsCard({ contract }: { contract: Contract }): JSX.Element {
  const { name, status } = contract;
  const agreedTitle = isInForce(status) ? "Terms in force" : "Last agreed terms";
  const revise = !status.awaiting && status.state !== "ended" && (
    <a class="button small" href={href(["contracts", name, "revise"])}>
      {isInForce(status) ? "Propose an amendment" : "Propose again"}
    </a>
  );
  return (
    <Card
      title={status.agreed_revision ? agreedTitle : "Proposed terms"}
      about={`Revision ${status.agreed_revision ?? status.revision}`}
      actions={revise}
    >
      <TermsList terms={termsInForce(contract)} more={sharedFields(status.agreed ?? status)} />
      <Outcome contract={contract} />
    </Card>
  );
}

/** The deal to show, which is the latest unless that would swap terms under the Accept button. */
function useShown(latest: Deal): [Deal, () => void] {
  const caller = useCaller();
  const shown = useRef(latest);
  const [, setRound] = useState(0);
  if (!isOvertaken(shown.current.contract, latest.contract, caller)) shown.current = latest;
  const catchUp = (): void => {
    shown.current = latest;
    setRound((round) => round + 1);
  };
  return [shown.current, catchUp];
}

export function TermsTab({ deal, onDone }: { deal: Deal; onDone: () => void }): JSX.Element {
  const [shown, catchUp] = useShown(deal);
  const { name, status } = shown.contract;
  return (
    <>
      {shown !== deal && (
        <Notice tone="warn">
          <div class="row apart">
            Newer terms have come. Revision {status.revision}, shown below, can no longer be
            accepted.
            <button type="button" onClick={catchUp}>
              Show revision {deal.contract.status.revision}
            </button>
          </div>
        </Notice>
      )}
      <Warnings of={status.warnings} />
      {isInForce(status) && <RecentViolations name={name} />}
      {status.awaiting && <Decision deal={shown} isStale={shown !== deal} onDone={onDone} />}
      <div class="columns">
        <TermsCard contract={shown.contract} />
        <Timeline revisions={shown.revisions} />
      </div>
    </>
  );
}
