import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { count } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import { Card } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { hasChoice, topicOf } from "./choice";
import { Chosen } from "./Chosen";
import { Frame, Shortfall, TopicFilter } from "./Frame";
import { Graph } from "./Graph";
import { REFRESH, type Survey, loadSurvey } from "./survey";

function Picture({ survey, query }: { survey: Survey; query: URLSearchParams }): JSX.Element {
  const { hubs, links } = survey.topology;
  const down = links.filter((link) => !link.connected).length;
  const sizes = `${count(hubs.length, "hub")} and ${count(links.length, "link")}`;
  const panel = useRef<HTMLDivElement>(null);
  const choice = hasChoice(query) ? query.toString() : "";
  // On a narrow screen the indicators are under the graph.
  useEffect(() => {
    if (choice) panel.current?.scrollIntoView({ block: "nearest" });
  }, [choice]);
  return (
    <div class="network-split">
      <Card title="Topology" about={down > 0 ? `${sizes}, with ${down} down (×).` : `${sizes}.`}>
        {hubs[0] && <Graph own={hubs[0]} survey={survey} query={query} />}
        <small class="muted">
          Choose anything in the graph to see its indicators.{" "}
          {links.length === 0 && (
            <>
              No link carries these topics. <a href={href(["network", "links"])}>Link a hub</a>
            </>
          )}
        </small>
      </Card>
      <div ref={panel} class="network-panel">
        <Chosen key={choice} survey={survey} query={query} />
      </div>
    </div>
  );
}

export function TopologyTab({ query }: { query: URLSearchParams }): JSX.Element {
  const topic = topicOf(query);
  const load = useLoad((signal) => loadSurvey(topic, signal), [topic], { every: REFRESH });
  return (
    <Frame tab="topology" topic={topic}>
      <TopicFilter levels={["network"]} topic={topic} />
      <Loaded load={load}>
        {(survey) => (
          <>
            <Shortfall
              replies={[survey.topology, survey.topics, survey.publishers, survey.subscribers]}
            />
            <Picture survey={survey} query={query} />
          </>
        )}
      </Loaded>
    </Frame>
  );
}
