/** What is chosen in the topology, and its address. */
import type { Query } from "../../lib/api";
import { href } from "../../lib/route";
import type { Client, Edge, Hub } from "./model";

export type Role = "publisher" | "subscriber";

export function hubChoice(hub: Hub): Query {
  return { hub: hub.id };
}

/** A link's name is unique only on the hub that has it. */
export function linkChoice(edge: Edge): Query {
  return { link: edge.name, from: edge.from, to: edge.to };
}

export function clientChoice(role: Role, { client, party }: Client): Query {
  return { [role]: client, party };
}

export function isChosen(choice: Query, query: URLSearchParams): boolean {
  return Object.entries(choice).every(([key, value]) => (query.get(key) ?? "") === (value ?? ""));
}

export function hasChoice(query: URLSearchParams): boolean {
  return ["hub", "from", "publisher", "subscriber"].some((key) => query.has(key));
}

export function topicOf(query: URLSearchParams): string {
  return query.get("topic") ?? "";
}

/** It keeps the topic filter. */
export function addressOf(choice: Query, query: URLSearchParams): string {
  return href(["network"], { topic: topicOf(query), ...choice });
}

/** The first few, with the chosen one among them. Past `room`, one place is left for "more". */
export function fewOf<T>(all: T[], room: number, isWanted: (each: T) => boolean): T[] {
  if (all.length <= room) return all;
  const few = all.slice(0, room - 1);
  const wanted = all.slice(room - 1).find(isWanted);
  return wanted === undefined ? few : [...few.slice(0, -1), wanted];
}
