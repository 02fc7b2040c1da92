import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { list, path, remove } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import type { Contract } from "../../lib/contracts";
import { count, number } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import { ConfirmButton } from "../../ui/actions";
import { Icon } from "../../ui/Icon";
import { Card } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Frame } from "./Frame";
import { necessary } from "./person/model";
import { type Purpose, listsOf } from "./purpose";
import { PurposeDialog } from "./PurposeDialog";

const USERS_MAX = 5;

function Summary({ purpose }: { purpose: Purpose }): JSX.Element {
  const lists = listsOf(purpose);
  const parts = {
    Necessary: necessary(lists),
    Optional: lists.optional,
    Anonymised: lists.anonymised,
  };
  return (
    <>
      <strong>{purpose.name}</strong> <span class="faint">by {purpose.owner}</span>
      <p class="privacy-text">{purpose.text}</p>
      <small class="muted">
        {Object.entries(parts)
          .filter(([, fields]) => fields.length > 0)
          .map(([title, fields]) => `${title}: ${fields.join(", ")}`)
          .join(" · ")}
      </small>
    </>
  );
}

function Users({ purpose, contracts }: { purpose: Purpose; contracts: Contract[] }): JSX.Element {
  const users = contracts.filter(
    ({ status }) =>
      (status.agreed ?? status).purpose?.name === purpose.name &&
      !["ended", "rejected"].includes(status.state),
  );
  return (
    <>
      {users.length === 0 && <span class="faint">No contract</span>}
      {users.slice(0, USERS_MAX).map(({ name, consumer, status }) => (
        <div key={name}>
          {consumer}, under <a href={href(["contracts", name])}>{name}</a>
          {status.state !== "active" && <span class="muted"> ({status.state})</span>}
        </div>
      ))}
      {users.length > USERS_MAX && (
        <span class="muted">and {number(users.length - USERS_MAX)} more</span>
      )}
    </>
  );
}

function Controls(props: {
  purpose: Purpose;
  onEdit: () => void;
  onDeleted: () => void;
}): JSX.Element | null {
  const { purpose, onEdit, onDeleted } = props;
  const { party, admin } = useCaller();
  if (!admin && purpose.owner !== party) return null;
  return (
    <div class="privacy-controls">
      <button type="button" class="small" onClick={onEdit}>
        Edit
      </button>
      <ConfirmButton
        look="small"
        verb="Delete"
        question={`Delete ${purpose.name}?`}
        task={() => remove(path`purposes/${purpose.name}`).then(onDeleted)}
      >
        <p>
          This ends {count(purpose.status.consents, "consent")}. Contracts that name this purpose go
          on, but show nothing.
        </p>
      </ConfirmButton>
    </div>
  );
}

const COUNTS: Column<Purpose>[] = [
  {
    title: "Consents",
    look: "number",
    order: ({ status }) => status.consents,
    cell: ({ name, status }) => (
      <a href={href(["privacy", "subjects"], { purpose: name })}>{number(status.consents)}</a>
    ),
  },
  {
    title: "Withdrawn",
    look: "number",
    minor: true,
    cell: ({ status }) => number(status.withdrawn),
  },
  {
    title: "Ended by a change",
    look: "number",
    minor: true,
    cell: ({ status }) => number(status.lapsed),
  },
];

export function Purposes(): JSX.Element {
  const load = useLoad(
    (signal) =>
      Promise.all([list<Purpose>("purposes", { signal }), list<Contract>("contracts", { signal })]),
    [],
  );
  const [editing, setEditing] = useState<{ name?: string }>();
  const columns = (contracts: Contract[]): Column<Purpose>[] => [
    {
      title: "Purpose",
      look: "wrap",
      order: ({ name }) => name,
      cell: (each) => <Summary purpose={each} />,
    },
    {
      title: "Used by",
      minor: true,
      cell: (each) => <Users purpose={each} contracts={contracts} />,
    },
    ...COUNTS,
    {
      title: "Actions",
      look: "actions",
      cell: (each) => (
        <Controls
          purpose={each}
          onEdit={() => setEditing({ name: each.name })}
          onDeleted={load.reload}
        />
      ),
    },
  ];
  const actions = (
    <button type="button" class="primary" onClick={() => setEditing({})}>
      <Icon name="plus" />
      New purpose
    </button>
  );
  const empty = (
    <Empty title="No purposes yet.">
      A purpose tells people what their readings would be used for, and which fields that needs. A
      contract on a personal stream names one, and shows only the readings of those who agree to it.
    </Empty>
  );
  return (
    <Frame tab="purposes" actions={actions}>
      <Loaded load={load}>
        {([purposes, contracts]) => (
          <Card flush>
            <Table
              label="Purposes"
              columns={columns(contracts)}
              rows={purposes}
              rowKey={({ name }) => name}
              empty={empty}
              pageSize={20}
            />
          </Card>
        )}
      </Loaded>
      {editing && (
        <PurposeDialog
          name={editing.name}
          onSaved={load.reload}
          onClose={() => setEditing(undefined)}
        />
      )}
    </Frame>
  );
}
