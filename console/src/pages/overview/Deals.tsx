/** The contracts that matter now: those that are broken, wait for an answer or bring data. */
import type { JSX } from "preact";

import { get, list, path } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import {
  type Contract,
  type QualityReport,
  type QualityWindow,
  describeViolation,
} from "../../lib/contracts";
import { count } from "../../lib/format";
import type { Load } from "../../lib/load";
import { href } from "../../lib/route";
import { Badge, Card } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Ago } from "../../ui/text";
import { ContractTable } from "../contracts/ContractTable";

/** A contract's newest window with a violation. */
interface Breach extends QualityWindow {
  contract: string;
}

export interface Deals {
  contracts: Contract[];
  breaches: Breach[];
  /** How many contracts' violations are left out. */
  unread: number;
}

const CONTRACTS_MAX = 30;
const WINDOWS = 24;

async function latestBreach(contract: string, signal: AbortSignal): Promise<Breach[]> {
  const query = { limit: WINDOWS };
  const { windows } = await get<QualityReport>(path`contracts/${contract}/quality`, {
    query,
    signal,
  });
  const broken = windows.filter((window) => window.violation_count > 0);
  broken.sort((a, b) => Date.parse(b.until) - Date.parse(a.until));
  return broken.slice(0, 1).map((window) => ({ ...window, contract }));
}

export async function surveyDeals(signal: AbortSignal): Promise<Deals> {
  const contracts = await list<Contract>("contracts", { signal });
  const measured = contracts.filter(
    ({ status, quality }) =>
      status.state === "active" && (status.agreed ? status.agreed.terms.quality : quality),
  );
  const asked = measured.slice(0, CONTRACTS_MAX).map(({ name }) => latestBreach(name, signal));
  const read = (await Promise.allSettled(asked)).filter((each) => each.status === "fulfilled");
  const breaches = read
    .flatMap(({ value }) => value)
    .sort((a, b) => Date.parse(b.until) - Date.parse(a.until));
  return { contracts, breaches, unread: measured.length - read.length };
}

const COLUMNS: Column<Breach>[] = [
  {
    title: "Contract",
    cell: ({ contract }) => <a href={href(["contracts", contract, "quality"])}>{contract}</a>,
  },
  {
    title: "Latest",
    look: "wrap",
    cell: ({ violations: [first], violation_count: total }) => (
      <>
        {first && describeViolation(first)}
        {total > 1 && <span class="muted"> and {total - 1} more</span>}
      </>
    ),
  },
  { title: "When", minor: true, cell: ({ until }) => <Ago at={until} /> },
];

export function Waiting({ contracts }: { contracts: Contract[] }): JSX.Element | null {
  const { party, admin } = useCaller();
  const [first, ...others] = contracts.filter(
    ({ status }) => status.awaiting && (admin || status.awaiting === party),
  );
  if (!first) return null;
  const whose =
    first.status.awaiting === party
      ? "your answer"
      : `an answer from ${first.status.awaiting ?? ""}`;
  return (
    <Notice>
      <a href={href(["contracts", first.name])}>{first.name}</a> waits for {whose}.{" "}
      {others.length > 0 && (
        <a href={href(["contracts"])}>{count(others.length, "other waits", "others wait")} too.</a>
      )}
    </Notice>
  );
}

/** What others share with the party. For many that is all they are here for. */
export function Received({ contracts }: { contracts: Contract[] }): JSX.Element | null {
  const { party } = useCaller();
  const own = contracts.filter(
    ({ consumer, status }) => consumer === party && status.state === "active",
  );
  if (own.length === 0) return null;
  return (
    <Card title="Shared with you" actions={<a href={href(["contracts"])}>All contracts</a>} flush>
      <ContractTable contracts={own} />
    </Card>
  );
}

export function Violations({ load }: { load: Load<Deals> }): JSX.Element {
  const broken = load.data?.breaches.length ?? 0;
  const none = (hasContracts: boolean): JSX.Element => (
    <Empty title="No recent violations">
      {!hasContracts && (
        <p>
          A contract from the <a href={href(["market"])}>market</a> can set levels of quality, which
          the hub measures.
        </p>
      )}
    </Empty>
  );
  return (
    <Card
      title="Violations"
      actions={broken > 0 && <Badge tone="bad">{count(broken, "contract")}</Badge>}
      flush
    >
      <Loaded load={load}>
        {({ contracts, breaches, unread }) => (
          <>
            <Table
              label="Violations"
              columns={COLUMNS}
              rows={breaches}
              pageSize={5}
              empty={none(contracts.length > 0)}
            />
            {unread > 0 && (
              <Notice tone="warn">
                This leaves out {count(unread, "contract")}. Each has its own page.
              </Notice>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}
