/** The hub's counts at one moment, and the rates between two moments. */
import { list, send } from "../../lib/api";
import { SECOND } from "../../lib/format";
import type { Stream } from "../../lib/streams";

export interface Pulse {
  at: number;
  streams: Stream[];
  /** Without their prefix. Only admin has any. */
  metrics: Map<string, number>;
}

/** Each a second. */
export interface Rates {
  readings: number;
  rejects: number;
  byStream: Map<string, number>;
}

export function parseMetrics(text: string): Map<string, number> {
  const samples = [...text.matchAll(/^weir_(\w+) (\d+)$/gm)];
  return new Map(samples.map(([, name = "", value]) => [name, Number(value)]));
}

export async function takePulse(isAdmin: boolean, signal: AbortSignal): Promise<Pulse> {
  const [streams, metrics] = await Promise.all([
    list<Stream>("streams", { signal }),
    isAdmin ? send("GET", "/metrics", { signal }).then((reply) => reply.text()) : "",
  ]);
  return { at: performance.now(), streams, metrics: parseMetrics(metrics) };
}

/** A count falls when old rows are removed, which is no rate. */
export function ratesBetween(earlier: Pulse, later: Pulse): Rates {
  const before = new Map(earlier.streams.map(({ name, status }) => [name, status]));
  const rate = ({ name, status }: Stream, key: "readings" | "rejects"): number =>
    (Math.max(status[key] - (before.get(name)?.[key] ?? 0), 0) * SECOND) / (later.at - earlier.at);
  return {
    readings: sum(later.streams, (stream) => rate(stream, "readings")),
    rejects: sum(later.streams, (stream) => rate(stream, "rejects")),
    byStream: new Map(later.streams.map((stream) => [stream.name, rate(stream, "readings")])),
  };
}

export function sum<T>(items: T[], value: (item: T) => number): number {
  return items.reduce((total, item) => total + value(item), 0);
}
