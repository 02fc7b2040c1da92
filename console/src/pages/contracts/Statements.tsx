import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { get, path } from "../../lib/api";
import type { Contract, Price } from "../../lib/contracts";
import { SECOND, count, date, number, sentence, time } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import { Dialog } from "../../ui/actions";
import { Badge, Card, Facts } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import type { DatedViolation } from "./quality";
import { priceText } from "./terms";
import { ViolationTable } from "./Violations";

interface Statement {
  number: number;
  provider: string;
  consumer: string;
  from: string;
  until: string | null;
  open: boolean;
  suspended: boolean;
  price: Price | null;
  revision: number;
  usage: { messages: number; bytes?: number };
  amount_due: string;
  currency: string | null;
  violations: DatedViolation[];
  violation_count: number;
}

interface Reply {
  items: Statement[];
  next?: number;
  delayed?: string;
}

function dueText({ amount_due, currency }: Statement): string {
  return currency ? `${amount_due} ${currency}` : "Nothing";
}

function Details({ statement }: { statement: Statement }): JSX.Element {
  const { from, until, usage, open, suspended, price, revision } = statement;
  return (
    <>
      <Facts
        facts={[
          ["Provider", statement.provider],
          ["Consumer", statement.consumer],
          ["Period", `${time(from)} to ${until ? time(until) : "the contract’s end"}`],
          ["Suspended", suspended && "By the provider, for all of this period"],
          ["Price", `${priceText(price)}, as in revision ${revision}`],
          ["Usage", count(usage.messages, "message")],
          ["Size", usage.bytes !== undefined && count(usage.bytes, "byte")],
          [open ? "Due so far" : "Due", <strong key="">{dueText(statement)}</strong>],
        ]}
      />
      <Card flush>
        <ViolationTable listed={statement.violations} total={statement.violation_count} />
      </Card>
    </>
  );
}

function columnsOf(show: (number: number) => void): Column<Statement>[] {
  return [
    {
      title: "Statement",
      cell: (each) => (
        <button type="button" class="small" onClick={() => show(each.number)}>
          Statement {each.number}
        </button>
      ),
    },
    {
      title: "Period",
      minor: true,
      cell: ({ from, until }) => `${date(from)} to ${until ? date(until) : "the end"}`,
    },
    {
      title: "State",
      cell: ({ open }) => (
        <Badge tone={open ? "accent" : "plain"}>{open ? "Open" : "Closed"}</Badge>
      ),
    },
    { title: "Messages", look: "number", minor: true, cell: (each) => number(each.usage.messages) },
    {
      title: "Violations",
      look: "number",
      minor: true,
      cell: (each) => number(each.violation_count),
    },
    { title: "Due", look: "number", cell: (each) => <strong>{dueText(each)}</strong> },
  ];
}

export function StatementsTab(props: { contract: Contract; query: URLSearchParams }): JSX.Element {
  const { name } = props.contract;
  const first = props.query.get("first") ?? undefined;
  const load = useLoad(
    (signal) => get<Reply>(path`contracts/${name}/statements`, { query: { first }, signal }),
    [name, first],
    { every: 15 * SECOND },
  );
  const [chosen, setChosen] = useState<number>();
  const shown = load.data?.items.find((each) => each.number === chosen);
  const later = load.data?.next && (
    <a
      class="button small"
      href={href(["contracts", name, "statements"], { first: load.data.next })}
    >
      Later statements
    </a>
  );
  const about =
    "One for each billing period, the same for both sides. Violations do not lower what is due, and the hub takes no payments.";
  return (
    <Card title="Statements" about={about} actions={later} flush>
      <Loaded load={load}>
        {({ items, delayed }) => (
          <>
            {delayed && <Notice tone="warn">{sentence(delayed)}</Notice>}
            <Table
              label="Statements"
              columns={columnsOf(setChosen)}
              rows={items.toReversed()}
              rowKey={(each) => String(each.number)}
              empty={<Empty title="No statements">The first opens when the contract starts.</Empty>}
            />
          </>
        )}
      </Loaded>
      {shown && (
        <Dialog title={`Statement ${shown.number}`} wide onClose={() => setChosen(undefined)}>
          <Details statement={shown} />
        </Dialog>
      )}
    </Card>
  );
}
