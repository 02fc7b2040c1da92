import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { path, post } from "../../../lib/api";
import { count, number, time } from "../../../lib/format";
import { Dialog, Form } from "../../../ui/actions";
import { SelectField } from "../../../ui/fields";

interface Reply {
  messages: number;
  stored: number;
  duplicates: number;
  rejected: number;
  expired: number;
  log_begins?: string;
}

const SINCE = [
  ["all", "All that are still in the log"],
  ["7d", "Those of the last 7 days"],
  ["24h", "Those of the last 24 hours"],
  ["1h", "Those of the last hour"],
] as const;

function describe(reply: Reply): string {
  const { messages, stored, duplicates, rejected, expired, log_begins: begins } = reply;
  return [
    `Reprocessed ${count(messages, "message")}: ${number(stored)} stored, ` +
      `${count(duplicates, "duplicate")}, ${number(rejected)} rejected.`,
    expired > 0 && `${number(expired)} too old to keep.`,
    begins && `The log begins on ${time(begins)}, so older readings stay as they were.`,
  ]
    .filter(Boolean)
    .join(" ");
}

interface Props {
  name: string;
  onDone: (outcome: string) => void;
  onClose: () => void;
}

export function Reprocess({ name, onDone, onClose }: Props): JSX.Element {
  const [since, setSince] = useState("all");
  const run = async (): Promise<void> => {
    onDone(describe(await post<Reply>(path`streams/${name}/reprocess`, { since })));
    onClose();
  };
  return (
    <Dialog title={`Reprocess ${name}?`} onClose={onClose}>
      <Form submit="Reprocess" onSubmit={run} onCancel={onClose}>
        <p>
          Earlier messages are checked and converted again, by the fields as they are saved. The
          results replace the readings and rejects that they first became.
        </p>
        <SelectField label="Messages" choices={SINCE} value={since} onChange={setSince} />
      </Form>
    </Dialog>
  );
}
