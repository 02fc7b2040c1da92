/** Sentences about a subject: to the resident without the hub's terms, or to the subject's owner. */
import { ApiError } from "../../../lib/api";
import { count, date, series, words } from "../../../lib/format";
import type { Choice, Person, Reader, Receipt, Tenancy } from "./model";
import { consumers, necessary, unique } from "./model";

export function named(person: Person, name: string): string {
  return person.isSelf ? words(name) : name;
}

export function allNamed(person: Person, names: string[]): string {
  return series(names.map((name) => named(person, name)));
}

export function partyName(person: Person, party: string): string {
  return person.isSelf && party === "admin" ? "This service’s operator" : named(person, party);
}

export function partyNames(person: Person, parties: string[]): string {
  return series(parties.map((party) => partyName(person, party)));
}

/** `until` is the first moment that is not theirs, so one at midnight ends the day before. */
export function period({ from, until }: Tenancy): string {
  if (until === undefined) return from === undefined ? "All readings" : `From ${date(from)}`;
  const last = date(Date.parse(until) - 1);
  return from === undefined ? `Up to ${last}` : `${date(from)} to ${last}`;
}

function provenance(person: Person, { by = "", since }: Choice): string {
  if (by !== "subject") return `Recorded by ${partyName(person, by)} on ${date(since)}.`;
  return `${person.isSelf ? "Your" : "Their"} own choice, on ${date(since)}.`;
}

/** All that a yes with those optional fields shares, and with whom. */
export function whatIsShared(person: Person, choice: Choice, optional: string[]): string {
  const fields = allNamed(person, [...necessary(choice), ...optional]);
  const what = `${fields && `${fields}, with `}the time and device of each reading`;
  const parties = partyNames(person, consumers(choice));
  return `${parties || "Any organisation that joins later"} may see ${what}.`;
}

/** What now holds, as a headline and its explanation. No answer holds back what is `uncovered`. */
export function standing(person: Person, choice: Choice, uncovered: string[]): [string, string] {
  const [who, whose] = person.isSelf ? ["you", "your"] : ["they", "their"];
  const caveat = uncovered.length > 0 ? `This does not cover ${allNamed(person, uncovered)}. ` : "";
  const nothing = `${caveat}None of ${whose} ${caveat && "other "}readings are shared for this`;
  const earlier = "Anything sent earlier cannot be taken back.";
  switch (choice.state) {
    case "given":
      return [
        "Sharing is on.",
        `${whatIsShared(person, choice, choice.fields)} ${caveat}${provenance(person, choice)}`,
      ];
    case "withdrawn":
      return ["Sharing is off.", `${nothing}. ${earlier} ${provenance(person, choice)}`];
    case "lapsed":
      return [
        `This has changed since ${who} agreed.`,
        `So sharing stopped on ${date(choice.since)}. ${nothing} unless ${who} agree again. ${earlier}`,
      ];
    case "unanswered":
      return [`${words(who)} have not answered yet.`, `${nothing} unless ${who} agree.`];
  }
}

/** Who gets a resident's readings by their consent, and what waits for an answer, a line each. */
export function inShort(person: Person, choices: Choice[]): string[] {
  const asked = choices.filter(({ contracts }) => contracts.length > 0);
  const idle = choices.filter(({ contracts }) => contracts.length === 0);
  const line = (start: string, among: Choice[], ...states: Choice["state"][]): string[] => {
    const purposes = among.filter(({ state }) => states.includes(state)).map((it) => it.purpose);
    return purposes.length > 0 ? [`${start} ${allNamed(person, purposes)}.`] : [];
  };
  const agreed = [
    ...asked.flatMap((each) =>
      line(`You share with ${partyNames(person, consumers(each))} for`, [each], "given"),
    ),
    ...line("No organisation has joined yet, but you have said yes to", idle, "given"),
  ];
  return [
    ...(agreed.length > 0 ? agreed : ["You are not saying yes to any sharing."]),
    ...line("Waiting for your answer:", asked, "unanswered", "lapsed"),
  ];
}

const DEEDS = new Map([
  ["query", "looked up"],
  ["export", "took a copy"],
  ["download", "took a copy"],
  ["preview", "saw a sample"],
  ["subscribe", "received live"],
  ["compute", "ran calculations"],
]);

/** "Looked up: twice, on 3 Mar 2027." One subscription or computation can last for days. */
export function deeds({ actions, count: times, first, last }: Reader): string {
  const what = words(series(unique(actions.map((action) => DEEDS.get(action) ?? action))));
  const often = ["once", "twice"][times - 1] ?? count(times, "time");
  const [from, to] = [date(first), date(last)];
  if (from === to) return `${what}: ${often}, on ${from}.`;
  return times === 1
    ? `${what}: from ${from} to ${to}.`
    : `${what}: ${often}, between ${from} and ${to}.`;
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
  [
    "queries",
    "logged search that might hold a reading",
    "logged searches that might hold a reading",
  ],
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

/** The hub tells those who read under a contract and are still its parties, and nobody else. */
export function aftermath(person: Person, receipt: Receipt): string[] {
  const readers = receipt.recipients ?? [];
  const told = unique(readers.filter((each) => each.contract).map(({ party }) => party));
  const rest = unique(readers.map(({ party }) => party)).filter((each) => !told.includes(each));
  const telling = receipt.state === "done" ? "was sent" : "will be sent";
  return [
    ...(told.length > 0
      ? [
          `${partyNames(person, told)} may have copies. A notice of the erasure ${telling} to any that still use this service.`,
        ]
      : []),
    ...(rest.length > 0
      ? [`${partyNames(person, rest)} may have copies, and no notice goes to them.`]
      : []),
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
