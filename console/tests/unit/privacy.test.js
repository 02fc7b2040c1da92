import assert from "node:assert/strict";
import { test } from "node:test";

import { ApiError } from "../../src/lib/api.ts";
import { foremost, necessary } from "../../src/pages/privacy/person/model.ts";
import {
  aftermath,
  deeds,
  inShort,
  losses,
  plainly,
} from "../../src/pages/privacy/person/wording.ts";
import {
  differs,
  listsOf,
  usage,
  withAnonymity,
  withUse,
} from "../../src/pages/privacy/purpose.ts";
import { fromDraft, search, toDraft, wholeDays } from "../../src/pages/privacy/tenancies.ts";

process.env.TZ = "Europe/Vienna";
const RESIDENT = { name: "resident7", isSelf: true };

test("a field that is only anonymised is shared by every yes", () => {
  const lists = listsOf({
    mandatory: ["energy", "ts"],
    optional: ["note"],
    anonymised: ["device", "note", "serial"],
  });
  assert.deepEqual(necessary(lists), ["energy", "serial"]);
  assert.equal(usage(withAnonymity(lists, "serial", false), "serial"), "necessary");
  assert.equal(usage(withUse(lists, "serial", "none"), "serial"), "none");
  assert.ok(withUse(lists, "serial", "optional").anonymised.includes("serial"));
});

test("a purpose differs by its words and fields, and not by their order", () => {
  const purpose = { text: "A study", mandatory: ["a", "b"] };
  assert.ok(!differs(purpose, " A study\n", listsOf({ mandatory: ["b", "a"] })));
  assert.ok(differs(purpose, "A study.", listsOf(purpose)));
  for (const use of ["none", "optional"])
    assert.ok(differs(purpose, "A study", withUse(listsOf(purpose), "a", use)));
  assert.ok(differs(purpose, "A study", withAnonymity(listsOf(purpose), "device", true)));
});

test("a purpose that is shared for is never put out of sight", () => {
  const idle = (purpose, state = "unanswered") => ({ purpose, state, contracts: [] });
  const asked = { ...idle("asked"), contracts: [{ consumer: "university" }] };
  assert.deepEqual(foremost([idle("a"), idle("b", "given"), idle("c", "lapsed"), asked], 1), [
    "b",
    "c",
    "asked",
  ]);
  assert.deepEqual(foremost([idle("a"), idle("b")], 1), ["a"]);
});

test("a tenancy's times stay exact unless they are edited, also in the hour that comes twice", () => {
  const stored = { stream: "heat", device: "flat7", from: "2026-10-25T01:30:15.000123Z" };
  const draft = toDraft(stored);
  assert.equal(draft.from, "2026-10-25T02:30");
  assert.deepEqual(fromDraft(draft), { ...stored, until: undefined });
  const edited = fromDraft({ ...draft, from: "", until: "2027-07-01T00:00" });
  assert.deepEqual([edited.from, edited.until], [undefined, "2027-06-30T22:00:00.000Z"]);
});

test("a download's last day is whole, however long it is", () => {
  assert.deepEqual(wholeDays("2026-10-25", "2026-10-25"), {
    from: "2026-10-24T22:00:00.000Z",
    until: "2026-10-25T23:00:00.000Z",
  });
  assert.deepEqual(wholeDays("", ""), { from: undefined, until: undefined });
});

test("a search needs every word, and the consent", () => {
  const subjects = [
    {
      name: "r1",
      devices: [{ stream: "heat", device: "Flat1" }],
      status: { consented: ["study"] },
    },
    { name: "r2", status: { consented: [] } },
  ];
  const names = (text, purpose = "") => search(subjects, text, purpose).map(({ name }) => name);
  assert.deepEqual(
    [names(" "), names("flat1 HEAT"), names("r2 heat"), names("r", "study")],
    [["r1", "r2"], ["r1"], [], ["r1"]],
  );
});

test("the summary names those who get readings by a yes, and what waits for an answer", () => {
  const choice = (purpose, state, ...consumers) => ({
    purpose,
    state,
    contracts: consumers.map((consumer) => ({ consumer })),
  });
  const quiet = [choice("ads", "withdrawn", "shop"), choice("spare", "unanswered")];
  assert.deepEqual(inShort(RESIDENT, quiet), ["You are not saying yes to any sharing."]);
  const others = [
    choice("study", "given", "city", "university", "city"),
    choice("repairs", "given"),
    choice("billing", "lapsed", "estate"),
  ];
  assert.deepEqual(inShort(RESIDENT, [...quiet, ...others]), [
    "You share with City and University for Study.",
    "No organisation has joined yet, but you have said yes to Repairs.",
    "Waiting for your answer: Billing.",
  ]);
});

test("one long read is told apart from several", () => {
  const read = (action, count, last) =>
    deeds({ actions: [action], count, first: "2026-03-03T12:00Z", last });
  assert.match(read("subscribe", 1, "2026-03-03T12:05Z"), /^Received live: once, on . Mar 2026/);
  assert.match(read("subscribe", 1, "2026-03-05T12:00Z"), /^Received live: from . Mar 2026 to /);
  assert.match(read("query", 3, "2026-03-05T12:00Z"), /^Looked up: 3 times, between . Mar/);
});

test("a receipt says what went, and promises a notice only to those who get one", () => {
  const recipients = [{ party: "university", contract: "study" }, { party: "estate" }];
  const receipt = { state: "done", readings: 1, messages: 0, rejects: 1200, recipients };
  assert.deepEqual(losses(receipt), ["1 reading", "1,200 faulty readings"]);
  assert.deepEqual(aftermath(RESIDENT, receipt), [
    "University may have copies. A notice of the erasure was sent to any that still use this service.",
    "Estate may have copies, and no notice goes to them.",
  ]);
});

test("a resident is spared the hub's own words for a failure, and an owner is not", async () => {
  const refusal = () => Promise.reject(new ApiError(429, "a link may ask for 10 dry runs"));
  await assert.rejects(plainly(RESIDENT, refusal()), { status: 429, message: /too many requests/ });
  await assert.rejects(plainly({ isSelf: false }, refusal()), { message: /dry runs/ });
});
