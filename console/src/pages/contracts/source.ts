/** What a party can know of the streams that it writes terms for. */
import { get, list, path, unlessAbsent } from "../../lib/api";
import type { Stream } from "../../lib/streams";
import type { Offer, Purpose } from "../market/offers";

export interface Source {
  fields: string[];
  /** Only for a personal stream. */
  purposes?: Purpose[];
  provider?: string;
  offer?: Offer;
}

async function purposesFor(stream: Stream, signal: AbortSignal): Promise<Purpose[]> {
  const all = await list<Purpose & { owner: string }>("purposes", { signal });
  return all.filter(({ owner }) => owner === stream.owner || owner === "admin");
}

async function loadOne(name: string, signal: AbortSignal): Promise<Source> {
  const [stream, offer] = await Promise.all([
    unlessAbsent(get<Stream>(path`streams/${name}`, { signal }), [403, 404]),
    unlessAbsent(get<Offer>(path`offers/${name}`, { signal })),
  ]);
  return {
    fields: Object.keys(stream?.status.fields ?? offer?.fields ?? {}),
    purposes: offer?.purposes ?? (stream?.personal ? await purposesFor(stream, signal) : undefined),
    provider: stream?.owner ?? offer?.provider,
    offer,
  };
}

export async function loadSource(streams: string[], signal: AbortSignal): Promise<Source> {
  const all = await Promise.all(streams.map((name) => loadOne(name, signal)));
  return {
    ...all[0],
    fields: [...new Set(all.flatMap((each) => each.fields))],
    purposes: all.find((each) => each.purposes)?.purposes,
  };
}
