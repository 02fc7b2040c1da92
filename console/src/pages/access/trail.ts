/** The audit trail's filter, as the address has it and as SQL. */
import { DAY, HOUR } from "../../lib/format";
import { instant, literal } from "../../lib/sql";

export const PAGE_SIZE = 50;
export const DOWNLOAD_MAX = 100_000;
export const SPANS = new Map([
  ["1h", { title: "The last hour", length: HOUR }],
  ["1d", { title: "The last day", length: DAY }],
  ["7d", { title: "The last 7 days", length: 7 * DAY }],
  ["30d", { title: "The last 30 days", length: 30 * DAY }],
]);
const DEFAULT_SPAN = "7d";
const KEYS = [
  "span",
  "from",
  "until",
  "party",
  "action",
  "outcome",
  "resource",
  "routine",
] as const;

/** Empty text is no condition. `span` is one of SPANS, "all", or "between" `from` and `until`. */
export type Filter = Record<(typeof KEYS)[number], string>;

export interface Entry {
  entry: number;
  ts: string;
  party: string | null;
  action: string;
  resource: string | null;
  outcome: string;
  detail: string;
}

/** Not read as JSON, or one detail that was tampered with would hide the whole trail. */
const NUMBER = String.raw`TRY_CAST(regexp_extract(detail, '"entry":(\d+)', 1) AS BIGINT)`;
const COLUMNS = `${NUMBER} AS entry, ts, party, action, resource, outcome, detail`;

export function filterOf(query: URLSearchParams): Filter {
  const filter = Object.fromEntries(KEYS.map((key) => [key, query.get(key) ?? ""])) as Filter;
  const isKnown = SPANS.has(filter.span) || ["all", "between"].includes(filter.span);
  return { ...filter, span: isKnown ? filter.span : DEFAULT_SPAN };
}

export function hidesRoutine(filter: Filter): boolean {
  return filter.routine === "" && filter.action !== "query";
}

function timeConditions({ span, from, until }: Filter): string[] {
  const length = SPANS.get(span)?.length;
  if (length !== undefined) return [`ts >= now() - INTERVAL ${length / HOUR} HOUR`];
  const bound = (sign: string, text: string): string[] =>
    Number.isNaN(Date.parse(text)) ? [] : [`ts ${sign} ${instant(Date.parse(text))}`];
  return span === "between" ? [...bound(">=", from), ...bound("<", until)] : [];
}

function conditions(filter: Filter, viewer: string): string[] {
  const equal = (["party", "action", "outcome"] as const).filter((key) => filter[key] !== "");
  const notable = [
    "action <> 'query'",
    "outcome <> 'ok'",
    `contains(detail, '"alerts":')`,
    `(starts_with(resource, 'contract/') AND party <> ${literal(viewer)})`,
  ];
  return [
    ...timeConditions(filter),
    ...equal.map((key) => `${key} = ${literal(filter[key])}`),
    ...(filter.resource ? [`contains(lower(resource), lower(${literal(filter.resource)}))`] : []),
    ...(hidesRoutine(filter) ? [`(${notable.join(" OR ")})`] : []),
  ];
}

/** The newest `limit` entries, of those whose number is below `before`. */
export function trailSql(filter: Filter, viewer: string, limit: number, before = ""): string {
  const all = conditions(filter, viewer);
  if (/^\d{1,18}$/.test(before)) all.push(`entry < ${before}`);
  const where = all.length > 0 ? ` WHERE ${all.join(" AND ")}` : "";
  return `SELECT ${COLUMNS} FROM audit${where} ORDER BY entry DESC LIMIT ${limit}`;
}
