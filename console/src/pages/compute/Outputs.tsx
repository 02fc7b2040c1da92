/** What a computation wrote, or would have written. */
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { count, number, sentence } from "../../lib/format";
import { type Load, useLoad } from "../../lib/load";
import { type Cell, cellText, identifier, records } from "../../lib/sql";
import { Chart } from "../../ui/chart/Chart";
import { SelectField } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/text";
import type { Computation } from "./computations";
import { type Output, fieldNames, numericFields, plotOutputs, valueOf } from "./plots";

const OUTPUTS_MAX = 1000;
const ERRORS_MAX = 100;
const COLUMNS_MAX = 40;
const TEXT_MAX = 500;

function show(cell: Cell | undefined): JSX.Element | string {
  if (typeof cell === "number") return <span title={String(cell)}>{number(cell)}</span>;
  return cellText(cell).slice(0, TEXT_MAX);
}

export function OutputTable({ outputs }: { outputs: Output[] }): JSX.Element {
  const [names, numeric] = useMemo(() => [fieldNames(outputs), numericFields(outputs)], [outputs]);
  const columns: Column<Output>[] = [
    { title: "Time", cell: (row) => <Time at={row.ts} /> },
    { title: "Device", cell: (row) => row.device, order: (row) => row.device },
    ...names.slice(0, COLUMNS_MAX).map((name): Column<Output> => ({
      title: name,
      look: numeric.includes(name) ? "number" : undefined,
      cell: (row) => show(valueOf(row, name)),
    })),
  ];
  return (
    <>
      <Table label="Outputs" columns={columns} rows={outputs} pageSize={10} />
      {names.length > COLUMNS_MAX && (
        <p class="compute-inset muted">
          The first {COLUMNS_MAX} of {number(names.length)} fields.
        </p>
      )}
    </>
  );
}

/** Nothing, if no field is a number. */
export function OutputChart({ outputs }: { outputs: Output[] }): JSX.Element | null {
  const fields = useMemo(() => numericFields(outputs), [outputs]);
  const [chosen, setChosen] = useState("");
  const field = fields.includes(chosen) ? chosen : (fields[0] ?? "");
  const plot = useMemo(() => plotOutputs(outputs, field), [outputs, field]);
  if (fields.length === 0) return null;
  return (
    <div class="compute-inset stack">
      <div class="row">
        <SelectField label="Field shown" bare choices={fields} value={field} onChange={setChosen} />
        {plot.devices > plot.lines.length && (
          <small class="muted">
            {plot.lines.length} of {count(plot.devices, "device")}
          </small>
        )}
      </div>
      <Chart {...plot} label={`${field} by device`} legend />
    </div>
  );
}

function Refresh({ load }: { load: Load<unknown> }): JSX.Element {
  return (
    <button type="button" class="small" onClick={load.reload}>
      Refresh
    </button>
  );
}

export function LatestOutputs({ item }: { item: Computation }): JSX.Element {
  const { name, kind } = item;
  const load = useLoad(
    (signal) =>
      records<Output>(
        `SELECT * EXCLUDE (_received, _position, _extra) FROM ${identifier(name)}
ORDER BY ts DESC, _position DESC LIMIT ${OUTPUTS_MAX}`,
        signal,
      ),
    [name],
  );
  const about = `The newest first, and at most ${number(OUTPUTS_MAX)}. Its stream has them all.`;
  return (
    <Card title="Latest outputs" about={about} actions={<Refresh load={load} />} flush>
      <Loaded load={load}>
        {(outputs) =>
          outputs.length === 0 ? (
            <Empty title="No outputs yet">It reads what arrives after it is saved.</Empty>
          ) : (
            <>
              {kind !== "rule" && <OutputChart outputs={outputs} />}
              <OutputTable outputs={outputs} />
            </>
          )
        }
      </Loaded>
    </Card>
  );
}

interface Reject {
  ts: string;
  device: string | null;
  reason: string;
  payload: string | null;
}

const REJECT_COLUMNS: Column<Reject>[] = [
  { title: "Time", cell: (row) => <Time at={row.ts} /> },
  { title: "Device", cell: (row) => row.device },
  { title: "Reason", look: "wrap", cell: (row) => sentence(row.reason) },
  { title: "Reading", look: "wrap", cell: (row) => <code>{row.payload}</code> },
];

export function LatestErrors({ name }: { name: string }): JSX.Element {
  const load = useLoad(
    (signal) =>
      records<Reject>(
        `SELECT _received AS ts, reason, left(payload, ${TEXT_MAX}) AS payload,
  url_decode(regexp_extract(topic, '^[$]weir/stream/[^/]+/(.*)', 1)) AS device
FROM ${identifier(`${name}_rejects`)} ORDER BY _received DESC LIMIT ${ERRORS_MAX}`,
        signal,
      ),
    [name],
  );
  const about = `Readings that it failed on or left out: the newest ${ERRORS_MAX} at most.`;
  return (
    <Card title="Latest errors" about={about} actions={<Refresh load={load} />} flush>
      <Loaded load={load}>
        {(rows) => (
          <Table
            label="Errors"
            columns={REJECT_COLUMNS}
            rows={rows}
            pageSize={20}
            empty={<Empty title="No errors" />}
          />
        )}
      </Loaded>
    </Card>
  );
}
