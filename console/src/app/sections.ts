/** Every part of the console, declared once: the menu and the routes come from here. */
import type { FunctionComponent } from "preact";

import type { Route } from "../lib/route";
import { Access } from "../pages/access/Access";
import { Compute } from "../pages/compute/Compute";
import { Contracts } from "../pages/contracts/Contracts";
import { Market } from "../pages/market/Market";
import { Network } from "../pages/network/Network";
import { Objects } from "../pages/objects/Objects";
import { Overview } from "../pages/overview/Overview";
import { Privacy } from "../pages/privacy/Privacy";
import { Sql } from "../pages/sql/Sql";
import { Streams } from "../pages/streams/Streams";
import type { IconName } from "../ui/Icon";

export interface Section {
  /** The first level of its routes, and its icon. */
  id: IconName;
  title: string;
  /** It starts a group of the menu. */
  heading?: string;
  /** Its route has the levels after the first. */
  Page: FunctionComponent<Route>;
}

export const SECTIONS: Section[] = [
  { id: "overview", title: "Overview", Page: Overview },
  { id: "streams", title: "Streams", heading: "Data", Page: Streams },
  { id: "sql", title: "SQL", Page: Sql },
  { id: "compute", title: "Rules and processes", Page: Compute },
  { id: "objects", title: "Objects", Page: Objects },
  { id: "market", title: "Market", heading: "Sharing", Page: Market },
  { id: "contracts", title: "Contracts", Page: Contracts },
  { id: "network", title: "Network", Page: Network },
  { id: "privacy", title: "Privacy", heading: "Trust", Page: Privacy },
  { id: "access", title: "Access", Page: Access },
];
