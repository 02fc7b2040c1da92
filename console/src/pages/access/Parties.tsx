import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { list, path, remove } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import { NONE, count, number } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import { type Column, Table } from "../../ui/Table";
import { ConfirmButton } from "../../ui/actions";
import { Card, Facts } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { PartyDialog } from "./PartyDialog";
import { type Party, limitsInWords } from "./party";

function Topics({ party, most = 6 }: { party: Party; most?: number }): JSX.Element {
  const { topics = [] } = party;
  if (topics.length > 0)
    return (
      <>
        <code>{topics.slice(0, most).join(", ")}</code>
        {topics.length > most && ` and ${number(topics.length - most)} more`}
      </>
    );
  return <span class="muted">{party.name === "admin" ? "All that no party owns" : "None"}</span>;
}

function TokensLink({ party }: { party: Party }): JSX.Element {
  return (
    <a href={href(["access", "tokens"], { party: party.name })}>{number(party.status.tokens)}</a>
  );
}

const COLUMNS: Column<Party>[] = [
  { title: "Party", cell: (party) => <strong>{party.name}</strong>, order: (party) => party.name },
  { title: "Topics", cell: (party) => <Topics party={party} />, look: "wrap", minor: true },
  { title: "Limits", cell: (party) => limitsInWords(party.limits) || NONE, minor: true },
  {
    title: "Tokens",
    cell: (party) => <TokensLink party={party} />,
    look: "number",
    order: (party) => party.status.tokens,
  },
];

function OwnParty({ party }: { party: Party }): JSX.Element {
  const all = (items: string[] = []): string => items.join(", ") || "None";
  return (
    <Card title={party.name} about="Your organisation on this hub. Only admin can change this.">
      <Facts
        facts={[
          ["Topics", <Topics party={party} most={Infinity} />],
          ["Limits", limitsInWords(party.limits) || "None"],
          ["Tokens", <TokensLink party={party} />],
          ["Notices go to", all(party.notify)],
          ["Hosts for alerts", all(party.webhook_hosts)],
          ["Hosts for links", all(party.link_hosts)],
        ]}
      />
    </Card>
  );
}

function DeleteParty({ party, onDone }: { party: Party; onDone: () => void }): JSX.Element {
  return (
    <ConfirmButton
      look="small"
      verb="Delete"
      question={`Delete ${party.name}?`}
      task={() => remove(path`parties/${party.name}`).then(onDone)}
    >
      <p>
        This revokes its {count(party.status.tokens, "token")}, disconnects its devices and takes it
        out of every bucket. A party that still owns something, or is under a contract, cannot be
        deleted.
      </p>
    </ConfirmButton>
  );
}

function AllParties({ parties, reload }: { parties: Party[]; reload: () => void }): JSX.Element {
  const [editing, setEditing] = useState<{ party?: Party }>();
  const actions = (party: Party): JSX.Element => (
    <>
      {party.name !== "admin" && <DeleteParty party={party} onDone={reload} />}
      <button class="small" onClick={() => setEditing({ party })}>
        Edit
      </button>
    </>
  );
  return (
    <Card
      title="Parties"
      about="A party is an organisation. It owns topics, and the streams that take them."
      actions={
        <button class="primary" onClick={() => setEditing({})}>
          New party
        </button>
      }
      flush
    >
      <Table
        label="Parties"
        columns={[...COLUMNS, { title: "Actions", cell: actions, look: "actions" }]}
        rows={parties}
        rowKey={(party) => party.name}
      />
      {editing && (
        <PartyDialog {...editing} onSaved={reload} onClose={() => setEditing(undefined)} />
      )}
    </Card>
  );
}

export function Parties(): JSX.Element {
  const { admin } = useCaller();
  const parties = useLoad((signal) => list<Party>("parties", { signal }), []);
  return (
    <Loaded load={parties}>
      {(all) =>
        admin ? (
          <AllParties parties={all} reload={parties.reload} />
        ) : (
          all.map((party) => <OwnParty key={party.name} party={party} />)
        )
      }
    </Loaded>
  );
}
