/** Which alerts are open: those whose newest entry in their rule's stream says `raised`. */
import { isPassing } from "./api";
import { identifier, literal, records } from "./sql";

export interface Alert {
  rule: string;
  /** Where its rule has groups, the one whose reading raised it. */
  device: string;
  since: string;
  group: string | null;
  /** How many its rule has open, with those past `OPEN_MAX`. */
  total: number;
}

/** A rule as the hub lists it, as far as its alerts depend on that. */
export interface AlertRule {
  name: string;
  group?: string | string[];
  each?: boolean;
  fields?: object;
}

export interface Survey {
  /** The newest first. */
  alerts: Alert[];
  /** The rules whose alerts could not be read. */
  unread: { rule: string; error: unknown }[];
}

/** Of one rule. */
const OPEN_MAX = 100;
/** Enough to find one bad rule, by halving, among as many as a hub can have. */
const QUERIES_MAX = 24;

export function hasGroups({ group = "device" }: AlertRule): boolean {
  return [group].flat().join() !== "device";
}

/** Its entries, with the `key` that each is raised and cleared for. The stream also keeps those
 * from before the rule gained or lost its groups, which nothing will ever clear. */
export function entriesSql(rule: AlertRule): string {
  const columns = "ts, device, state, _position";
  const table = identifier(rule.name);
  if (hasGroups(rule))
    return `SELECT ${columns}, "group", "group" AS key FROM ${table} WHERE "group" IS NOT NULL`;
  const select = `SELECT ${columns}, NULL::VARCHAR AS "group", device AS key`;
  if (Object.keys(rule.fields ?? {}).some((name) => name.toLowerCase() === "group"))
    return `${select} FROM ${table}`;
  // The table has that column only if the rule once had groups.
  const padded = `FROM ${table} UNION ALL BY NAME SELECT NULL::VARCHAR AS "group" WHERE false`;
  return `${select} FROM (${padded}) AS entry WHERE entry."group" IS NULL`;
}

function openSql(rule: AlertRule): string {
  return `(SELECT ${literal(rule.name)} AS rule, arg_max(device, _position) AS device,
  arg_max(ts, _position) AS since, any_value("group") AS "group", count(*) OVER () AS total
FROM (${entriesSql(rule)})
GROUP BY key HAVING arg_max(state, _position) = 'raised'
ORDER BY since DESC, key LIMIT ${OPEN_MAX})`;
}

/** One query, unless it is refused: then its halves are tried, to find the rule at fault.
 * A rule with `each` clears nothing, so none of its alerts counts as open. */
export async function surveyAlerts(rules: AlertRule[], signal: AbortSignal): Promise<Survey> {
  const survey: Survey = { alerts: [], unread: [] };
  const lasting = rules.filter((rule) => !rule.each);
  const batches = lasting.length > 0 ? [lasting] : [];
  for (const batch of batches) {
    try {
      const found = await records<Alert>(batch.map(openSql).join("\nUNION ALL\n"), signal);
      survey.alerts = survey.alerts.concat(found);
    } catch (error) {
      if (signal.aborted || isPassing(error)) throw error;
      const half = batch.length >> 1;
      if (half > 0 && batches.length + 2 <= QUERIES_MAX)
        batches.push(batch.slice(0, half), batch.slice(half));
      else survey.unread.push(...batch.map(({ name }) => ({ rule: name, error })));
    }
  }
  survey.alerts.sort((a, b) => Date.parse(b.since) - Date.parse(a.since));
  return survey;
}

/** It fails only if no rule's alerts could be read. */
export async function openAlerts(rules: AlertRule[], signal: AbortSignal): Promise<Alert[]> {
  const { alerts, unread } = await surveyAlerts(rules, signal);
  if (unread[0] && unread.length === rules.filter((rule) => !rule.each).length)
    throw unread[0].error;
  return alerts;
}
