import type { JSX } from "preact";

import { type Alert, type AlertRule, surveyAlerts } from "../../lib/alerts";
import { list } from "../../lib/api";
import { SECOND } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import { Badge, Card } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Ago } from "../../ui/text";
import { sum } from "./pulse";

const COLUMNS: Column<Alert>[] = [
  { title: "Rule", cell: ({ rule }) => <a href={href(["compute", rule])}>{rule}</a> },
  { title: "For", look: "wrap", cell: ({ group, device }) => group ?? device },
  { title: "Raised", cell: ({ since }) => <Ago at={since} /> },
];

export function Alerts(): JSX.Element {
  const load = useLoad(
    async (signal) => {
      const rules = await list<AlertRule>("rules", { signal });
      return { hasRules: rules.length > 0, ...(await surveyAlerts(rules, signal)) };
    },
    [],
    { every: 15 * SECOND },
  );
  const totals = new Map(load.data?.alerts.map(({ rule, total }) => [rule, total]));
  const open = sum([...totals.values()], Number);
  const none = (hasRules: boolean): JSX.Element => (
    <Empty title="No alert is open">
      {!hasRules && (
        <p>
          A <a href={href(["compute"])}>rule</a> raises one when a condition holds.
        </p>
      )}
    </Empty>
  );
  return (
    <Card title="Open alerts" actions={open > 0 && <Badge tone="bad">{open}</Badge>} flush>
      <Loaded load={load}>
        {({ alerts, unread, hasRules }) => (
          <>
            {unread.length > 0 && (
              <Notice tone="warn">
                The alerts of {unread.map(({ rule }) => rule).join(", ")} could not be read.
              </Notice>
            )}
            <Table
              label="Open alerts"
              columns={COLUMNS}
              rows={alerts}
              pageSize={5}
              empty={none(hasRules)}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
}
