import type { JSX } from "preact";

import { download } from "../lib/save";
import { ActionButton } from "./actions";
import { Icon } from "./Icon";

const FORMATS = [
  { title: "CSV", ending: "csv", type: "text/csv" },
  { title: "JSON", ending: "ndjson", type: "application/x-ndjson" },
  { title: "Parquet", ending: "parquet", type: "application/vnd.apache.parquet" },
];

/** Buttons that save all of a query's rows, in a file called `name`. */
export function Downloads({ name, sql }: { name: string; sql: string }): JSX.Element {
  const save = (ending: string, type: string): Promise<void> =>
    download(`${name}.${ending}`, "POST", "sql", { body: { sql }, headers: { Accept: type } });
  return (
    <div class="row" role="group" aria-label="Download">
      {FORMATS.map(({ title, ending, type }) => (
        <ActionButton key={title} look="small" task={() => save(ending, type)}>
          <Icon name="download" />
          {title}
        </ActionButton>
      ))}
    </div>
  );
}
