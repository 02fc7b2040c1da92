import type { ComponentChildren, JSX } from "preact";

import { type Alert, type AlertRule, surveyAlerts } from "../../lib/alerts";
import { list } from "../../lib/api";
import { SECOND } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import type { Stream } from "../../lib/streams";
import { Badge, Card } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Ago } from "../../ui/text";
import { chartsOf } from "../streams/charts/selection";
import { sum } from "./pulse";

type Rule = AlertRule & { input: string | string[] };

/** A device leads to its readings, if its rule has one input and that is among `streams`. */
function columnsOf(rules: Rule[], streams: Stream[]): Column<Alert>[] {
  const cause = ({ rule, group, device }: Alert): ComponentChildren => {
    const input = rules.find(({ name }) => name === rule)?.input;
    const stream = streams.find(({ name }) => name === input);
    if (group !== null || !stream) return group ?? device;
    return <a href={chartsOf(stream.name, device)}>{device}</a>;
  };
  return [
    { title: "Rule", cell: ({ rule }) => <a href={href(["compute", rule])}>{rule}</a> },
    { title: "For", look: "wrap", cell: cause },
    { title: "Raised", cell: ({ since }) => <Ago at={since} /> },
  ];
}

export function Alerts({ streams }: { streams: Stream[] }): JSX.Element {
  const load = useLoad(
    async (signal) => {
      const rules = await list<Rule>("rules", { signal });
      return { rules, ...(await surveyAlerts(rules, signal)) };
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
        {({ alerts, unread, rules }) => (
          <>
            {unread.length > 0 && (
              <Notice tone="warn">
                The alerts of {unread.map(({ rule }) => rule).join(", ")} could not be read.
              </Notice>
            )}
            <Table
              label="Open alerts"
              columns={columnsOf(rules, streams)}
              rows={alerts}
              pageSize={5}
              empty={none(rules.length > 0)}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
}
