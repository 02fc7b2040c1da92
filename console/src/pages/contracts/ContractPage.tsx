import type { JSX } from "preact";

import { get, list, path } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import type { Contract } from "../../lib/contracts";
import { SECOND, series } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import { Page, Tabs } from "../../ui/layout";
import { Loaded, Notice } from "../../ui/states";
import { Columns } from "./Columns";
import { StateBadge } from "./ContractTable";
import { DataTab } from "./DataTab";
import { Preview } from "./Preview";
import { QualityTab } from "./QualityTab";
import { Revise } from "./Revise";
import { type Deal, type Revision, type Role, isInForce, roleIn } from "./standing";
import { StatementsTab } from "./Statements";
import { ContractSteps } from "./Steps";
import { termsOf } from "./terms";
import { TermsTab } from "./TermsTab";
import { ViolationsTab } from "./Violations";

interface TabProps {
  deal: Deal;
  contract: Contract;
  query: URLSearchParams;
  onDone: () => void;
}

interface Tab {
  id: string;
  title: string;
  isOffered: (contract: Contract, role: Role) => boolean;
  Body: (props: TabProps) => JSX.Element;
}

function PreviewTab({ contract }: TabProps): JSX.Element {
  const { revision, awaiting } = contract.status;
  const { mayPreview, side } = roleIn(contract, useCaller());
  return (
    <>
      {awaiting && (
        <p class="muted">
          Under revision {revision}, which is not agreed yet.{" "}
          {awaiting === side && <a href={href(["contracts", contract.name, "terms"])}>Answer it</a>}
        </p>
      )}
      {mayPreview ? (
        <Preview
          key={`${revision} ${awaiting ?? ""}`}
          name={contract.name}
          terms={termsOf(contract)}
          isSent
        />
      ) : (
        <Columns contract={contract} />
      )}
    </>
  );
}

const wasAgreed = ({ status }: Contract): boolean => status.agreed_revision !== undefined;
const TERMS: Tab = { id: "terms", title: "Terms", isOffered: () => true, Body: TermsTab };
const TABS: Tab[] = [
  TERMS,
  {
    id: "preview",
    title: "Preview",
    isOffered: ({ status }, role) =>
      status.awaiting !== undefined || (role.mayPreview && isInForce(status)),
    Body: PreviewTab,
  },
  {
    id: "data",
    title: "Data",
    isOffered: ({ status }, role) => role.mayRead && status.state === "active",
    Body: DataTab,
  },
  { id: "quality", title: "Quality", isOffered: wasAgreed, Body: QualityTab },
  { id: "violations", title: "Violations", isOffered: wasAgreed, Body: ViolationsTab },
  { id: "statements", title: "Statements", isOffered: wasAgreed, Body: StatementsTab },
];

function Interruption({ contract: { status } }: { contract: Contract }): JSX.Element | null {
  const { state, suspended_by = [], terminated_by, reason } = status;
  const why = reason ? `: “${reason}”` : ".";
  if (state === "suspended")
    return (
      <Notice tone="warn">
        Nothing can be read for now. Suspended by {series(suspended_by)}
        {why}
      </Notice>
    );
  if (!terminated_by) return null;
  return (
    <Notice tone="plain">
      Terminated by {terminated_by}
      {why}
    </Notice>
  );
}

function Body({ level, ...props }: TabProps & { level?: string }): JSX.Element {
  const { contract } = props;
  const role = roleIn(contract, useCaller());
  const offered = TABS.filter((tab) => tab.isOffered(contract, role));
  const current = offered.find((tab) => tab.id === level) ?? TERMS;
  const tabs = offered.map(({ id, title }) => ({
    id,
    title,
    href: href(["contracts", contract.name, id]),
  }));
  return (
    <>
      <Interruption contract={contract} />
      {tabs.length > 1 && <Tabs label="Contract" tabs={tabs} current={current.id} />}
      <current.Body {...props} />
    </>
  );
}

async function loadDeal(name: string, signal: AbortSignal): Promise<Deal> {
  const contract = await get<Contract>(path`contracts/${name}`, { signal });
  const all = await list<Revision>(path`contracts/${name}/revisions`, { signal });
  return { contract, revisions: all.filter((each) => each.revision <= contract.status.revision) };
}

export function ContractPage(props: {
  name: string;
  level?: string;
  query: URLSearchParams;
}): JSX.Element {
  const { name, level, query } = props;
  const load = useLoad((signal) => loadDeal(name, signal), [name], { every: 3 * SECOND });
  const contract = load.data?.contract;
  const isRevising = level === "revise";
  const streams = series((contract?.status.agreed ?? contract?.status)?.streams ?? []);
  return (
    <Page
      title={isRevising ? `New terms for ${name}` : name}
      parent={
        isRevising
          ? { title: name, href: href(["contracts", name]) }
          : { title: "Contracts", href: href(["contracts"]) }
      }
      about={
        contract &&
        `Readings of ${streams}, from ${contract.status.provider} to ${contract.consumer}.`
      }
      badges={contract && <StateBadge status={contract.status} />}
      actions={
        contract && !isRevising && <ContractSteps contract={contract} onDone={load.reload} />
      }
    >
      <Loaded load={load}>
        {(deal) =>
          isRevising ? (
            <Revise contract={deal.contract} onDone={load.reload} onSent={load.discard} />
          ) : (
            <Body
              level={level}
              deal={deal}
              contract={deal.contract}
              query={query}
              onDone={load.reload}
            />
          )
        }
      </Loaded>
    </Page>
  );
}
