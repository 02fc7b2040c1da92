import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { type Survey, surveyAlerts } from "../../lib/alerts";
import { useCaller } from "../../lib/caller";
import { NONE, SECOND, count, number, sentence, words } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { useNews } from "../../lib/news";
import { href } from "../../lib/route";
import { TextField } from "../../ui/fields";
import { Badge, Card } from "../../ui/layout";
import { Empty, Loaded, Problem } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { type Computation, addressOf, inputsOf, listComputations, summary } from "./computations";
import { StateBadge, stateOf } from "./parts";

function alertColumn(survey?: Survey): Column<Computation> {
  const totals = new Map(survey?.alerts.map(({ rule, total }) => [rule, total]));
  const cell = ({ kind, name, each }: Computation): JSX.Element | string => {
    if (kind !== "rule" || each) return NONE;
    if (!survey) return "";
    if (survey.unread.some(({ rule }) => rule === name)) return <Badge tone="warn">Unknown</Badge>;
    return totals.has(name) ? <Badge tone="bad">{number(totals.get(name))} open</Badge> : "0";
  };
  return { title: "Alerts", look: "number", cell, order: ({ name }) => totals.get(name) ?? 0 };
}

function tally(key: "readings" | "outputs" | "errors"): Column<Computation> {
  const cell = ({ status }: Computation): JSX.Element => (
    <span class={key === "errors" && status.errors ? "toned bad" : ""}>{number(status[key])}</span>
  );
  return { title: words(key), look: "number", minor: true, cell, order: (row) => row.status[key] };
}

function About({ item }: { item: Computation }): JSX.Element {
  const { warnings = [], webhooks = [] } = item.status;
  const failing = webhooks.filter(({ failures }) => failures > 0);
  return (
    <>
      <a href={addressOf(item)}>{item.name}</a>
      <small class="compute-line muted">{summary(item)}</small>
      {[...warnings, ...failing.map(({ to }) => `posts to ${to} are failing`)].map((text) => (
        <small key={text} class="compute-line toned warn">
          {sentence(text)}
        </small>
      ))}
    </>
  );
}

function Computations({ items }: { items: Computation[] }): JSX.Element {
  const { admin } = useCaller();
  const [search, setSearch] = useState("");
  const rules = items.filter(({ kind, each }) => kind === "rule" && !each);
  const alerts = useNews(
    (signal) => surveyAlerts(rules, signal),
    [],
    JSON.stringify(rules.map(({ name, group, status }) => [name, group, status.outputs])),
  );
  const reads = (item: Computation): string =>
    (item.input ? inputsOf(item) : (item.status.tables ?? [])).join(", ");
  const owner: Column<Computation> = { title: "Owner", minor: true, cell: (row) => row.owner };
  const columns: Column<Computation>[] = [
    { title: "Name", look: "wrap", cell: (row) => <About item={row} />, order: (row) => row.name },
    { title: "Kind", minor: true, cell: (row) => words(row.kind), order: (row) => row.kind },
    ...(admin ? [owner] : []),
    { title: "Input", minor: true, cell: reads, order: reads },
    { title: "State", cell: (row) => <StateBadge item={row} />, order: (row) => stateOf(row)[0] },
    alertColumn(alerts.data),
    ...(["readings", "outputs", "errors"] as const).map(tally),
  ];
  const matches = (item: Computation): boolean =>
    `${item.name} ${item.kind} ${item.owner} ${reads(item)}`.includes(search.trim().toLowerCase());
  return (
    <Card
      title={count(items.length, "computation")}
      about="Readings, outputs and errors are counted since the hub started."
      actions={
        <TextField
          label="Search"
          placeholder="Search"
          type="search"
          bare
          value={search}
          onChange={setSearch}
        />
      }
      flush
    >
      <Problem error={alerts.error} retry={alerts.reload} />
      <Table
        label="Computations"
        columns={columns}
        rows={items.filter(matches)}
        rowKey={addressOf}
        empty={<Empty title="Nothing matches">Search by name, kind, owner or input.</Empty>}
      />
    </Card>
  );
}

export function Listing(): JSX.Element {
  const load = useLoad(listComputations, [], { every: 5 * SECOND });
  const nothing = (
    <Card>
      <Empty title="No rules or processes yet">
        <p>
          A rule raises an alert, such as when a truck has been too warm for 15 minutes. A process
          makes a new stream from the readings of another. You can try either on stored readings
          before you save it.
        </p>
        <a href={href(["compute"], { new: "rule" })}>Write the first rule</a>
      </Empty>
    </Card>
  );
  return (
    <Loaded load={load}>
      {(items) => (items.length > 0 ? <Computations items={items} /> : nothing)}
    </Loaded>
  );
}
