/** The network's figures in words. */
import { NONE, count, duration, number, quantity } from "../../lib/format";
import type { Coverage, Hub, Traffic, Watch } from "./model";

export const METRICS = new Map([
  ["publishers", "Publishers"],
  ["subscribers", "Subscribers"],
  ["publish_rate", "Messages published a second"],
  ["delivery_rate", "Messages delivered a second"],
  ["sum", "Sum"],
  ["count", "Count"],
  ["min", "Lowest"],
  ["max", "Highest"],
]);

/** "Publishers", or "Highest temp". */
export function measure({ metric, value }: Watch): string {
  const title = METRICS.get(metric) ?? metric;
  if (!value) return metric === "count" ? "Devices" : title;
  return `${title} ${["sum", "count"].includes(metric) ? "of " : ""}${value}`;
}

export function interval(low?: number | null, high?: number | null): string {
  const [from, to] = [number(low), number(high)];
  return from === to ? from : `${from} to ${to}`;
}

export function percent(share?: number): string {
  if (share === undefined) return NONE;
  return share > 0 && share < 0.005 ? "<1%" : quantity(Math.round(share * 100), "%");
}

export function backlog({ lag, lag_ms }: Traffic): string {
  return lag ? `${count(lag, "message")}, for ${duration(lag_ms)}` : "Nothing";
}

export function hubName(hub?: Hub): string {
  return hub?.name ?? (hub?.kind === "broker" ? "MQTT broker" : "Unknown");
}

/** What some replies leave out, as sentences. None if they are whole. */
export function shortfalls(replies: Coverage[]): string[] {
  const unreachable = Math.max(0, ...replies.map((reply) => reply.unreachable));
  const causes = [
    ...(unreachable > 0 ? [`${count(unreachable, "hub")} could not be reached.`] : []),
    ...(replies.some((reply) => reply.cut)
      ? ["There is more than one reply can hold: give a narrower topic filter."]
      : []),
  ];
  if (causes.length === 0 && replies.every((reply) => reply.complete)) return [];
  return [
    ...(causes.length > 0 ? causes : ["Part of the network could not be counted."]),
    "Counts may be too low, and shares too high.",
  ];
}
