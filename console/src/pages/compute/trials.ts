/** Runs a draft on stored readings. */
import { post } from "../../lib/api";
import { parseDuration } from "../../lib/format";
import type { Computation } from "./computations";
import { type Draft, documentOf } from "./draft";
import type { Output, Stretch } from "./plots";

export interface Choices {
  /** A duration that ends now, "all", or "between". */
  length: string;
  /** For "between", in the browser's zone. Either may be empty. */
  from: string;
  until: string;
  device: string;
  isByTime: boolean;
}

export interface TrialError {
  ts?: string;
  device?: string;
  reason: string;
}

interface Reply {
  counts: { readings: number; outputs: number; errors: number };
  warnings: string[];
  errors: TrialError[];
  outputs: Output[];
  stopped?: "readings" | "outputs" | "time";
}

export interface Outcome extends Reply {
  tried: Omit<Computation, "status">;
  stretch: Stretch;
}

const SHOWN_MAX = 5000;

export function stretchOf({ length, from, until, device }: Choices, now: number): Stretch {
  const moment = (text: string): number | undefined => (text ? Date.parse(text) : undefined);
  if (length === "between") return { from: moment(from), until: moment(until), device };
  const back = parseDuration(length);
  return { from: back === undefined ? undefined : now - back, device };
}

export async function runTrial(
  draft: Draft,
  chosen: Choices,
  signal: AbortSignal,
): Promise<Outcome> {
  const document = documentOf(draft);
  if (!document.input) throw new Error("choose an input first");
  const stretch = stretchOf(chosen, Date.now());
  const text = (at?: number): string | undefined =>
    at === undefined ? undefined : new Date(at).toISOString();
  const body = {
    document,
    since: text(stretch.from),
    until: text(stretch.until),
    device: stretch.device || undefined,
    by_time: chosen.isByTime,
    limit: SHOWN_MAX,
  };
  const reply = await post<Reply>("try", body, { signal });
  return { ...reply, tried: document as unknown as Outcome["tried"], stretch };
}
