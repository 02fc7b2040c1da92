/** Sentences about a subject: to the resident without the hub's terms, or to the subject's owner. */
import { ApiError } from "../../../lib/api";
import { count, date, time, words } from "../../../lib/format";
import type { Choice, Person, Reader, Receipt, Tenancy } from "./model";
import { consumers, necessary, unique } from "./model";

const conjunction = new Intl.ListFormat("en-GB");

export function listed(parts: string[]): string {
  return conjunction.format(parts);
}

export function named(person: Person, name: string): string {
  return person.isSelf ? words(name) : name;
}

export function partyName(person: Person, party: string): string {
  return person.isSelf && party === "admin" ? "This service’s operator" : named(person, party);
}

export function period({ from, until }: Tenancy): string {
  if (from === undefined) return until === undefined ? "All readings" : `Until ${date(until)}`;
  return until === undefined ? `From ${date(from)}` : `${date(from)} to ${date(until)}`;
}

function answerer(person: Person, by?: string): string {
  if (by !== "subject") return `recorded by ${partyName(person, by ?? "")}`;
  return person.isSelf ? "your own choice" : "their own choice";
}

function whatIsShared(person: Person, choice: Choice): string {
  const fields = [...necessary(choice), ...choice.fields].map((each) => named(person, each));
  const what = fields.length > 0 ? listed(fields) : "the times of the readings";
  const parties = consumers(choice).map((each) => partyName(person, each));
  if (parties.length > 0) return `${listed(parties)} may see: ${what}.`;
  return `Nobody asks for it at present. Whoever does will see: ${what}.`;
}

/** What now holds, as a headline and its explanation. */
export function standing(person: Person, choice: Choice): [string, string] {
  const [who, whose] = person.isSelf ? ["You", "your"] : ["They", "their"];
  const since = `Since ${date(choice.since)}, ${answerer(person, choice.by)}.`;
  const nothing = `None of ${whose} readings are shared for this`;
  switch (choice.state) {
    case "given":
      return [`${who} are sharing for this.`, `${whatIsShared(person, choice)} ${since}`];
    case "withdrawn":
      return [
        `${who} are not sharing for this.`,
        `${nothing}. Anything sent earlier cannot be taken back. ${since}`,
      ];
    case "lapsed":
      return [
        `This has changed since ${who.toLowerCase()} agreed.`,
        `So sharing stopped on ${date(choice.since)}. ${nothing} unless ${who.toLowerCase()} agree again.`,
      ];
    case "unanswered":
      return [`${who} have not answered yet.`, `${nothing} unless ${who.toLowerCase()} agree.`];
  }
}

const DEEDS = new Map([
  ["query", "looked up"],
  ["export", "took a copy"],
  ["download", "took a copy"],
  ["preview", "saw a sample"],
  ["subscribe", "received live"],
  ["compute", "ran calculations"],
]);

export function deeds({ actions }: Reader): string {
  return words(listed(unique(actions.map((action) => DEEDS.get(action) ?? action))));
}

export function occasions(reader: Reader): string {
  if (reader.first === reader.last && reader.count === 1) return `Once, on ${time(reader.last)}`;
  return `${count(reader.count, "time")}, from ${time(reader.first)} to ${time(reader.last)}`;
}

const REMAINS = [
  ["readings", "reading", "readings"],
  ["messages", "original message", "original messages"],
  ["rejects", "faulty reading", "faulty readings"],
  ["buckets", "summary by minute, hour or day", "summaries by minute, hour or day"],
  ["retained", "saved latest message", "saved latest messages"],
  [
    "wills",
    "message kept for when a device goes offline",
    "messages kept for when devices go offline",
  ],
  ["figures", "figure on how well a device worked", "figures on how well devices worked"],
  ["metadata", "description of a device", "descriptions of devices"],
  ["queries", "search that could quote a reading", "searches that could quote a reading"],
  ["damaged", "damaged record, which may be anyone’s", "damaged records, which may be anyone’s"],
  ["shared_buckets", "summary shared with another tenant", "summaries shared with another tenant"],
  ["deltas", "total that depended on these readings", "totals that depended on these readings"],
] as const;

/** One line for each kind of thing that an erasure takes. */
export function losses(receipt: Receipt): string[] {
  return REMAINS.flatMap(([key, one, many]) => {
    const amount = receipt[key] ?? 0;
    return amount > 0 ? [count(amount, one, many)] : [];
  });
}

/** The hub tells those who read under a contract, and nobody else. */
export function aftermath(person: Person, receipt: Receipt): string[] {
  const readers = receipt.recipients ?? [];
  const told = unique(readers.filter((each) => each.contract).map(({ party }) => party));
  const rest = unique(readers.map(({ party }) => party)).filter((each) => !told.includes(each));
  const names = (parties: string[]): string =>
    listed(parties.map((each) => partyName(person, each)));
  const telling = receipt.state === "done" ? "was sent to them" : "will be sent to them";
  return [
    ...(told.length > 0
      ? [`${names(told)} may have copies. A notice of the erasure ${telling}.`]
      : []),
    ...(rest.length > 0 ? [`${names(rest)} may have copies, and no notice goes to them.`] : []),
  ];
}

export function receiptText(person: Person, receipt: Receipt): string {
  const asker = receipt.by === "subject" ? person.name : partyName(person, receipt.by);
  const gone = losses(receipt);
  return [
    `Receipt ${receipt.number ?? ""} for the erasure of the readings of ${person.name}`,
    `Asked for by ${asker} at ${receipt.requested}`,
    `Finished at ${receipt.finished ?? ""}`,
    "",
    ...(gone.length > 0 ? ["Erased:", ...gone.map((each) => `- ${each}`)] : ["Nothing was held."]),
    "",
    ...aftermath(person, receipt),
    "",
  ].join("\n");
}

const PLAIN_FAILURES = new Map([
  [0, "We could not get through. Check your connection, and try again."],
  [403, "This is not allowed from your page. Please ask whoever sent you the link."],
  [404, "That is no longer here. Load the page again to see how things stand."],
  [413, "That is too much for one file. Choose a shorter time, or summaries."],
  [429, "There have been too many requests for now. Please try again in an hour."],
]);

/** The hub's own messages are for those who run it, so a resident gets others. */
export async function plainly<T>(person: Person, request: Promise<T>): Promise<T> {
  try {
    return await request;
  } catch (error) {
    if (!person.isSelf || !(error instanceof ApiError)) throw error;
    const message =
      PLAIN_FAILURES.get(error.status) ?? "That did not work. Please try again later.";
    throw new ApiError(error.status, message);
  }
}
