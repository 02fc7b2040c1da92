/** What each thing in the graph says, and where it leads. */
import { number, words } from "../../lib/format";
import { href } from "../../lib/route";
import { addressOf, clientChoice, fewOf, hubChoice, isChosen, linkChoice, topicOf } from "./choice";
import type { Role } from "./choice";
import type { Place } from "./layout";
import type { Client, Edge, Hub, Topology } from "./model";
import { hubName } from "./wording";

export interface Face {
  /** What it is and how it is, in full. */
  label: string;
  title: string;
  /** A second line. */
  note?: string;
  look: string;
  href: string;
  isChosen?: boolean;
}

const CLIENTS_MAX = 8;

export function hubState(hub: Hub, { hubs }: Topology): string {
  if (hub === hubs[0]) return "This hub";
  if (hub.kind === "weir") return hub.answered ? "Weir hub" : "No answer";
  return hub.kind === "broker" ? "Other broker" : "Not yet reached";
}

export function isSilent(hub: Hub): boolean {
  return hub.kind !== "broker" && !hub.answered;
}

function hubFace(hub: Hub, topology: Topology, query: URLSearchParams): Face {
  const [title, note, choice] = [hubName(hub), hubState(hub, topology), hubChoice(hub)];
  const look = hub === topology.hubs[0] ? "own" : isSilent(hub) ? "silent" : hub.kind;
  return {
    title,
    note,
    label: `Hub ${title}, ${note}`,
    look: `hub ${look}`,
    href: addressOf(choice, query),
    isChosen: isChosen(choice, query),
  };
}

function linkFace(edge: Edge, query: URLSearchParams): Face {
  const name = edge.name ?? "unnamed";
  return {
    title: edge.connected ? name : `× ${name}`,
    label: `Link ${name}, ${edge.connected ? "connected" : "down"}`,
    look: edge.connected ? "tag" : "tag down",
    href: addressOf(linkChoice(edge), query),
    isChosen: isChosen(linkChoice(edge), query),
  };
}

export function faceOf(place: Place, topology: Topology, query: URLSearchParams): Face {
  if ("edge" in place) return linkFace(place.edge, query);
  const face = hubFace(place.hub, topology, query);
  if (!place.isRepeat) return face;
  return { ...face, note: "Drawn again", label: `${face.label}, drawn again`, look: "hub repeat" };
}

/** Never empty: if there are no clients, or too many, the last one says so. */
export function clientFaces(role: Role, clients: Client[], query: URLSearchParams): Face[] {
  const isWanted = (client: Client): boolean => isChosen(clientChoice(role, client), query);
  const faces = fewOf(clients, CLIENTS_MAX, isWanted).map((client) => ({
    title: client.client,
    label: `${words(role)} ${client.client}`,
    look: `client ${role}`,
    href: addressOf(clientChoice(role, client), query),
    isChosen: isWanted(client),
  }));
  const rest = clients.length - faces.length;
  if (rest === 0 && faces.length > 0) return faces;
  const more = {
    title: rest > 0 ? `${number(rest)} more…` : "None here",
    label: rest > 0 ? `${number(rest)} more ${role}s` : `No ${role}s here`,
    look: "client rest",
    href: href(["network", "topics"], { topic: topicOf(query), list: `${role}s` }),
  };
  return [...faces, more];
}
