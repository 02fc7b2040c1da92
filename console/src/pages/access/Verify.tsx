import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { get } from "../../lib/api";
import { count, number, sentence } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { Dialog } from "../../ui/actions";
import { TextField } from "../../ui/fields";
import { Facts } from "../../ui/layout";
import { Loaded, Notice } from "../../ui/states";
import { Snippet } from "../../ui/text";

interface Verdict {
  intact: boolean;
  first: number;
  last: number;
  hash: string;
  erased: number;
  waiting: number;
  lost: number;
  fault_count: number;
  faults: { text: string }[];
}

function Faults({ verdict }: { verdict: Verdict }): JSX.Element {
  const { fault_count: total, faults } = verdict;
  return (
    <Notice tone="bad">
      <strong>The trail has {count(total, "fault")}.</strong>
      <ul class="access-faults">
        {faults.map(({ text }, i) => (
          <li key={i}>{sentence(text)}</li>
        ))}
        {total > faults.length && <li>And {number(total - faults.length)} more.</li>}
      </ul>
    </Notice>
  );
}

function Findings({ verdict, known }: { verdict: Verdict; known: string }): JSX.Element {
  const { intact, first, last, hash, erased, waiting, lost } = verdict;
  const any = (amount: number): string => (amount > 0 ? count(amount, "entry", "entries") : "");
  return (
    <>
      {intact ? (
        <Notice tone="good">
          <strong>The trail is intact:</strong> entries {number(first)} to {number(last)}.
          {known && " It agrees with your earlier mark."}
        </Notice>
      ) : (
        <Faults verdict={verdict} />
      )}
      {erased + waiting + lost > 0 && (
        <Facts
          facts={[
            ["Details erased on request", any(erased)],
            ["Waiting for room on the disk", any(waiting)],
            ["Lost for want of room", any(lost)],
          ]}
        />
      )}
      {intact && (
        <>
          <p>
            Someone who can write to the hub's disk could forge a whole trail. Keep this mark
            elsewhere, and a later check against it will show that.
          </p>
          <Snippet label="Mark" text={`${last}:${hash}`} />
        </>
      )}
    </>
  );
}

function Verification(): JSX.Element {
  const [typed, setTyped] = useState("");
  const [known, setKnown] = useState("");
  const verdict = useLoad(
    (signal) => get<Verdict>("audit/verify", { query: { known }, signal }),
    [known],
  );
  const submit = (event: Event): void => {
    event.preventDefault();
    if (typed.trim() === known) verdict.reload();
    setKnown(typed.trim());
  };
  return (
    <>
      <Loaded load={verdict}>{(found) => <Findings verdict={found} known={known} />}</Loaded>
      <form class="stack" onSubmit={submit}>
        <TextField label="An earlier mark" value={typed} onChange={setTyped} code required />
        <div>
          <button>Check against it</button>
        </div>
      </form>
    </>
  );
}

export function Verify(): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button onClick={() => setOpen(true)}>Verify</button>
      {isOpen && (
        <Dialog title="Verify the audit trail" onClose={() => setOpen(false)}>
          <Verification />
        </Dialog>
      )}
    </>
  );
}
