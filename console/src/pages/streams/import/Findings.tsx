/** What the hub made of a file, before and after it is imported. */
import type { JSX } from "preact";

import { count, number, sentence, symbol, words } from "../../../lib/format";
import { cellText } from "../../../lib/sql";
import { TYPE_NAMES } from "../../../lib/streams";
import { Card, Facts } from "../../../ui/layout";
import { Warnings } from "../../../ui/states";
import { type Column, Table } from "../../../ui/Table";
import {
  type FileColumn,
  type FileRow,
  type Preview,
  type Receipt,
  type Rehearsal,
  inPageTerms,
} from "./table";

const VALUES_MAX = 30;

const COLUMNS: Column<FileColumn>[] = [
  { title: "In the file", cell: ({ heading }) => heading },
  {
    title: "Becomes",
    cell: ({ use, type }) =>
      type ? <code>{use}</code> : <span class="muted">{use.slice(1, -1)}</span>,
  },
  { title: "Type", cell: ({ type }) => TYPE_NAMES.get(type) ?? words(type) },
  { title: "Unit", cell: ({ unit }) => symbol(unit) },
  { title: "Missing", cell: ({ missing }) => number(missing), look: "number", minor: true },
];

function rowColumns({ columns, rows }: Preview): Column<FileRow>[] {
  const value = (title: string, key: string, type = ""): Column<FileRow> => ({
    title,
    cell: ({ reading }) => (Object.hasOwn(reading, key) ? cellText(reading[key]) : ""),
    look: type === "float" || type === "int" ? "number" : undefined,
  });
  const values = columns.flatMap(({ key, use, heading, type }) =>
    key === undefined ? [] : [value(type ? use : heading, key, type)],
  );
  return [
    { title: "Line", cell: ({ line }) => <span class="faint">{line}</span>, minor: true },
    ...(rows === undefined ? [] : [value("Time (UTC)", "_ts")]),
    value("Device", "_device"),
    ...values.slice(0, VALUES_MAX),
  ];
}

export function Faults({
  title,
  receipt,
}: {
  title: string;
  receipt: Receipt;
}): JSX.Element | null {
  const { errors, rejected } = receipt;
  if (errors.length === 0) return null;
  const columns: Column<Receipt["errors"][number]>[] = [
    { title: "Line", cell: ({ line }) => line },
    { title: "Reason", cell: ({ reason }) => sentence(inPageTerms(reason)), look: "wrap" },
  ];
  const about = rejected > errors.length && `The first ${errors.length} of ${number(rejected)}.`;
  return (
    <Card flush title={title} about={about}>
      <Table label={title} columns={columns} rows={errors} pageSize={10} />
    </Card>
  );
}

export function Understood({ rehearsal }: { rehearsal: Rehearsal }): JSX.Element {
  const { preview, rejected, warnings = [] } = rehearsal;
  const { format, device, time, rows, readable } = preview;
  const timeless = "no time was found, so importing this twice would store it twice";
  return (
    <>
      <Facts
        facts={[
          ["Format", format],
          ["Time", time],
          ["Device", inPageTerms(device)],
          ["Rows", rows ?? number(readable)],
          ["Left out", rejected > 0 && `${count(rejected, "row")} that cannot be read`],
        ]}
      />
      <Warnings of={[...(rows === undefined ? [timeless] : []), ...warnings.map(inPageTerms)]} />
    </>
  );
}

export function Contents({ rehearsal }: { rehearsal: Rehearsal }): JSX.Element {
  const { preview } = rehearsal;
  const isCut = preview.columns.filter(({ key }) => key !== undefined).length > VALUES_MAX;
  return (
    <>
      <Faults title="Rows that cannot be read" receipt={rehearsal} />
      <Card flush title="First rows" about={isCut && `With the first ${VALUES_MAX} fields.`}>
        <Table label="First rows" columns={rowColumns(preview)} rows={preview.first} />
      </Card>
      <Card flush title="Columns">
        <Table label="Columns" columns={COLUMNS} rows={preview.columns} pageSize={25} />
      </Card>
    </>
  );
}
