import type { JSX } from "preact";

import { type Alert, entriesSql, hasGroups, openAlerts } from "../../lib/alerts";
import { NONE, duration, number, sentence } from "../../lib/format";
import { useNews } from "../../lib/news";
import { records } from "../../lib/sql";
import { Badge, Card } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Ago, Time } from "../../ui/text";
import type { Computation, Webhook } from "./computations";
import { type Entry, type Episode, episodesOf } from "./episodes";

const ENTRIES_MAX = 1000;

interface History {
  open: Alert[];
  episodes: Episode[];
  isCut: boolean;
}

async function loadHistory(rule: Computation, signal: AbortSignal): Promise<History> {
  const sql = `${entriesSql(rule)} ORDER BY _position DESC LIMIT ${ENTRIES_MAX}`;
  const open = await openAlerts([rule], signal);
  const entries = (await records<Entry>(sql, signal)).reverse();
  const episodes = episodesOf(entries, { each: rule.each, grouped: hasGroups(rule) });
  episodes.reverse().sort((one, other) => other.raised - one.raised);
  return { open, episodes, isCut: entries.length === ENTRIES_MAX };
}

function whose<T extends { device: string; group?: string | null }>(rows: T[]): Column<T>[] {
  const device: Column<T> = { title: "Device", cell: (row) => row.device, order: (r) => r.device };
  const group: Column<T> = { title: "Group", cell: (row) => row.group, order: (row) => row.group };
  return rows.some((row) => typeof row.group === "string") ? [group, device] : [device];
}

function ending({ state, cleared }: Episode): JSX.Element {
  if (state === "open") return <Badge tone="bad">Not cleared</Badge>;
  if (state === "forgotten") return <span class="muted">Never: the rule was changed</span>;
  return <Time at={cleared} />;
}

export function EpisodeTable({ label, rows }: { label: string; rows: Episode[] }): JSX.Element {
  const length = ({ raised, cleared }: Episode): number | null =>
    cleared === undefined || cleared < raised ? null : cleared - raised;
  const ends: Column<Episode>[] = [
    { title: "Cleared", cell: ending, order: (row) => row.cleared },
    { title: "Lasted", look: "number", cell: (row) => duration(length(row)), order: length },
  ];
  const columns: Column<Episode>[] = [
    ...whose(rows),
    { title: "Raised", cell: (row) => <Time at={row.raised} />, order: (row) => row.raised },
    ...(rows[0]?.state === "moment" ? [] : ends),
  ];
  const empty = <Empty title="No alert was raised" />;
  return <Table label={label} columns={columns} rows={rows} empty={empty} pageSize={20} />;
}

function OpenAlerts({ open }: { open: Alert[] }): JSX.Element {
  const total = open[0]?.total ?? 0;
  const columns: Column<Alert>[] = [
    ...whose(open),
    { title: "Raised", cell: (alert) => <Ago at={alert.since} /> },
    { title: "Time", minor: true, cell: (alert) => <Time at={alert.since} /> },
  ];
  return (
    <Card
      title="Open now"
      about={total > open.length && `The newest ${open.length} of ${number(total)}.`}
      actions={total > 0 && <Badge tone="bad">{number(total)} open</Badge>}
      flush
    >
      <Table
        label="Open alerts"
        columns={columns}
        rows={open}
        pageSize={10}
        empty={<Empty title="No alert is open" />}
      />
    </Card>
  );
}

const WEBHOOK_COLUMNS: Column<Webhook>[] = [
  { title: "Posted to", look: "code", cell: (hook) => hook.to },
  { title: "Delivered", look: "number", cell: (hook) => number(hook.delivered) },
  { title: "Failures in a row", look: "number", cell: (hook) => number(hook.failures) },
  { title: "Last error", look: "wrap", cell: ({ error }) => (error ? sentence(error) : NONE) },
];

export function Alerts({ rule }: { rule: Computation }): JSX.Element {
  const { outputs, webhooks = [] } = rule.status;
  const mark = JSON.stringify([outputs, rule.group, rule.each]);
  const load = useNews((signal) => loadHistory(rule, signal), [], mark);
  return (
    <>
      <Loaded load={load}>
        {({ open, episodes, isCut }) => (
          <>
            {!rule.each && <OpenAlerts open={open} />}
            <Card
              title="History"
              about={
                isCut
                  ? `From its latest ${number(ENTRIES_MAX)} outputs. Its stream has the rest.`
                  : "A rule judges the readings that arrive after it is saved."
              }
              flush
            >
              <EpisodeTable label="History of alerts" rows={episodes} />
            </Card>
          </>
        )}
      </Loaded>
      {webhooks.length > 0 && (
        <Card title="Webhooks" flush>
          <Table label="Webhooks" columns={WEBHOOK_COLUMNS} rows={webhooks} />
        </Card>
      )}
    </>
  );
}
