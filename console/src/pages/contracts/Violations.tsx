import type { JSX } from "preact";

import { type Contract, violationFigures } from "../../lib/contracts";
import { count, duration, number, words } from "../../lib/format";
import { href } from "../../lib/route";
import { Card } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/text";
import { type DatedViolation, violationCount, violationsOf } from "./quality";
import { WindowLinks, useReport, windowsText } from "./report";

const WINDOWS = 1000;

const COLUMNS: Column<DatedViolation>[] = [
  {
    title: "Device",
    cell: (each) => each.device ?? <span class="muted">Not named</span>,
    order: (each) => each.device,
  },
  { title: "Measure", cell: (each) => words(each.term), order: (each) => each.term },
  {
    title: "Measured",
    look: "number",
    cell: (each) => <strong class="bad toned">{violationFigures(each)[0]}</strong>,
  },
  { title: "Agreed", look: "number", cell: (each) => violationFigures(each)[1] },
  {
    title: "Window from",
    cell: (each) => <Time at={each.from} />,
    order: (each) => Date.parse(each.from),
  },
  {
    title: "Length",
    look: "number",
    minor: true,
    cell: (each) => duration(Date.parse(each.until) - Date.parse(each.from)),
  },
];

/** `total` counts also those that the hub does not list. */
export function ViolationTable(props: { listed: DatedViolation[]; total: number }): JSX.Element {
  const { listed, total } = props;
  if (total === 0)
    return (
      <Empty title="No violations">
        When a window closes, each level that a device has missed in it appears here.
      </Empty>
    );
  return (
    <>
      {listed.length < total && (
        <Notice tone="plain">
          The hub lists {number(listed.length)} of these {number(total)}.
        </Notice>
      )}
      <Table label="Violations" columns={COLUMNS} rows={listed} pageSize={20} />
    </>
  );
}

export function ViolationsTab(props: { contract: Contract; query: URLSearchParams }): JSX.Element {
  const { name } = props.contract;
  const until = props.query.get("until") ?? undefined;
  const load = useReport(name, WINDOWS, until);
  const hrefOf = (at?: string): string => href(["contracts", name, "violations"], { until: at });
  return (
    <Loaded load={load}>
      {(report) => (
        <Card
          title={count(violationCount(report.windows), "violation")}
          about={`${windowsText(report)} A violation neither stops the contract nor lowers its price.`}
          actions={<WindowLinks report={report} until={until} hrefOf={hrefOf} />}
          flush
        >
          <ViolationTable
            listed={violationsOf(report.windows)}
            total={violationCount(report.windows)}
          />
        </Card>
      )}
    </Loaded>
  );
}
