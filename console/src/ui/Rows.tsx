import type { ComponentChildren, JSX } from "preact";

import { type Cell, type Result, cellText, isNumeric } from "../lib/sql";
import { type Column, Table } from "./Table";

/** Longer text is cut, so that one cell cannot stall the page. A download has all of it. */
const CELL_MAX = 2000;

function show(cell: Cell | undefined): ComponentChildren {
  if (cell === null || cell === undefined) return <span class="faint">NULL</span>;
  const text = cellText(cell);
  return text.length > CELL_MAX ? `${text.slice(0, CELL_MAX)}…` : text;
}

interface RowsProps {
  label: string;
  result: Pick<Result, "columns" | "rows">;
  empty?: ComponentChildren;
  pageSize?: number;
}

/** A query's result, with every value as the hub gave it. */
export function Rows({ result, ...rest }: RowsProps): JSX.Element {
  const columns = result.columns.map(({ name, type }, i): Column<Cell[]> => ({
    title: name,
    cell: (row) => show(row[i]),
    look: isNumeric(type) ? "number" : "code",
  }));
  return <Table {...rest} columns={columns} rows={result.rows} />;
}
