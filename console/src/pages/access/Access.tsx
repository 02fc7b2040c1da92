import "./access.css";

import type { JSX } from "preact";

import { type Route, href } from "../../lib/route";
import { Page, Tabs } from "../../ui/layout";
import { Audit } from "./Audit";
import { Parties } from "./Parties";
import { Policies } from "./Policies";
import { Tokens } from "./Tokens";

const TABS = [
  { id: "parties", title: "Parties", View: Parties },
  { id: "tokens", title: "Tokens", View: Tokens },
  { id: "policies", title: "Policies", View: Policies },
  { id: "audit", title: "Audit trail", View: Audit },
] as const;

export function Access(route: Route): JSX.Element {
  const { id, View } = TABS.find((tab) => tab.id === route.levels[0]) ?? TABS[0];
  const tabs = TABS.map((tab) => ({ ...tab, href: href(["access", tab.id]) }));
  return (
    <Page title="Access" about="Who may use this hub, within what limits, and what they have done.">
      <Tabs label="Access" tabs={tabs} current={id} />
      <View {...route} />
    </Page>
  );
}
