import "./network.css";

import type { JSX } from "preact";

import type { Route } from "../../lib/route";
import { LinkPage } from "./LinkPage";
import { Links } from "./Links";
import { Supply } from "./Supply";
import { TopologyTab } from "./TopologyTab";
import { Watches } from "./Watches";
import { WatchPage } from "./WatchPage";

export function Network({ levels: [tab, name], query }: Route): JSX.Element {
  if (tab === "topics") return <Supply query={query} />;
  if (tab === "links") return name ? <LinkPage key={name} name={name} /> : <Links />;
  if (tab === "watches")
    return name ? <WatchPage key={name} name={name} query={query} /> : <Watches query={query} />;
  return <TopologyTab query={query} />;
}
