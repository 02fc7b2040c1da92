import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

import { number } from "../lib/format";

export interface Column<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  /** `wrap` is for sentences, and `actions` for buttons, whose title is only read aloud. */
  look?: "number" | "wrap" | "code" | "actions";
  /** A narrow screen does without it. */
  minor?: boolean;
  /** Lets the user sort by this. */
  order?: (row: T) => string | number | null | undefined;
}

interface TableProps<T> {
  label: string;
  columns: Column<T>[];
  rows: T[];
  /** Needed where rows hold controls, and can change their order. */
  rowKey?: (row: T) => string;
  /** In place of a table with no rows. */
  empty?: ComponentChildren;
  pageSize?: number;
}

interface Sorting {
  column: number;
  sign: 1 | -1;
}

const collator = new Intl.Collator(undefined, { numeric: true });

function sorted<T>(rows: T[], order: Column<T>["order"], sign: number): T[] {
  if (!order) return rows;
  return [...rows].sort((one, other) => {
    const [a, b] = [order(one) ?? null, order(other) ?? null];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    if (typeof a === "number" && typeof b === "number") return sign * (a - b);
    return sign * collator.compare(String(a), String(b));
  });
}

function classOf<T>({ look, minor }: Column<T>): string {
  return `${look ?? ""} ${minor ? "minor" : ""}`;
}

function Heading<T>(props: { column: Column<T>; sign?: number; onSort: () => void }): JSX.Element {
  const { column, sign, onSort } = props;
  const title = <span class={column.look === "actions" ? "aloud" : ""}>{column.title}</span>;
  const direction = sign === 1 ? "ascending" : "descending";
  return (
    <th scope="col" class={classOf(column)} aria-sort={sign ? direction : undefined}>
      {column.order ? (
        <button type="button" onClick={onSort}>
          {title}
        </button>
      ) : (
        title
      )}
    </th>
  );
}

interface PagerProps {
  page: number;
  size: number;
  total: number;
  onTurn: (page: number) => void;
}

function Pager({ page, size, total, onTurn }: PagerProps): JSX.Element {
  const end = Math.min((page + 1) * size, total);
  return (
    <div class="pager">
      <span class="muted" aria-live="polite">
        {number(page * size + 1)}–{number(end)} of {number(total)}
      </span>
      <button type="button" class="small" disabled={page === 0} onClick={() => onTurn(page - 1)}>
        Previous
      </button>
      <button type="button" class="small" disabled={end === total} onClick={() => onTurn(page + 1)}>
        Next
      </button>
    </div>
  );
}

export function Table<T>(props: TableProps<T>): JSX.Element {
  const { label, columns, rows, rowKey, empty, pageSize = 50 } = props;
  const [sorting, setSorting] = useState<Sorting>({ column: -1, sign: 1 });
  const [wanted, setPage] = useState(0);
  if (rows.length === 0 && empty) return <>{empty}</>;
  const page = Math.max(0, Math.min(wanted, Math.ceil(rows.length / pageSize) - 1));
  const all = sorted(rows, columns[sorting.column]?.order, sorting.sign);
  const sortBy = (column: number): void => {
    setSorting({ column, sign: sorting.column === column && sorting.sign === 1 ? -1 : 1 });
    setPage(0);
  };
  return (
    <div class="table">
      <div class="scroller">
        <table aria-label={label}>
          <thead>
            <tr>
              {columns.map((column, i) => (
                <Heading
                  key={i}
                  column={column}
                  sign={sorting.column === i ? sorting.sign : undefined}
                  onSort={() => sortBy(i)}
                />
              ))}
            </tr>
          </thead>
          <tbody>
            {all.slice(page * pageSize, (page + 1) * pageSize).map((row, index) => (
              <tr key={rowKey ? rowKey(row) : index}>
                {columns.map((column, i) => (
                  <td key={i} class={classOf(column)}>
                    {column.cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length > pageSize && (
        <Pager page={page} size={pageSize} total={rows.length} onTurn={setPage} />
      )}
    </div>
  );
}
