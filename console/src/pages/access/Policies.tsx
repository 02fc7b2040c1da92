import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { list, path, remove } from "../../lib/api";
import { useLoad } from "../../lib/load";
import { type Column, Table } from "../../ui/Table";
import { ConfirmButton } from "../../ui/actions";
import { Card } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { PolicyDialog } from "./PolicyDialog";
import { type Policy, policyInWords } from "./policy";

function Name({ policy }: { policy: Policy }): JSX.Element {
  return (
    <>
      <strong>{policy.name}</strong>
      <small class="muted access-narrow">{policyInWords(policy)}</small>
    </>
  );
}

const COLUMNS: Column<Policy>[] = [
  {
    title: "Policy",
    cell: (policy) => <Name policy={policy} />,
    order: (policy) => policy.name,
    look: "wrap",
  },
  {
    title: "Governs",
    cell: ({ owner }) => (owner === "admin" ? "The whole hub" : `What ${owner} owns`),
    order: (policy) => policy.owner,
    minor: true,
  },
  { title: "What it does", cell: policyInWords, look: "wrap", minor: true },
];

export function Policies(): JSX.Element {
  const policies = useLoad((signal) => list<Policy>("policies", { signal }), []);
  const [editing, setEditing] = useState<{ policy?: Policy }>();
  const actions = (policy: Policy): JSX.Element => (
    <>
      <ConfirmButton
        look="small"
        verb="Delete"
        question={`Delete ${policy.name}?`}
        task={() => remove(path`policies/${policy.name}`).then(policies.reload)}
      >
        <p>This will no longer hold: {policyInWords(policy)}</p>
      </ConfirmButton>
      <button class="small" onClick={() => setEditing({ policy })}>
        Edit
      </button>
    </>
  );
  return (
    <Card
      title="Policies"
      about="A policy denies an access that would be allowed, or tells you of it. It never grants one."
      actions={
        <button class="primary" onClick={() => setEditing({})}>
          New policy
        </button>
      }
      flush
    >
      <Loaded load={policies}>
        {(all) => (
          <Table
            label="Policies"
            columns={[...COLUMNS, { title: "Actions", cell: actions, look: "actions" }]}
            rows={all}
            rowKey={(policy) => policy.name}
            empty={
              <Empty title="No policies yet.">
                One could keep a consumer to its own network and office hours, or tell you of each
                export at night.
              </Empty>
            }
          />
        )}
      </Loaded>
      {editing && (
        <PolicyDialog
          {...editing}
          onSaved={policies.reload}
          onClose={() => setEditing(undefined)}
        />
      )}
    </Card>
  );
}
