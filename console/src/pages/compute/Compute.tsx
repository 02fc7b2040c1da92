import "./compute.css";

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { type Route, go, href } from "../../lib/route";
import { Page, Tabs } from "../../ui/layout";
import { Detail } from "./Detail";
import { Editor } from "./Editor";
import { Listing } from "./Listing";
import { ModelDialog } from "./Model";
import { PARENT } from "./parts";
import { Units } from "./Units";

const ABOUT_NEW = {
  rule: "A rule raises an alert when a condition starts to hold, and clears it when that stops.",
  process: "A process runs a function on each reading, and writes the results to a new stream.",
};

const TABS = [
  { id: "all", title: "Rules, processes and models", href: href(["compute"]) },
  { id: "units", title: "Compute units", href: href(["compute"], { tab: "units" }) },
];

function Home({ tab }: { tab: string }): JSX.Element {
  const [isAddingModel, setAddingModel] = useState(false);
  const actions = (
    <>
      <button type="button" onClick={() => setAddingModel(true)}>
        New model
      </button>
      <a class="button" href={href(["compute"], { new: "process" })}>
        New process
      </a>
      <a class="button primary" href={href(["compute"], { new: "rule" })}>
        New rule
      </a>
    </>
  );
  return (
    <Page
      title={PARENT.title}
      about="Work that the hub does once, as readings arrive: alerts, derived values and forecasts."
      actions={actions}
    >
      <Tabs label="Computing" tabs={TABS} current={tab} />
      {tab === "units" ? <Units /> : <Listing />}
      {isAddingModel && (
        <ModelDialog
          onSaved={(name) => go(["compute", name], { kind: "model" })}
          onClose={() => setAddingModel(false)}
        />
      )}
    </Page>
  );
}

/** Any first level is a name, so the section's own pages are told by the query. */
export function Compute({ levels: [name, tab], query }: Route): JSX.Element {
  const kind = query.get("new");
  if (name) return <Detail name={name} kind={query.get("kind")} tab={tab} />;
  if (kind !== "rule" && kind !== "process")
    return <Home tab={query.get("tab") === "units" ? "units" : "all"} />;
  return (
    <Page title={`New ${kind}`} about={ABOUT_NEW[kind]} parent={PARENT}>
      <Editor key={kind} kind={kind} onSaved={(saved) => go(["compute", saved])} />
    </Page>
  );
}
