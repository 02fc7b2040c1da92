/** Each device against each agreed level. */
import type { ComponentChildren, JSX } from "preact";

import { type Figures, measureText } from "../../lib/contracts";
import { number } from "../../lib/format";
import { Badge } from "../../ui/layout";
import { Empty } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { type Measure, type Row, misses, rowsOf } from "./quality";

interface Props {
  label: string;
  figures: Figures;
  measures: Measure[];
  /** Makes each device a link. */
  hrefOf?: (device: string) => string;
}

function titleOf({ title, term, least, most }: Measure): string {
  const bound = (sign: string, level?: number): string =>
    typeof level === "number" ? ` ${sign} ${measureText(term, level)}` : "";
  return title + bound("≥", least) + bound("≤", most);
}

function columnOf(measure: Measure): Column<Row> {
  const cell = ({ measures }: Row): ComponentChildren => {
    const text = measureText(measure.term, measure.read(measures));
    return misses(measure, measures) ? <Badge tone="bad">Missed: {text}</Badge> : text;
  };
  return {
    title: titleOf(measure),
    look: "number",
    cell,
    order: (row) => measure.read(row.measures),
  };
}

export function Scores({ label, figures, measures, hrefOf }: Props): JSX.Element {
  const missed = (row: Row): number => measures.filter((each) => misses(each, row.measures)).length;
  const rows = rowsOf(figures)
    .map((row) => ({ ...row, missed: missed(row) }))
    .sort((a, b) => b.missed - a.missed);
  const columns: Column<Row>[] = [
    {
      title: "Device",
      cell: ({ name }) => (hrefOf ? <a href={hrefOf(name)}>{name}</a> : name),
      order: (row) => row.name,
    },
    {
      title: "Messages",
      look: "number",
      minor: true,
      cell: (row) => number(row.measures.samples),
      order: (row) => row.measures.samples,
    },
    ...measures.map(columnOf),
  ];
  const empty = <Empty title="No device has been measured" />;
  return <Table label={label} columns={columns} rows={rows} pageSize={10} empty={empty} />;
}
