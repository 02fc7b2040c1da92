/** Everything that the hub can say of some topics, asked for together. */
import { get } from "../../lib/api";
import { SECOND } from "../../lib/format";
import type { Indicators, Publisher, Subscriber, Topic, Topology } from "./model";

export const REFRESH = 5 * SECOND;

export interface Balance {
  topics: Indicators<Topic>;
  publishers: Indicators<Publisher>;
  subscribers: Indicators<Subscriber>;
}

export interface Survey extends Balance {
  topology: Topology;
}

export async function loadBalance(topic: string, signal: AbortSignal): Promise<Balance> {
  const options = { query: { topic }, signal };
  const [topics, publishers, subscribers] = await Promise.all([
    get<Balance["topics"]>("indicators/topics", options),
    get<Balance["publishers"]>("indicators/publishers", options),
    get<Balance["subscribers"]>("indicators/subscribers", options),
  ]);
  return { topics, publishers, subscribers };
}

export async function loadSurvey(topic: string, signal: AbortSignal): Promise<Survey> {
  const [balance, topology] = await Promise.all([
    loadBalance(topic, signal),
    get<Topology>("topology", { query: { topic }, signal }),
  ]);
  return { ...balance, topology };
}
