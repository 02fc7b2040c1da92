import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { count } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import { identifier, records } from "../../lib/sql";
import { Segments, TextField } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { type Family, families, newestRows, shortType } from "./catalogue";

interface Props {
  onInsert: (text: string) => void;
  onRun: (sql: string) => void;
}

const SHOWN_MAX = 200;

function Columns({ family, onInsert, onRun }: Props & { family: Family }): JSX.Element {
  const [table, setTable] = useState(family.tables[0] ?? family.name);
  const columns = useLoad(
    (signal) =>
      records<{ column_name: string; column_type: string }>(
        `DESCRIBE ${identifier(table)}`,
        signal,
      ),
    [table],
  );
  const choices = family.tables.map(
    (each) => [each, each.slice(family.name.length + 1) || "raw"] as const,
  );
  return (
    <div class="sql-columns">
      {choices.length > 1 && (
        <Segments label="Table" choices={choices} value={table} onChange={setTable} />
      )}
      <Loaded load={columns}>
        {(all) => (
          <ul>
            {all.map(({ column_name: name, column_type: type }) => (
              <li key={name}>
                <button
                  type="button"
                  title="Put it in the query"
                  onClick={() => onInsert(identifier(name))}
                >
                  <code>{name}</code>
                  <small class="faint">{shortType(type)}</small>
                </button>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
      <button type="button" class="small" onClick={() => onRun(newestRows(table))}>
        Show the newest rows
      </button>
    </div>
  );
}

function Listing({ all, ...props }: Props & { all: Family[] }): JSX.Element {
  const [filter, setFilter] = useState("");
  const [open, setOpen] = useState<string>();
  const found = all.filter(({ name }) => name.includes(filter.trim().toLowerCase()));
  return (
    <>
      <TextField
        label="Find a table"
        bare
        type="search"
        placeholder="Find a table"
        value={filter}
        onChange={setFilter}
      />
      <ul class="sql-tables">
        {found.slice(0, SHOWN_MAX).map((family) => (
          <li key={family.name}>
            <button
              type="button"
              aria-expanded={open === family.name}
              onClick={() => setOpen(open === family.name ? undefined : family.name)}
            >
              <code>{family.name}</code>
            </button>
            {open === family.name && <Columns family={family} {...props} />}
          </li>
        ))}
      </ul>
      {found.length === 0 && <p class="muted">No table has that in its name.</p>}
      {found.length > SHOWN_MAX && (
        <p class="muted">And {count(found.length - SHOWN_MAX, "other")}.</p>
      )}
    </>
  );
}

export function Tables(props: Props): JSX.Element {
  const load = useLoad(async (signal) => {
    const tables = await records<{ name: string }>("SHOW TABLES", signal);
    return families(tables.map(({ name }) => name));
  }, []);
  const none = (
    <Empty title="No tables yet">
      <p>
        Each <a href={href(["streams"])}>stream</a> of yours is a table, and so is what you get
        under a <a href={href(["market"])}>contract</a>.
      </p>
    </Empty>
  );
  return (
    <Card title="Tables">
      <Loaded load={load}>
        {(all) => (all.length > 0 ? <Listing all={all} {...props} /> : none)}
      </Loaded>
    </Card>
  );
}
