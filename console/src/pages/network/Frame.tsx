/** What the section's tabs have in common. */
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { go, href } from "../../lib/route";
import { TextField } from "../../ui/fields";
import { Page, Tabs } from "../../ui/layout";
import { Notice } from "../../ui/states";
import type { Coverage } from "./model";
import { shortfalls } from "./wording";

interface FrameProps {
  tab: "topology" | "topics" | "watches" | "links";
  /** The filter, which the first two tabs share. */
  topic?: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Frame({ tab, topic, actions, children }: FrameProps): JSX.Element {
  const tabs = [
    { id: "topology", title: "Topology", href: href(["network"], { topic }) },
    { id: "topics", title: "Supply and demand", href: href(["network", "topics"], { topic }) },
    { id: "watches", title: "Watches", href: href(["network", "watches"]) },
    { id: "links", title: "Links", href: href(["network", "links"]) },
  ];
  const about = "Who publishes and who subscribes, on this hub and all that its links lead to.";
  return (
    <Page title="Network" about={about} actions={actions}>
      <Tabs label="Network" tabs={tabs} current={tab} />
      {children}
    </Page>
  );
}

export function TopicFilter({ levels, topic }: { levels: string[]; topic: string }): JSX.Element {
  const [text, setText] = useState(topic);
  useEffect(() => setText(topic), [topic]);
  const apply = (event: Event): void => {
    event.preventDefault();
    go(levels, { topic: text });
  };
  return (
    <form class="row network-filter" role="search" onSubmit={apply}>
      <TextField
        label="Topic filter"
        placeholder="Topics, such as trucks/+/cargo"
        value={text}
        onChange={setText}
        bare
        code
      />
      <button>Filter</button>
      {topic && <a href={href(levels)}>Show all topics</a>}
    </form>
  );
}

export function Shortfall({ replies }: { replies: Coverage[] }): JSX.Element | null {
  const sentences = shortfalls(replies);
  if (sentences.length === 0) return null;
  return (
    <Notice tone="warn">
      <strong>This is not the whole network.</strong> {sentences.join(" ")}
    </Notice>
  );
}

export function Filters({ of }: { of: string[] }): JSX.Element {
  return (
    <ul class="network-list code">
      {of.map((filter, i) => (
        <li key={i}>{filter}</li>
      ))}
    </ul>
  );
}
