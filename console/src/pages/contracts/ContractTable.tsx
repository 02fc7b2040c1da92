import type { ComponentChildren, JSX } from "preact";

import { useCaller } from "../../lib/caller";
import type { Contract, ContractStatus } from "../../lib/contracts";
import { NONE, words } from "../../lib/format";
import { href } from "../../lib/route";
import { Badge, type Tone } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import { priceText, streamsOf, termsInForce } from "./terms";

/** In the order in which they are listed. */
const TONES: Record<ContractStatus["state"], Tone> = {
  proposed: "accent",
  suspended: "warn",
  active: "good",
  rejected: "plain",
  ended: "plain",
};

export function StateBadge({ status }: { status: ContractStatus }): JSX.Element {
  return <Badge tone={TONES[status.state]}>{words(status.state)}</Badge>;
}

function columnsFor(party: string): Column<Contract>[] {
  const text = (title: string, read: (contract: Contract) => string): Column<Contract> => ({
    title,
    minor: true,
    cell: read,
    order: read,
  });
  const turn = ({ status: { awaiting } }: Contract): ComponentChildren =>
    awaiting === party ? <Badge tone="warn">Your turn</Badge> : (awaiting ?? NONE);
  return [
    {
      title: "Contract",
      cell: ({ name }) => <a href={href(["contracts", name])}>{name}</a>,
      order: ({ name }) => name,
    },
    {
      title: "State",
      cell: ({ status }) => <StateBadge status={status} />,
      order: ({ status }) => status.state,
    },
    { title: "Waiting for", cell: turn, order: ({ status }) => status.awaiting },
    text("Stream", (each) => streamsOf(termsInForce(each)).join(", ")),
    text("Provider", (each) => each.status.provider),
    text("Consumer", (each) => each.consumer),
    text("Price", (each) => priceText(termsInForce(each).price)),
  ];
}

/** Those that wait for the user come first. */
export function ContractTable(props: {
  contracts: Contract[];
  empty?: ComponentChildren;
}): JSX.Element {
  const { party } = useCaller();
  const rank = ({ status }: Contract): number =>
    status.awaiting === party ? -1 : Object.keys(TONES).indexOf(status.state);
  const rows = props.contracts.toSorted((a, b) => rank(a) - rank(b));
  return (
    <Table
      label="Contracts"
      columns={columnsFor(party)}
      rows={rows}
      rowKey={({ name }) => name}
      empty={props.empty}
    />
  );
}
