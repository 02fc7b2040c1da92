import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { ApiError } from "../../lib/api";
import { count, duration, number } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { type Result, query } from "../../lib/sql";
import { Downloads } from "../../ui/Downloads";
import { Segments } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { Rows } from "../../ui/Rows";
import { Empty, Problem } from "../../ui/states";
import { ResultChart } from "./ResultChart";

/** A new one for each press of Run, even of the same text. */
export interface Run {
  sql: string;
}

function summary({ rows, stats }: Result): string {
  const files = `, from ${number(stats.files_read)} of ${count(stats.files_total, "file")}`;
  return `${count(rows.length, "row")} in ${duration(stats.elapsed_ms)}${stats.files_total > 0 ? files : ""}`;
}

export function Outcome({ run, onStop }: { run: Run; onStop: () => void }): JSX.Element {
  const { data, error } = useLoad((signal) => query(run.sql, signal), [run]);
  const [view, setView] = useState<"Table" | "Chart">("Table");
  if (error !== undefined)
    return (
      <div class="stack sql-error">
        <Problem error={error} />
        {error instanceof ApiError && error.status === 413 && (
          <Downloads name="result" sql={run.sql} />
        )}
      </div>
    );
  if (!data)
    return (
      <Card
        title="Running"
        actions={
          <button type="button" class="small" onClick={onStop}>
            Stop
          </button>
        }
      >
        <div class="loading" />
      </Card>
    );
  const actions = (
    <>
      <Segments label="Show as" choices={["Table", "Chart"]} value={view} onChange={setView} />
      <Downloads name="result" sql={run.sql} />
    </>
  );
  return (
    <Card
      title="Result"
      about={<span role="status">{summary(data)}</span>}
      actions={actions}
      flush={view === "Table"}
    >
      {view === "Chart" ? (
        <ResultChart result={data} />
      ) : (
        <Rows label="Result" result={data} pageSize={100} empty={<Empty title="No rows match" />} />
      )}
    </Card>
  );
}
