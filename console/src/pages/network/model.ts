/** The hub's replies about the network. */

export interface Hub {
  id: string;
  name?: string;
  kind: "weir" | "broker" | "unknown";
  answered: boolean;
}

/** A link as the topology has it. It goes from the hub that dials. */
export interface Edge {
  name?: string;
  from: string;
  to: string;
  connected: boolean;
}

export interface Coverage {
  complete: boolean;
  unreachable: number;
  cut?: boolean;
}

/** This hub is the first. */
export interface Topology extends Coverage {
  hubs: Hub[];
  links: Edge[];
}

export interface Indicators<T> extends Coverage {
  hubs: number;
  items: T[];
}

export interface Topic {
  topic: string;
  publishers: number;
  subscribers: number;
  share_of_all_demand?: number;
  share_of_supply?: number;
  share_of_demand?: number;
}

export interface Client {
  client: string;
  party?: string;
  topics: Topic[];
}

export interface Publisher extends Client {
  subscribers: number;
}

export interface Subscriber extends Client {
  connected: boolean;
  filters: string[];
  publishers_low: number;
  publishers_high: number;
}

export interface Report {
  ts: string;
  low: number | null;
  high: number | null;
  complete: boolean;
  hubs: number;
  unreachable: number;
}

export interface Watch {
  name: string;
  owner: string;
  metric: string;
  topic?: string;
  contract?: string;
  where?: string;
  value?: string;
  imprecision?: number;
  window?: string;
  status: Partial<Report> & { updates?: number; unreachable_links?: string[]; warnings?: string[] };
}

export interface Note {
  name: string;
  owner: string;
  text: string;
  at: string;
  until?: string;
  topic?: string;
  link?: string;
  watch?: string;
}

export interface Traffic {
  hub?: string;
  lag?: number;
  lag_ms?: number;
  sent?: number;
  received?: number;
  repeated?: number;
  refused?: number;
  gaps?: number;
  delay_ms?: number;
  last_error?: string;
  last_error_at?: string;
}

export interface Link {
  name: string;
  owner: string;
  url: string;
  username?: string;
  out?: string[];
  in?: string[];
  prefix?: string;
  local_prefix?: string;
  status: Traffic & {
    state?: "connecting" | "connected" | "down";
    since?: string;
    protocol?: string;
    warnings?: string[];
    secrets?: string[];
  };
}

/** Another hub's link to this one. */
export interface Peer extends Traffic {
  id: string;
  party: string | null;
  link: string;
  connected: boolean;
  address?: string;
  left?: string;
}
