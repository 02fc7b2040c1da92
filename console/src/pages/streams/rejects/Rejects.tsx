import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { SECOND, number, sentence } from "../../../lib/format";
import { useNews } from "../../../lib/news";
import { href } from "../../../lib/route";
import { identifier, records } from "../../../lib/sql";
import type { FullStream } from "../../../lib/streams";
import { Card } from "../../../ui/layout";
import { Empty, Loaded } from "../../../ui/states";
import { type Column, Table } from "../../../ui/Table";
import { Ago, Time } from "../../../ui/text";
import { type Cause, type Reject, causesOf } from "./reasons";

const REJECTS_MAX = 1000;
const TEXT_MAX = 400;

function cut(column: string): string {
  return `left(${column}, ${TEXT_MAX}) || if(length(${column}) > ${TEXT_MAX}, '…', '') AS ${column}`;
}

const LATEST: Column<Reject>[] = [
  { title: "Arrived", cell: ({ received }) => <Time at={received} />, minor: true },
  { title: "Reason", cell: ({ reason }) => sentence(reason), look: "wrap" },
  {
    title: "Topic and payload",
    cell: ({ topic, payload }) => (
      <>
        <pre class="muted">{topic}</pre>
        <pre>{payload}</pre>
      </>
    ),
    look: "wrap",
  },
];

function Listing({ stream, rejects }: { stream: FullStream; rejects: Reject[] }): JSX.Element {
  const { name, status } = stream;
  const [key, setKey] = useState<string>();
  const causes = causesOf(rejects);
  const chosen = causes.find((cause) => cause.key === key);
  const toggle = (cause: Cause): JSX.Element => (
    <button
      type="button"
      class="small"
      onClick={() => setKey(cause === chosen ? undefined : cause.key)}
    >
      {cause === chosen ? "Show all" : "Show these"}
    </button>
  );
  const columns: Column<Cause>[] = [
    {
      title: "Reason, as last given",
      cell: (each) => sentence(each.rejects[0].reason),
      look: "wrap",
    },
    { title: "Rejects", cell: (each) => number(each.rejects.length), look: "number" },
    { title: "Last", cell: (each) => <Ago at={each.rejects[0].received} />, minor: true },
    { title: "Filter", cell: toggle, look: "actions" },
  ];
  const about = (
    <>
      {rejects.length === REJECTS_MAX &&
        `Among the latest ${number(REJECTS_MAX)} of ${number(status.rejects)}. `}
      If a check is wrong, <a href={href(["streams", name, "fields"])}>change the fields</a> and
      reprocess, to take these in.
    </>
  );
  const sql = `SELECT * FROM ${identifier(`${name}_rejects`)} ORDER BY _received DESC LIMIT ${REJECTS_MAX}`;
  return (
    <>
      <Card flush title="Reasons" about={about}>
        <Table
          label="Reasons"
          columns={columns}
          rows={causes}
          rowKey={(each) => each.key}
          pageSize={10}
        />
      </Card>
      <Card
        flush
        title={chosen ? "Latest rejects for that reason" : "Latest rejects"}
        actions={<a href={href(["sql"], { q: sql })}>Query them in full</a>}
      >
        <Table
          label="Latest rejects"
          columns={LATEST}
          rows={chosen?.rejects ?? rejects}
          pageSize={20}
        />
      </Card>
    </>
  );
}

export function Rejects({ stream }: { stream: FullStream }): JSX.Element {
  const sql =
    `SELECT _received AS received, ${["topic", "payload", "reason"].map(cut).join(", ")} ` +
    `FROM ${identifier(`${stream.name}_rejects`)} ORDER BY _received DESC LIMIT ${REJECTS_MAX}`;
  const load = useNews((signal) => records<Reject>(sql, signal), [sql], stream.status.rejects, {
    every: 5 * SECOND,
  });
  const none = (
    <Card>
      <Empty title="Nothing has been rejected">
        <p>A message that fails the stream’s checks is kept here, with the reason.</p>
      </Empty>
    </Card>
  );
  return (
    <Loaded load={load}>
      {(rejects) => (rejects.length > 0 ? <Listing stream={stream} rejects={rejects} /> : none)}
    </Loaded>
  );
}
