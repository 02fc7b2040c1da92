/** Erasing: first what would go, then the question, then the receipt. */
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { list, path, post } from "../../../lib/api";
import { SECOND, number, sentence, series, time } from "../../../lib/format";
import { useLoad } from "../../../lib/load";
import { save } from "../../../lib/save";
import { Dialog, Form } from "../../../ui/actions";
import { Checkbox } from "../../../ui/fields";
import { Card } from "../../../ui/layout";
import { Loaded, Notice } from "../../../ui/states";
import type { Person, Receipt } from "./model";
import { aftermath, losses, named, partyName, plainly, receiptText } from "./wording";

const WHILE_UNDER_WAY = 3 * SECOND;

interface ReceiptProps {
  person: Person;
  receipt: Receipt;
}

function Lines({ lines }: { lines: string[] }): JSX.Element {
  return (
    <ul class="privacy-list">
      {lines.map((line) => (
        <li key={line}>{line}</li>
      ))}
    </ul>
  );
}

function Losses({ person, receipt }: ReceiptProps): JSX.Element {
  const lines = losses(receipt);
  const parts = (receipt.streams ?? []).map(
    ({ stream, readings = 0 }) => `${number(readings)} in ${named(person, stream)}`,
  );
  return (
    <div>
      <Lines lines={lines.length > 0 ? lines : ["No readings were found."]} />
      {parts.length > 1 && <small class="muted">Readings: {series(parts)}.</small>}
    </div>
  );
}

function Preview({ person, receipt }: ReceiptProps): JSX.Element {
  const whose = person.isSelf ? "your" : "their";
  const beyond = [
    ...aftermath(person, receipt),
    "Backups, files that were downloaded or stored separately, and anything else already sent out.",
    "The record of who looked, and when.",
    `New readings, for as long as ${whose} devices go on sending.`,
  ];
  return (
    <>
      <div>
        <h3>What would go</h3>
        <Losses person={person} receipt={receipt} />
      </div>
      <div>
        <h3>What this cannot reach</h3>
        <Lines lines={beyond} />
      </div>
      <p>Each of {whose} answers of yes becomes a no. To keep a copy, download it first.</p>
    </>
  );
}

function EraseDialog(props: {
  person: Person;
  onTried: () => void;
  onClose: () => void;
}): JSX.Element {
  const { person, onTried, onClose } = props;
  const route = path`subjects/${person.name}/erase`;
  const rehearsal = useLoad(
    (signal) => plainly(person, post<Receipt>(route, { dry_run: true }, { signal })),
    [person, route],
  );
  const [isSure, setSure] = useState(false);
  // One that fails may have been stored all the same, and then goes on by itself.
  const erase = (): Promise<void> =>
    plainly(person, post(route, {})).finally(onTried).then(onClose);
  return (
    <Dialog
      title={person.isSelf ? "Erase your data?" : `Erase the readings of ${person.name}?`}
      onClose={onClose}
    >
      <Loaded load={rehearsal}>
        {(receipt) => (
          <Form submit="Erase for good" danger onSubmit={erase} onCancel={onClose}>
            <Preview person={person} receipt={receipt} />
            <Checkbox
              label="I understand that this cannot be undone"
              value={isSure}
              onChange={setSure}
              required
            />
          </Form>
        )}
      </Loaded>
    </Dialog>
  );
}

function UnderWay({ person, receipt }: ReceiptProps): JSX.Element {
  return (
    <Notice tone="warn">
      An erasure has been under way since {time(receipt.requested)}. It goes on if this page is
      closed. {!person.isSelf && receipt.error && sentence(receipt.error)}
    </Notice>
  );
}

function Done({ person, receipt }: ReceiptProps): JSX.Element {
  const self = person.isSelf ? "you" : "them";
  const file = `${person.name}-receipt-${receipt.number ?? 0}.txt`;
  return (
    <div class="stack" role="group" aria-label={`Receipt ${receipt.number ?? 0}`}>
      <Notice tone="good">
        <strong>Erased on {time(receipt.finished)}</strong>, as asked by{" "}
        {receipt.by === "subject" ? self : partyName(person, receipt.by)}.
      </Notice>
      <Losses person={person} receipt={receipt} />
      {aftermath(person, receipt).map((line) => (
        <p key={line}>{line}</p>
      ))}
      <div class="row privacy-answers">
        <button type="button" onClick={() => save(file, receiptText(person, receipt))}>
          Save the receipt
        </button>
      </div>
    </div>
  );
}

function Receipts({ person, receipts }: { person: Person; receipts: Receipt[] }): JSX.Element {
  const [latest, ...earlier] = [...receipts]
    .sort((a, b) => Date.parse(b.requested) - Date.parse(a.requested))
    .map((receipt) => {
      const Shown = receipt.state === "done" ? Done : UnderWay;
      return <Shown key={receipt.requested} person={person} receipt={receipt} />;
    });
  return (
    <>
      {latest}
      {earlier.length > 0 && (
        <details>
          <summary>Earlier receipts</summary>
          <div class="stack">{earlier}</div>
        </details>
      )}
    </>
  );
}

export function Erasure({
  person,
  onChange,
}: {
  person: Person;
  onChange: () => void;
}): JSX.Element {
  const [isAsking, setAsking] = useState(false);
  const [every, setEvery] = useState<number>();
  const receipts = useLoad(
    (signal) => plainly(person, list<Receipt>(path`subjects/${person.name}/erasures`, { signal })),
    [person],
    { every },
  );
  const isUnderWay = receipts.data?.some(({ state }) => state === "under_way");
  useEffect(() => setEvery(isUnderWay ? WHILE_UNDER_WAY : undefined), [isUnderWay]);
  const refresh = (): void => {
    receipts.reload();
    onChange();
  };
  return (
    <Card
      title={person.isSelf ? "Erase your data" : "Erasure"}
      about="Removes the readings for good. First you see what would go."
    >
      <Loaded load={receipts}>{(all) => <Receipts person={person} receipts={all} />}</Loaded>
      <div class="row privacy-answers">
        <button type="button" onClick={() => setAsking(true)}>
          See what would be erased
        </button>
      </div>
      {isAsking && (
        <EraseDialog person={person} onTried={refresh} onClose={() => setAsking(false)} />
      )}
    </Card>
  );
}
