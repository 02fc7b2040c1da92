/** A contract's terms in plain words, and what differs between two sets of them. */
import type { Contract, Price, QualityTerms, Scope, Terms } from "../../lib/contracts";
import { symbol, time, words } from "../../lib/format";

/** A list is of names, whose order means nothing. */
export type Wording = string | string[];

export interface Clause {
  label: string;
  text: Wording;
  /** It says what holds when nothing is stated, and is not worth a line of its own. */
  isSilent?: boolean;
  /** For when the text is rounded. */
  exact?: string;
}

export interface Change {
  label: string;
  before: Wording;
  after: Wording;
}

export const RESOLUTIONS = new Map([
  ["raw", "Every reading"],
  ["minute", "A summary of each minute"],
  ["hour", "A summary of each hour"],
  ["day", "A summary of each day"],
]);

export const RIGHTS = new Map([
  ["derivation", "Compute on the readings"],
  ["reproduction", "Export them and pass them on"],
  ["collection", "Put them in a collection"],
  ["commercial", "Use them commercially"],
]);

export const BASES = new Map([
  ["month", "per month"],
  ["day", "per day"],
  ["period", "for the whole contract"],
  ["message", "per message"],
  ["megabyte", "per megabyte"],
]);

export const SMALL_PRINT = {
  purchasing: ["termination", "shipping", "refund"],
  legal: ["warranty", "indemnity", "liability", "jurisdiction"],
};

const NOT_STATED = "Not stated";

export function termsOf(contract: Contract): Terms {
  const isTerm = ([key]: [string, unknown]): boolean =>
    !["kind", "name", "owner", "status"].includes(key);
  return Object.fromEntries(Object.entries(contract).filter(isTerm)) as unknown as Terms;
}

export function termsInForce(contract: Contract): Terms {
  return contract.status.agreed?.terms ?? termsOf(contract);
}

export function streamsOf(terms: Terms): string[] {
  return terms.streams ?? (terms.stream ? [terms.stream] : []);
}

export function fieldText([name, { unit }]: [string, { unit?: string }]): string {
  return unit ? `${name} (${symbol(unit)})` : name;
}

/** The fields that terms come to, which the terms themselves need not list. */
export function sharedFields({ fields = [], schemas = {} }: Scope): Clause {
  const known = new Map(Object.values(schemas).flatMap((each) => Object.entries(each.fields)));
  const text = fields.map((name) => fieldText([name, known.get(name) ?? {}]));
  return { label: "Fields that this shares", text };
}

/** The hub takes a time with no zone to be in UTC, and a browser would not. */
export function parseTime(text: string): number {
  const full = text.replace(" ", "T");
  return Date.parse(/T[\d:.]+$/.test(full) ? `${full}Z` : full);
}

/** Never rounded, and never with an exponent. */
export function amountText(amount: number | string): string {
  if (typeof amount === "string") return amount;
  return amount.toLocaleString("en-GB", { useGrouping: false, maximumFractionDigits: 20 });
}

export function priceText(price: Price | null | undefined, absent = "Free"): string {
  if (!price) return absent;
  const per = price.per.toLowerCase();
  return `${amountText(price.amount)} ${price.currency.toUpperCase()} ${BASES.get(per) ?? per}`;
}

function stated(label: string, text: Wording | undefined, absent: string): Clause {
  return { label, text: text ?? absent, isSilent: text === undefined };
}

function moment(label: string, text: string | undefined, absent: string, lead = ""): Clause {
  if (!text) return { label, text: absent };
  const at = parseTime(text);
  if (Number.isNaN(at)) return { label, text };
  return { label, text: lead + time(at), exact: text };
}

function historyClause(history = "none"): Clause {
  const fixed = new Map([
    ["none", "Not shared"],
    ["all", "All are shared"],
  ]).get(history.toLowerCase());
  return moment("Earlier readings", fixed ? undefined : history, fixed ?? "", "Shared since ");
}

function scopeClauses(terms: Terms): Clause[] {
  const resolution = terms.resolution?.toLowerCase() ?? "raw";
  const rights = [...RIGHTS].filter(([key]) => terms.rights?.[key]).map(([, text]) => text);
  return [
    { label: "Readings of", text: streamsOf(terms) },
    { label: "Fields", text: terms.fields ?? "All that there are when it is agreed" },
    { label: "Devices", text: terms.devices ?? "All" },
    stated("Only readings where", terms.where, "No condition"),
    { label: "Resolution", text: RESOLUTIONS.get(resolution) ?? resolution },
    {
      label: "Device names",
      text: terms.pseudonymise ? "Pseudonyms" : "As the stream shares them",
    },
    stated("Purpose", terms.purpose, NOT_STATED),
    moment("Starts", terms.period?.from, "When it is agreed"),
    moment("Ends", terms.period?.until, "When a side ends it"),
    historyClause(terms.history),
    { label: "Rights beyond reading", text: rights.length > 0 ? rights : "None" },
    { label: "Price", text: priceText(terms.price) },
  ];
}

function metricClauses({ metrics }: QualityTerms): Clause[] {
  return Object.entries(metrics ?? {}).map(([name, { value, min, max }]) => ({
    label: `Metric ${name}`,
    text: [
      value,
      ...(typeof min === "number" ? [`at least ${min}`] : []),
      ...(typeof max === "number" ? [`at most ${max}`] : []),
    ].join(", "),
  }));
}

function qualityClauses(terms: Terms): Clause[] {
  const quality = terms.quality ?? {};
  const { sample, clock } = quality;
  const least = (key: "completeness" | "conformity" | "availability"): Clause => {
    const level = quality[key];
    const text = typeof level === "number" ? `At least ${level}%` : undefined;
    return stated(words(key), text, "No promise");
  };
  const most = (key: "age" | "currency"): Clause =>
    stated(words(key), quality[key] ? `At most ${quality[key]}` : undefined, "No promise");
  const window = quality.window ?? (terms.resolution?.toLowerCase() === "day" ? "1d" : "1h");
  const byOwnTimes = clock?.toLowerCase() === "reading" ? "The readings’ own times" : undefined;
  const sampled = sample ? `The first ${sample.for} of each ${sample.every}` : undefined;
  return [
    ...(["completeness", "conformity", "availability"] as const).map(least),
    ...(["age", "currency"] as const).map(most),
    ...metricClauses(quality),
    { label: "Quality is judged", text: `Every ${window}`, isSilent: !terms.quality },
    stated("Availability goes by", byOwnTimes, "Times of arrival"),
    stated("Quality is measured in", sampled, "All of the time"),
  ];
}

function smallPrintClauses(terms: Terms): Clause[] {
  return (["purchasing", "legal"] as const).flatMap((section) =>
    SMALL_PRINT[section].map((key) =>
      stated(words(key), terms[section]?.[key]?.toString(), NOT_STATED),
    ),
  );
}

export function clausesOf(terms: Terms): Clause[] {
  return [...scopeClauses(terms), ...qualityClauses(terms), ...smallPrintClauses(terms)];
}

function changeOf(label: string, before?: Clause, after?: Clause): Change[] {
  const key = (text: Wording): string =>
    JSON.stringify(Array.isArray(text) ? [...text].sort() : text);
  const [was, is] = [before?.text ?? NOT_STATED, after?.text ?? NOT_STATED];
  if (key(was) !== key(is)) return [{ label, before: was, after: is }];
  if (!before?.exact || !after?.exact || parseTime(before.exact) === parseTime(after.exact))
    return [];
  return [{ label, before: before.exact, after: after.exact }];
}

/** Writing out a default, or the same names in another order, is no change. */
export function changesBetween(before: Terms, after: Terms): Change[] {
  const byLabel = (terms: Terms): Map<string, Clause> =>
    new Map(clausesOf(terms).map((clause) => [clause.label, clause]));
  const [was, is] = [byLabel(before), byLabel(after)];
  return [...new Set([...is.keys(), ...was.keys()])].flatMap((label) =>
    changeOf(label, was.get(label), is.get(label)),
  );
}

/** Agreeing takes a new copy of the stream, so terms that list no fields may come to share more. */
export function amendmentChanges(contract: Contract): Change[] {
  const { agreed } = contract.status;
  if (!agreed) return [];
  const changes = changesBetween(agreed.terms, termsOf(contract));
  if (agreed.terms.fields && contract.fields) return changes;
  const shared = sharedFields(contract.status);
  return [...changes, ...changeOf(shared.label, sharedFields(agreed), shared)];
}
