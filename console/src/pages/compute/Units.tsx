import type { JSX } from "preact";

import { get } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import { SECOND, duration, number } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import { Badge, Card, Stat } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { StartUnit } from "./parts";

interface Unit {
  id: string;
  party: string;
  functions: string[];
  concurrency: number;
  listening: boolean;
  active: boolean;
  running: number;
  completed: number;
  failed: number;
  missed: number;
}

interface Work {
  name: string;
  party: string;
  function: string;
  units: number;
  backlog: number;
  running: number;
  rate: number;
  p95_ms: number | null;
}

interface Fleet {
  items: Unit[];
  active: number;
  backlog: number;
  processes: Work[];
}

const COMMANDS_MAX = 5;

function figure<T>(title: string, of: (row: T) => number, minor = true): Column<T> {
  return { title, look: "number", minor, cell: (row) => number(of(row)), order: of };
}

function unitState({ listening, active }: Unit): JSX.Element {
  if (!listening) return <Badge tone="warn">Not listening</Badge>;
  return active ? <Badge tone="good">Active</Badge> : <Badge>Idle</Badge>;
}

const UNIT_COLUMNS: Column<Unit>[] = [
  { title: "Unit", cell: (unit) => unit.id, order: (unit) => unit.id },
  { title: "Party", minor: true, cell: (unit) => unit.party },
  { title: "State", cell: unitState },
  { title: "Functions", look: "wrap", cell: (unit) => unit.functions.join(", ") },
  { title: "Tasks held", look: "number", cell: (unit) => `${unit.running} of ${unit.concurrency}` },
  figure("Completed", (unit) => unit.completed),
  figure("Failed", (unit) => unit.failed),
  figure("Too late", (unit) => unit.missed),
];

const WORK_COLUMNS: Column<Work>[] = [
  { title: "Process", cell: ({ name }) => <a href={href(["compute", name])}>{name}</a> },
  { title: "Function", minor: true, cell: (work) => work.function },
  {
    title: "Units",
    look: "number",
    cell: ({ units }) => (units > 0 ? number(units) : <Badge tone="warn">None</Badge>),
  },
  figure("Backlog", (work) => work.backlog, false),
  figure("Running", (work) => work.running),
  figure("Tasks a second", (work) => work.rate),
  { title: "95% done within", look: "number", minor: true, cell: (work) => duration(work.p95_ms) },
];

function Unserved({ processes }: { processes: Work[] }): JSX.Element {
  const unserved = processes.filter(({ units }) => units === 0);
  const distinct = new Map(unserved.map((work) => [`${work.party} ${work.function}`, work]));
  return (
    <>
      {[...distinct].slice(0, COMMANDS_MAX).map(([key, work]) => (
        <Card
          key={key}
          title={`No unit has the function ${work.function}`}
          about="Its tasks wait until one starts."
        >
          <StartUnit name={work.function} party={work.party} />
        </Card>
      ))}
    </>
  );
}

function FleetView({ fleet }: { fleet: Fleet }): JSX.Element {
  const { admin } = useCaller();
  const { items, active, backlog, processes } = fleet;
  const isStuck = processes.some((work) => work.units === 0 && work.backlog > 0);
  return (
    <>
      <div class="stats">
        <Stat label="Units" value={number(items.length)} note="Your programs, on any machine" />
        <Stat label="Active" value={number(active)} note="The rest are idle, and can be stopped" />
        <Stat
          label="Backlog"
          value={number(backlog)}
          note="Readings that have no result yet"
          tone={isStuck ? "warn" : "plain"}
        />
      </div>
      <Card title="Processes that run on units" flush>
        <Table
          label="Processes that run on units"
          columns={WORK_COLUMNS}
          rows={processes}
          rowKey={(work) => work.name}
          empty={
            <Empty title="No process needs a unit">
              <p>A process can hand each reading to a program of yours, in any language.</p>
              <a href={href(["compute"], { new: "process" })}>Write a process</a>
            </Empty>
          }
        />
      </Card>
      <Unserved processes={processes} />
      <Card title="Connected units" flush>
        <Table
          label="Connected units"
          columns={UNIT_COLUMNS.filter(({ title }) => admin || title !== "Party")}
          rows={items}
          empty={<Empty title="No unit is connected" />}
        />
      </Card>
    </>
  );
}

export function Units(): JSX.Element {
  const load = useLoad((signal) => get<Fleet>("units", { signal }), [], { every: 2 * SECOND });
  return <Loaded load={load}>{(fleet) => <FleetView fleet={fleet} />}</Loaded>;
}
