import type { ComponentChildren, JSX } from "preact";

import { href } from "../../lib/route";
import { Page, Tabs } from "../../ui/layout";

const TABS = [
  { id: "purposes", title: "Purposes", href: href(["privacy"]) },
  { id: "subjects", title: "Subjects", href: href(["privacy", "subjects"]) },
];

interface Props {
  tab: "purposes" | "subjects";
  actions: ComponentChildren;
  children: ComponentChildren;
}

export function Frame({ tab, actions, children }: Props): JSX.Element {
  return (
    <Page
      title="Privacy"
      about="A personal stream is shared only as far as its subjects, the people behind its readings, consent to a purpose."
      actions={actions}
    >
      <Tabs label="Privacy" tabs={TABS} current={tab} />
      {children}
    </Page>
  );
}
