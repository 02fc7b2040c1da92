/** Each device against each agreed level. */
import type { ComponentChildren, JSX } from "preact";

import { type Figures, measureText, violationFigures } from "../../lib/contracts";
import { number, series } from "../../lib/format";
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
    const { term, least, most } = measure;
    const measured = measure.read(measures) ?? null;
    if (measured === null || !misses(measure, measures)) return measureText(term, measured);
    const promised = (measured < (least ?? measured) ? least : most) ?? measured;
    return (
      <Badge tone="bad">{violationFigures({ term, device: null, measured, promised })[0]}</Badge>
    );
  };
  return {
    title: titleOf(measure),
    look: "number",
    cell,
    order: (row) => measure.read(row.measures),
  };
}

export function Scores({ label, figures, measures, hrefOf }: Props): JSX.Element {
  const missed = (row: Row): string[] =>
    measures.filter((each) => misses(each, row.measures)).map((each) => each.term);
  const rows = rowsOf(figures)
    .map((row) => ({ ...row, missed: missed(row) }))
    .sort((a, b) => b.missed.length - a.missed.length);
  const columns: Column<(typeof rows)[number]>[] = [
    {
      title: "Device",
      cell: (row) => (
        <>
          {hrefOf ? <a href={hrefOf(row.name)}>{row.name}</a> : row.name}
          {row.missed.length > 0 && (
            <small class="bad toned contract-missed">Missed {series(row.missed, "and", 2)}</small>
          )}
        </>
      ),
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
