/** The consumer's readings. Each query is a read in the audit trail, so nothing here polls. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import type { Contract } from "../../lib/contracts";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import { identifier, query } from "../../lib/sql";
import { Downloads } from "../../ui/Downloads";
import { SelectField } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { Rows } from "../../ui/Rows";
import { Empty, Loaded } from "../../ui/states";
import { Snippet } from "../../ui/text";
import { termsInForce } from "./terms";

const ROWS = 100;

export function DataTab({ contract }: { contract: Contract }): JSX.Element {
  const { status } = contract;
  const { tables } = status.agreed ?? status;
  const [chosen, setChosen] = useState("");
  const table = tables.find((each) => each === chosen) ?? tables[0] ?? "";
  const all = `SELECT * FROM ${identifier(table)}`;
  const sql = `${all} ORDER BY ts DESC, device LIMIT ${ROWS}`;
  const load = useLoad((signal) => query(sql, signal), [sql]);
  const actions = (
    <>
      <SelectField label="Table" bare choices={tables} value={table} onChange={setChosen} />
      <button type="button" onClick={load.reload}>
        Refresh
      </button>
      <a class="button" href={href(["sql"], { q: sql })}>
        Open in SQL
      </a>
    </>
  );
  const empty = (
    <Empty title="No readings to show">
      None has come that the terms{status.purpose && " and people’s consent"} let through.
    </Empty>
  );
  return (
    <>
      <Card title="Latest readings" about={`The newest ${ROWS} at most.`} actions={actions} flush>
        <Loaded load={load}>
          {(result) => <Rows label="Shared readings" result={result} pageSize={20} empty={empty} />}
        </Loaded>
      </Card>
      {termsInForce(contract).rights?.reproduction && (
        <Card title="All readings" about={`Everything in ${table}, as one file.`}>
          <Downloads name={table} sql={`${all} ORDER BY ts, device`} />
        </Card>
      )}
      <Card
        title="Live feed"
        about="Subscribe to this topic over MQTT, with your party’s name and token as user name and password."
      >
        <Snippet label="Feed topic" text={status.feed} />
      </Card>
    </>
  );
}
