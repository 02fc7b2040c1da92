import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { list, path, remove } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import { date } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { type Route, amend } from "../../lib/route";
import { type Column, Table } from "../../ui/Table";
import { ConfirmButton } from "../../ui/actions";
import { SelectField, TextField } from "../../ui/fields";
import { Badge, Card } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/states";
import { Time } from "../../ui/text";
import { TokenDialog } from "./TokenDialog";
import type { Party } from "./party";
import { type Token, holderOf, rightsInWords } from "./token";

function Expiry({ token }: { token: Token }): JSX.Element {
  if (token.expired) return <Badge tone="warn">Expired</Badge>;
  return token.expires ? <Time at={token.expires} /> : <span class="muted">Never</span>;
}

function User({ token }: { token: Token }): JSX.Element {
  return (
    <>
      <strong>{token.username}</strong> {token.proof !== "token" && <Badge>{token.proof}</Badge>}
      <small class="muted access-narrow">
        {rightsInWords(token)}. Expires: <Expiry token={token} />
      </small>
    </>
  );
}

const COLUMNS: Column<Token>[] = [
  { title: "Id", cell: (token) => token.id, look: "code", order: (token) => token.id, minor: true },
  {
    title: "User name",
    cell: (token) => <User token={token} />,
    order: (token) => token.username,
    look: "wrap",
  },
  { title: "Party", cell: (token) => token.party, order: (token) => token.party, minor: true },
  { title: "What it may do", cell: rightsInWords, look: "wrap", minor: true },
  {
    title: "Made",
    cell: (token) => date(token.created),
    order: (token) => token.created,
    minor: true,
  },
  {
    title: "Expires",
    cell: (token) => <Expiry token={token} />,
    order: (token) => token.expires,
    minor: true,
  },
];

function Revoke({ token, onDone }: { token: Token; onDone: () => void }): JSX.Element {
  const { party } = useCaller();
  return (
    <ConfirmButton
      look="small"
      verb="Revoke"
      question={`Revoke ${token.id}?`}
      task={() => remove(path`tokens/${token.id}`).then(onDone)}
    >
      <p>
        Whoever uses it, as <strong>{token.username}</strong> of {token.party}, is disconnected at
        once. This cannot be undone. Tokens that were made with it stay valid.
      </p>
      {token.party === party && holderOf(token) === "person" && (
        <Notice tone="warn">If you signed in with this token, you will be signed out.</Notice>
      )}
    </ConfirmButton>
  );
}

function TokenTable(props: { tokens: Token[]; sought: string; reload: () => void }): JSX.Element {
  const { tokens, reload } = props;
  const sought = props.sought.trim().toLowerCase();
  const matches = (token: Token): boolean =>
    token.id === sought || token.username.toLowerCase().includes(sought);
  const revoke = (token: Token): JSX.Element => <Revoke token={token} onDone={reload} />;
  return (
    <Table
      label="Tokens"
      columns={[...COLUMNS, { title: "Actions", cell: revoke, look: "actions" }]}
      rows={tokens.filter(matches)}
      rowKey={(token) => token.id}
      empty={
        <Empty title={sought ? "No token has that user name or id." : "No tokens yet."}>
          Each person, device and application should have its own.
        </Empty>
      }
    />
  );
}

export function Tokens({ query }: Route): JSX.Element {
  const { admin } = useCaller();
  const party = (admin && query.get("party")) || "";
  const [sought, setSought] = useState("");
  const [isMaking, setMaking] = useState(false);
  const parties = useLoad((signal) => list<Party>("parties", { signal }), []);
  const tokens = useLoad(
    (signal) => list<Token>(party ? path`parties/${party}/tokens` : "tokens", { signal }),
    [party],
  );
  const known = parties.data ?? [];
  return (
    <Card
      title="Tokens"
      about="A token is the secret with which a person, a device or an application acts for a party."
      actions={
        <button class="primary" onClick={() => setMaking(true)}>
          New token
        </button>
      }
      flush
    >
      <div class="access-filters access-search">
        <div class="fields">
          <TextField label="User name or id" type="search" value={sought} onChange={setSought} />
          {admin && (
            <SelectField
              label="Of party"
              choices={[["", "Any"], ...known.map(({ name }) => name)]}
              value={party}
              onChange={(name) => amend(["access", "tokens"], { party: name })}
            />
          )}
        </div>
      </div>
      <Loaded load={tokens}>
        {(all) => <TokenTable tokens={all} sought={sought} reload={tokens.reload} />}
      </Loaded>
      {isMaking && (
        <TokenDialog
          parties={known}
          party={party}
          onMade={tokens.reload}
          onClose={() => setMaking(false)}
        />
      )}
    </Card>
  );
}
