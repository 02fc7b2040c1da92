/** The indicators of what is chosen in the graph: by default, this hub. */
import type { JSX } from "preact";

import { list } from "../../lib/api";
import { number } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import { Badge, Card, Facts } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { addressOf, clientChoice, hasChoice, hubChoice, isChosen, linkChoice } from "./choice";
import { PublisherCard, SubscriberCard } from "./ClientCards";
import { hubState, isSilent } from "./faces";
import { LinkState, LinkTraffic } from "./LinkStatus";
import type { Edge, Hub, Link } from "./model";
import { REFRESH, type Survey } from "./survey";
import { hubName } from "./wording";

interface Props {
  survey: Survey;
  query: URLSearchParams;
}

const LINKS_MAX = 12;

function explain(hub: Hub): string {
  if (hub.kind === "broker") return "Its clients cannot be counted: its link counts as one.";
  if (isSilent(hub)) return "Its clients, and any hubs beyond it, are missing from the counts.";
  return "Its clients are counted, but their names do not cross a link: see its own console.";
}

function HubCard({ hub, survey, query }: Props & { hub: Hub }): JSX.Element {
  const { topology, topics, publishers, subscribers } = survey;
  const isOwn = hub === topology.hubs[0];
  const edges = topology.links.filter((edge) => [edge.from, edge.to].includes(hub.id));
  const links = (
    <ul class="network-list">
      {edges.slice(0, LINKS_MAX).map((edge, i) => (
        <li key={i} class="row apart">
          <a href={addressOf(linkChoice(edge), query)}>{edge.name ?? "unnamed"}</a>
          <LinkState state={edge.connected ? "connected" : "down"} />
        </li>
      ))}
      {edges.length > LINKS_MAX && <li class="muted">and {edges.length - LINKS_MAX} more</li>}
    </ul>
  );
  const unmet = topics.items.filter((topic) => topic.publishers === 0).length;
  const state = <Badge tone={isSilent(hub) ? "bad" : "plain"}>{hubState(hub, topology)}</Badge>;
  return (
    <Card title={hubName(hub)} actions={state}>
      <Facts
        facts={[
          ["Publishers here", isOwn && number(publishers.items.length)],
          ["Subscribers here", isOwn && number(subscribers.items.length)],
          ["Topics, all hubs", isOwn && number(topics.items.length)],
          ["With no supply", isOwn && number(unmet)],
          ["Links", edges.length > 0 ? links : "None"],
          ["Id", hub.kind === "weir" && <code>{hub.id}</code>],
        ]}
      />
      {!isOwn && <p class="muted">{explain(hub)}</p>}
    </Card>
  );
}

/** The topology also has links of this hub that are other parties'. */
function OwnLink({ name }: { name?: string }): JSX.Element {
  const load = useLoad((signal) => list<Link>("links", { signal }), [], { every: REFRESH });
  return (
    <Loaded load={load}>
      {(links) => {
        const link = links.find((each) => each.name === name);
        if (!link) return <p class="muted">Only its owner can see its traffic.</p>;
        return (
          <>
            <LinkTraffic link={link} />
            <a href={href(["network", "links", link.name])}>Open this link’s settings</a>
          </>
        );
      }}
    </Loaded>
  );
}

function LinkCard({ edge, survey }: { edge: Edge; survey: Survey }): JSX.Element {
  const { hubs } = survey.topology;
  const nameOf = (id: string): string => hubName(hubs.find((hub) => hub.id === id));
  return (
    <Card
      title={`Link ${edge.name ?? ""}`}
      about={`${nameOf(edge.from)} connects to ${nameOf(edge.to)}.`}
      actions={<LinkState state={edge.connected ? "connected" : "down"} />}
    >
      {edge.from === hubs[0]?.id ? (
        <OwnLink name={edge.name} />
      ) : (
        <p class="muted">Its settings are on {nameOf(edge.from)}.</p>
      )}
      {edge.to === hubs[0]?.id && <a href={href(["network", "links"])}>See what waits for it</a>}
    </Card>
  );
}

export function Chosen({ survey, query }: Props): JSX.Element {
  const { topology, publishers, subscribers } = survey;
  const hub = topology.hubs.find((each) => !hasChoice(query) || isChosen(hubChoice(each), query));
  if (hub) return <HubCard hub={hub} survey={survey} query={query} />;
  const edge = topology.links.find((each) => isChosen(linkChoice(each), query));
  if (edge) return <LinkCard edge={edge} survey={survey} />;
  const source = publishers.items.find((each) => isChosen(clientChoice("publisher", each), query));
  if (source) return <PublisherCard publisher={source} />;
  const sink = subscribers.items.find((each) => isChosen(clientChoice("subscriber", each), query));
  if (sink) return <SubscriberCard subscriber={sink} />;
  return (
    <Card>
      <Empty title="That is not in the network now">
        It may have disconnected, or have nothing to do with these topics.
      </Empty>
    </Card>
  );
}
