import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { useCaller } from "../../lib/caller";
import { NONE, count, number } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { type Route, go, href } from "../../lib/route";
import { download } from "../../lib/save";
import { records } from "../../lib/sql";
import { type Column, Table } from "../../ui/Table";
import { ActionButton, Dialog } from "../../ui/actions";
import { Badge, Card, Facts } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Time } from "../../ui/text";
import { AuditFilters } from "./AuditFilters";
import { Verify } from "./Verify";
import { actorOf, factsOf, summaryOf } from "./detail";
import { DOWNLOAD_MAX, type Entry, type Filter, PAGE_SIZE, filterOf, trailSql } from "./trail";

const HERE = ["access", "audit"];

function Outcome({ entry }: { entry: Entry }): JSX.Element {
  if (entry.outcome === "ok") return <Badge>Done</Badge>;
  return entry.outcome === "refused" ? (
    <Badge tone="bad">Refused</Badge>
  ) : (
    <Badge tone="warn">Failed</Badge>
  );
}

function When({ entry }: { entry: Entry }): JSX.Element {
  return (
    <>
      <Time at={entry.ts} />
      <small class="muted access-narrow access-wrapped">
        {actorOf(entry)}: {entry.action} {entry.resource}
      </small>
    </>
  );
}

const COLUMNS: Column<Entry>[] = [
  { title: "When", cell: (entry) => <When entry={entry} /> },
  { title: "Who", cell: actorOf, minor: true },
  { title: "Action", cell: (entry) => entry.action, minor: true },
  { title: "Resource", cell: (entry) => entry.resource ?? NONE, look: "code", minor: true },
  { title: "Outcome", cell: (entry) => <Outcome entry={entry} /> },
  {
    title: "Details",
    cell: (entry) => <span class="access-summary muted">{summaryOf(entry.detail)}</span>,
    look: "wrap",
    minor: true,
  },
];

function EntryDialog({ entry, onClose }: { entry: Entry; onClose: () => void }): JSX.Element {
  const more = factsOf(entry.detail).map(([label, text]): [string, JSX.Element | string] => [
    label,
    label === "Query" ? <pre>{text}</pre> : text,
  ]);
  return (
    <Dialog title={`Entry ${number(entry.entry)}`} onClose={onClose}>
      <Facts
        facts={[
          ["When", <Time at={entry.ts} />],
          ["Who", actorOf(entry)],
          ["Action", entry.action],
          ["Resource", entry.resource],
          ["Outcome", <Outcome entry={entry} />],
          ...more,
        ]}
      />
    </Dialog>
  );
}

function Entries(props: { found: Entry[]; filter: Filter; isFirst: boolean }): JSX.Element {
  const { found, filter, isFirst } = props;
  const [opened, setOpened] = useState<Entry>();
  const shown = found.slice(0, PAGE_SIZE);
  const open = (entry: Entry): JSX.Element => (
    <button class="small" onClick={() => setOpened(entry)}>
      View
    </button>
  );
  return (
    <>
      <Table
        label="Audit trail"
        columns={[...COLUMNS, { title: "More", cell: open, look: "actions" }]}
        rows={shown}
        pageSize={PAGE_SIZE}
        empty={<Empty title="No entry matches.">Try a longer time, or fewer conditions.</Empty>}
      />
      {(shown.length > 0 || !isFirst) && (
        <div class="pager">
          <span class="muted">
            {count(shown.length, "entry", "entries")}. A download has the newest{" "}
            {number(DOWNLOAD_MAX)} that match.
          </span>
          {!isFirst && (
            <a class="button small" href={href(HERE, filter)}>
              Newest
            </a>
          )}
          {found.length > PAGE_SIZE && (
            <a class="button small" href={href(HERE, { ...filter, before: shown.at(-1)?.entry })}>
              Older
            </a>
          )}
        </div>
      )}
      {opened && <EntryDialog entry={opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}

export function Audit({ query }: Route): JSX.Element {
  const { party, admin } = useCaller();
  const filter = useMemo(() => filterOf(query), [query]);
  const before = query.get("before") ?? "";
  const sql = trailSql(filter, party, PAGE_SIZE + 1, before);
  const entries = useLoad((signal) => records<Entry>(sql, signal), [sql]);
  const apply = (next: Filter): void => {
    if (trailSql(next, party, PAGE_SIZE + 1) === sql) entries.reload();
    go(HERE, next);
  };
  const save = (): Promise<void> =>
    download("audit.csv", "POST", "sql", {
      body: { sql: trailSql(filter, party, DOWNLOAD_MAX) },
      headers: { Accept: "text/csv" },
    });
  return (
    <Card
      title="Audit trail"
      about={
        admin
          ? "Each query, change and refusal on this hub, newest first."
          : "What you have done, and what others have done with your data, newest first."
      }
      actions={
        <>
          {admin && <Verify />}
          <ActionButton task={save}>Download CSV</ActionButton>
        </>
      }
      flush
    >
      <AuditFilters filter={filter} onApply={apply} />
      <Loaded load={entries}>
        {(found) => <Entries found={found} filter={filter} isFirst={before === ""} />}
      </Loaded>
    </Card>
  );
}
