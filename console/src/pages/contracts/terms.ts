/** A contract's terms in plain words. No key is left out, even one that is not known here. */
import type { Contract, Price, QualityTerms, Scope, Terms } from "../../lib/contracts";
import { time, words } from "../../lib/format";
import { fieldText } from "./fields";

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

export const RESOLUTIONS = new Map([
  ["raw", "Every reading"],
  ["minute", "A summary of each minute"],
  ["hour", "A summary of each hour"],
  ["day", "A summary of each day"],
]);

export const RIGHTS = new Map([
  ["derivation", "Computing on readings"],
  ["reproduction", "Exporting, passing on"],
  ["collection", "Adding to a collection"],
  ["commercial", "Commercial use"],
]);

export const BASES = new Map([
  ["month", "per month"],
  ["day", "per day"],
  ["period", "for the whole contract"],
  ["message", "per message"],
  ["megabyte", "per megabyte"],
]);

export const CLOCKS = new Map([
  ["arrival", "Times of arrival"],
  ["reading", "The readings’ own times"],
]);

export const SMALL_PRINT = {
  purchasing: ["termination", "shipping", "refund"],
  legal: ["warranty", "indemnity", "liability", "jurisdiction"],
};

export const NOT_STATED = "Not stated";

/** The keys that have wording of their own, by the section that they are in. */
const WORDED = new Map([
  ["", "stream streams consumer devices fields where resolution pseudonymise purpose history"],
  ["period", "from until"],
  ["rights", [...RIGHTS.keys()].join(" ")],
  ["price", "amount currency per"],
  ["quality", "completeness conformity availability age currency window clock"],
  ["quality.sample", "for every"],
  ["quality.metrics", ""],
  ["quality.metrics.*", "value min max"],
  ["purchasing", SMALL_PRINT.purchasing.join(" ")],
  ["legal", SMALL_PRINT.legal.join(" ")],
]);

/** The hub takes its own words in any case, and with spaces around them. */
export function keyword(text: string): string {
  return text.trim().toLowerCase();
}

export function termsOf(contract: Contract): Terms {
  const isTerm = ([key]: [string, unknown]): boolean =>
    !["kind", "name", "owner", "status"].includes(key);
  return Object.fromEntries(Object.entries(contract).filter(isTerm)) as unknown as Terms;
}

export function termsInForce(contract: Contract): Terms {
  return contract.status.agreed?.terms ?? termsOf(contract);
}

export function streamsOf(terms: Partial<Terms>): string[] {
  return terms.streams ?? (terms.stream ? [terms.stream] : []);
}

/** The fields that terms come to, which the terms themselves need not list. */
export function sharedFields({ schemas = {} }: Scope): Clause[] {
  const all = Object.entries(schemas);
  return all.map(([stream, { fields }]) => ({
    label: all.length > 1 ? `Shared from ${stream}` : "Fields that this shares",
    text: Object.entries(fields).map(fieldText),
  }));
}

const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.,]+) ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)?)?$/i;

/** As the hub reads it. A browser would take a time with no zone to be local, and not in UTC. */
export function parseTime(text: string): number {
  const [, day, clock = "00:00", hours = "+00", minutes = "00"] = TIME.exec(text) ?? [];
  return day ? Date.parse(`${day}T${clock.replace(",", ".")}${hours}:${minutes}`) : NaN;
}

/** Never rounded, and never with an exponent. */
export function amountText(amount: number | string): string {
  if (typeof amount === "string") return amount;
  return amount.toLocaleString("en-GB", { useGrouping: false, maximumFractionDigits: 20 });
}

export function priceText(price: Price | null | undefined, absent = "Free"): string {
  if (!price) return absent;
  const per = keyword(price.per);
  const amount = amountText(price.amount).replace(/\.\d$/, "$&0");
  return `${amount} ${price.currency.toUpperCase()} ${BASES.get(per) ?? per}`;
}

function stated(label: string, text: Wording | undefined, absent: string): Clause {
  return { label, text: text ?? absent, isSilent: !text };
}

function moment(label: string, text: string | undefined, absent: string, lead = ""): Clause {
  if (!text) return { label, text: absent };
  const at = parseTime(text);
  if (Number.isNaN(at)) return { label, text };
  return { label, text: lead + time(at), exact: text };
}

function historyClause(history: string): Clause {
  const fixed = new Map([
    ["none", "Not shared"],
    ["all", "All are shared"],
  ]).get(keyword(history));
  return moment("Earlier readings", fixed ? undefined : history, fixed ?? "", "Shared since ");
}

function scopeClauses(terms: Partial<Terms>): Clause[] {
  const resolution = keyword(terms.resolution ?? "raw");
  return [
    { label: "Readings of", text: streamsOf(terms) },
    stated("Consumer", terms.consumer, NOT_STATED),
    stated(
      "Tables",
      terms.streams && "Named after the contract and each stream",
      "Named after the contract",
    ),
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
    historyClause(terms.history ?? "none"),
    ...[...RIGHTS].map(([key, label]) => ({
      label,
      text: terms.rights?.[key] ? "Allowed" : "Not allowed",
    })),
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

function qualityClauses(terms: Partial<Terms>): Clause[] {
  const quality = terms.quality ?? {};
  const { sample, clock } = quality;
  const least = (key: "completeness" | "conformity" | "availability"): Clause => {
    const level = quality[key];
    const text = typeof level === "number" ? `At least ${level}%` : undefined;
    return stated(words(key), text, "No promise");
  };
  const most = (key: "age" | "currency"): Clause =>
    stated(words(key), quality[key] ? `At most ${quality[key]}` : undefined, "No promise");
  const window = quality.window ?? (keyword(terms.resolution ?? "") === "day" ? "1d" : "1h");
  const basis = keyword(clock ?? "arrival");
  const otherClock = basis === "arrival" ? undefined : (CLOCKS.get(basis) ?? basis);
  const sampled = sample ? `The first ${sample.for} of each ${sample.every}` : undefined;
  return [
    ...(["completeness", "conformity", "availability"] as const).map(least),
    ...(["age", "currency"] as const).map(most),
    ...metricClauses(quality),
    { label: "Quality is judged", text: `Every ${window}`, isSilent: !terms.quality },
    stated("Availability goes by", otherClock, "Times of arrival"),
    stated("Quality is measured in", sampled, "All of the time"),
  ];
}

function smallPrintClauses(terms: Partial<Terms>): Clause[] {
  return (["purchasing", "legal"] as const).flatMap((section) =>
    SMALL_PRINT[section].map((key) =>
      stated(words(key), terms[section]?.[key]?.toString(), NOT_STATED),
    ),
  );
}

/** What has no wording is shown as it was written. */
function otherClauses(value: unknown, path: string[] = []): Clause[] {
  const kindOf = (levels: string[]): string =>
    levels.join(".").replace(/^(quality\.metrics\.)[^.]+$/, "$1*");
  if (value === null || value === undefined) return [];
  const worded = WORDED.get(kindOf(path))?.split(" ");
  if (!worded || typeof value !== "object")
    return [{ label: `Term “${path.join(".")}”`, text: JSON.stringify(value) }];
  return Object.entries(value).flatMap(([key, each]) =>
    worded.includes(key) ? [] : otherClauses(each, [...path, key]),
  );
}

export function clausesOf(terms: Partial<Terms>): Clause[] {
  return [scopeClauses, qualityClauses, smallPrintClauses, otherClauses].flatMap((of) => of(terms));
}
