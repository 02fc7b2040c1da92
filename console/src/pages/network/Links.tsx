/** This hub's links, and other hubs' links to it. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { list, path, remove } from "../../lib/api";
import { count, number } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { go, href } from "../../lib/route";
import { ConfirmButton } from "../../ui/actions";
import { Icon } from "../../ui/Icon";
import { Badge, Card } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Frame } from "./Frame";
import { LinkDialog } from "./LinkDialog";
import { LastError, LinkState } from "./LinkStatus";
import type { Link, Peer, Traffic } from "./model";
import { REFRESH } from "./survey";
import { backlog } from "./wording";

function trafficColumns<T>(of: (row: T) => Traffic, isWaitingMinor: boolean): Column<T>[] {
  return [
    {
      title: "Waiting to go",
      cell: (row) => backlog(of(row)),
      order: (row) => of(row).lag,
      minor: isWaitingMinor,
    },
    { title: "Sent", look: "number", cell: (row) => number(of(row).sent), minor: true },
    { title: "Received", look: "number", cell: (row) => number(of(row).received), minor: true },
    { title: "Last error", look: "wrap", cell: (row) => <LastError of={of(row)} />, minor: true },
  ];
}

const LINK_COLUMNS: Column<Link>[] = [
  {
    title: "Link",
    cell: ({ name }) => <a href={href(["network", "links", name])}>{name}</a>,
    order: (link) => link.name,
  },
  {
    title: "State",
    cell: ({ status }) => (
      <>
        <LinkState state={status.state} /> {status.warnings && <Badge tone="warn">Warning</Badge>}
      </>
    ),
    order: (link) => link.status.state,
  },
  { title: "To", cell: (link) => link.status.hub ?? link.url, minor: true },
  ...trafficColumns<Link>((link) => link.status, false),
];

function Forget({ peer, onDone }: { peer: Peer; onDone: () => void }): JSX.Element {
  return (
    <ConfirmButton
      look="small"
      verb="Forget"
      question={`Forget the link ${peer.link} from ${peer.hub ?? "another hub"}?`}
      task={() => remove(path`peers/${peer.id}`).then(onDone)}
    >
      <p>
        This drops {count(peer.lag ?? 0, "message")} waiting for it, and it is no longer counted as
        unreachable. It is for a hub that has gone for good: one that still has its token can
        connect again.
      </p>
    </ConfirmButton>
  );
}

function Peers(): JSX.Element {
  const load = useLoad((signal) => list<Peer>("peers", { signal }), [], { every: REFRESH });
  const columns: Column<Peer>[] = [
    { title: "Hub", cell: (peer) => peer.hub, order: (peer) => peer.hub },
    { title: "State", cell: (peer) => <LinkState state={peer.connected ? "connected" : "down"} /> },
    { title: "Its link", cell: (peer) => peer.link, minor: true },
    { title: "Signs in as", cell: (peer) => peer.party, minor: true },
    ...trafficColumns<Peer>((peer) => peer, true),
    {
      title: "Actions",
      look: "actions",
      cell: (peer) => <Forget peer={peer} onDone={load.reload} />,
    },
  ];
  const empty = (
    <Empty title="No hub links to this one">
      Another hub can, with this one’s address and a party’s token.
    </Empty>
  );
  return (
    <Card title="Links from other hubs" flush>
      <Loaded load={load}>
        {(peers) => (
          <Table
            label="Links from other hubs"
            columns={columns}
            rows={peers}
            rowKey={(peer) => peer.id}
            empty={empty}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function Links(): JSX.Element {
  const load = useLoad((signal) => list<Link>("links", { signal }), [], { every: REFRESH });
  const [isAdding, setAdding] = useState(false);
  const add = (
    <button type="button" class="primary" onClick={() => setAdding(true)}>
      <Icon name="plus" />
      New link
    </button>
  );
  const empty = (
    <Empty title="No links yet">
      A link carries topics to and from another Weir, or any MQTT broker. Messages wait while it is
      down.
    </Empty>
  );
  return (
    <Frame tab="links" actions={add}>
      <Card title="Links from this hub" flush>
        <Loaded load={load}>
          {(links) => (
            <Table
              label="Links from this hub"
              columns={LINK_COLUMNS}
              rows={links}
              rowKey={(link) => link.name}
              empty={empty}
            />
          )}
        </Loaded>
      </Card>
      <Peers />
      {isAdding && (
        <LinkDialog
          onSaved={(name) => go(["network", "links", name])}
          onClose={() => setAdding(false)}
        />
      )}
    </Frame>
  );
}
