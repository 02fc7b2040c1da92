/** Rules, processes and models, as the hub describes them. */
import { type Json, get, list, path, unlessAbsent } from "../../lib/api";
import { href } from "../../lib/route";
import { word } from "../../lib/shell";

export interface Webhook {
  to: string;
  delivered: number;
  failures: number;
  error?: string;
}

export interface FitGroup {
  device?: string;
  hours?: string;
  rows: number;
  centres?: number[];
  boundaries?: number[];
  intercept?: number;
  lags?: number[];
}

export interface FitErrors {
  mae: number;
  rmse: number;
}

/** A k-means model reads no stream, and so has none of the first four. */
interface Status {
  state?: "live" | "behind" | "stalled";
  readings?: number;
  outputs?: number;
  errors?: number;
  warnings?: string[];
  webhooks?: Webhook[];
  units?: number;
  backlog?: number;
  p95_ms?: number | null;
  fitted?: string;
  next_fit?: string;
  rows?: number;
  skipped?: number;
  tables?: string[];
  groups?: FitGroup[];
  group_count?: number;
  held_out?: { rows: number; forecast: FitErrors | null; last_value: FitErrors | null };
}

export const KINDS = { rule: "rules", process: "processes", model: "models" } as const;
export type Kind = keyof typeof KINDS;

export interface Computation {
  kind: Kind;
  name: string;
  owner: string;
  input?: string | string[];
  when?: string;
  for?: string;
  group?: string | string[];
  each?: boolean;
  fields?: Record<string, Json>;
  builtin?: string;
  function?: string;
  method?: "kmeans" | "regression";
  field?: string;
  ahead?: string;
  clusters?: number | string[];
  status: Status;
}

export function inputsOf({ input = [] }: Pick<Computation, "input">): string[] {
  return [input].flat();
}

export function hasStream({ method }: Computation): boolean {
  return method !== "kmeans";
}

/** Without a stream, a model may have the name of a rule or a process. */
export function addressOf(item: Computation, ...tab: string[]): string {
  return href(["compute", item.name, ...tab], { kind: hasStream(item) ? undefined : item.kind });
}

export function routeOf({ kind, name }: Pick<Computation, "kind" | "name">): string {
  return path`${KINDS[kind]}/${name}`;
}

/** What it does, in a line. */
export function summary(item: Computation): string {
  if (item.when) return `When ${item.when}${item.for ? `, for ${item.for}` : ""}`;
  if (item.builtin) return `The built-in ${item.builtin.replaceAll("_", " ")}`;
  if (item.function) return `The function ${item.function}, on compute units`;
  if (item.method === "kmeans") return "Learns usual levels, as thresholds for rules";
  if (item.method) return `Forecasts ${item.field ?? ""}, ${item.ahead ?? ""} ahead`;
  return "A function in Lua";
}

export async function listComputations(signal: AbortSignal): Promise<Computation[]> {
  const lists = Object.values(KINDS).map((kinds) => list<Computation>(kinds, { signal }));
  return (await Promise.all(lists)).flat();
}

/** Of any kind, unless one is given. Null if there is none. */
export async function findComputation(
  name: string,
  only: string | null,
  signal: AbortSignal,
): Promise<Computation | null> {
  for (const kind of (Object.keys(KINDS) as Kind[]).filter((each) => (only ?? each) === each)) {
    const item = await unlessAbsent(get<Computation>(routeOf({ kind, name }), { signal }));
    if (item) return item;
  }
  return null;
}

/** What starts a unit for that function. The name is anyone's text, and goes to a shell. */
export function unitCommand(hub: string, name: string): string {
  return `weir unit --url ${word(hub)} --function ${word(name)} -- ./your-program`;
}
