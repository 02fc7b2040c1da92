import assert from "node:assert/strict";
import { test } from "node:test";

import { describeViolation } from "../../src/lib/contracts.ts";
import { amendmentChanges, changesBetween } from "../../src/pages/contracts/changes.ts";
import { applyEdits, textOf } from "../../src/pages/contracts/draft.ts";
import * as quality from "../../src/pages/contracts/quality.ts";
import { answered, isOvertaken, predecessor, roleIn } from "../../src/pages/contracts/standing.ts";
import { clausesOf, parseTime, priceText } from "../../src/pages/contracts/terms.ts";
import { areaText, automaticTerms, parseArea } from "../../src/pages/market/offers.ts";

const BARE = { stream: "heat", consumer: "university" };
const FULL = {
  ...BARE,
  devices: ["flat1", "flat2"],
  fields: ["energy", "flow_temp"],
  where: "energy > 0",
  resolution: "hour",
  pseudonymise: true,
  purpose: "research",
  period: { from: "2027-01-01", until: "2028-01-01T10:00:00.5+02:00" },
  history: "2026-01-01T00:00:00",
  rights: { derivation: true, collection: true, reproduction: true, commercial: true },
  price: { amount: 0.0015, currency: "USD", per: "message" },
  quality: {
    ...{ completeness: 98, conformity: 97, availability: 0, age: "10s", currency: "12s" },
    ...{ window: "2h", clock: "reading", sample: { for: "1h", every: "4h" } },
    metrics: { constructor: { value: "flow_temp > 20", min: 0, max: 99 } },
  },
  purchasing: { termination: "a month", shipping: false, refund: 0 },
  legal: { warranty: "none", indemnity: "none", liability: "none", jurisdiction: "Vienna" },
};

const edits = (...all) => new Map(all.map(([path, kind, text]) => [path, { kind, text }]));

function leaves(value, path = []) {
  if (value?.constructor !== Object && !path.includes("metrics")) return [path];
  if (typeof value !== "object") return [path];
  return Object.entries(value).flatMap(([key, each]) => leaves(each, [...path, key]));
}

test("leaving out any one term shows as exactly one change, both ways", () => {
  const paths = leaves({ ...FULL, quality: { ...FULL.quality, metrics: undefined } })
    .concat([["quality", "metrics", "constructor", "min"]])
    .map((path) => path.join("."));
  assert.ok(paths.length > 30);
  for (const path of paths) {
    const without = applyEdits(FULL, edits([path, "text", ""]));
    assert.equal(changesBetween(FULL, without).length, 1, path);
    assert.equal(changesBetween(without, FULL).length, 1, path);
  }
});

const shown = (terms) => clausesOf(terms).filter((clause) => !clause.isSilent);

test("a key that the console does not know is a term and a change, at any depth", () => {
  const sections = [
    "period",
    "rights",
    "price",
    "quality",
    "quality.sample",
    "legal",
    "purchasing",
  ];
  for (const section of [
    "",
    ...sections.map((each) => `${each}.`),
    "quality.metrics.constructor.",
  ]) {
    const more = applyEdits(FULL, edits([`${section}penalty`, "number", "500"]));
    const label = `Term “${section}penalty”`;
    assert.deepEqual(shown(more), [...shown(FULL), { label, text: "500" }]);
    assert.deepEqual(changesBetween(FULL, more), [{ label, before: "Not stated", after: "500" }]);
  }
});

test("a blank term is an absent one, as it is for the hub", () => {
  const blanks = Object.fromEntries(Object.keys(FULL).map((key) => [key, null]));
  assert.deepEqual(shown({ ...blanks, streams: null, ...BARE }), shown(BARE));
  assert.deepEqual(
    automaticTerms({ accept: { price: null }, price: FULL.price }).price,
    FULL.price,
  );
});

test("no way to write a term hides it", () => {
  const after = (terms) => changesBetween(BARE, { ...BARE, ...terms }).map((each) => each.after);
  assert.deepEqual(after({ quality: { clock: " Reading " } }), ["The readings’ own times"]);
  assert.deepEqual(after({ resolution: "day " }), ["A summary of each day", "Every 1d"]);
  assert.deepEqual(after({ stream: undefined, streams: ["heat"] }), [
    "Named after the contract and each stream",
  ]);
  const clocks = ["t10:00", " 10:00:00 UTC", "T10:00:00,0z", "T12:00+02", " 04:30 -0530"];
  for (const clock of clocks)
    assert.equal(parseTime(`2027-01-01${clock}`), Date.UTC(2027, 0, 1, 10), clock);
});

test("an amendment shows what its new copy of the stream would loosen", () => {
  const copy = (every, max) => ({ heat: { every, fields: { energy: { type: "int", max } } } });
  const agreed = { terms: FULL, schemas: copy("1m", 110) };
  assert.deepEqual(amendmentChanges({ ...FULL, status: { agreed, schemas: copy("1d") } }), [
    { label: "Schedule of heat", before: "Every 1m", after: "Every 1d" },
    { label: "Field energy of heat", before: "int, Up to 110", after: "int" },
  ]);
});

test("a proposal is compared with the awaited side's own, not with one sent in between", () => {
  const sides = ["consumer", "provider", "provider", "consumer"];
  const all = sides.map((side, i) => ({ revision: i + 1, side }));
  assert.deepEqual(
    all.map((each) => answered(all, each)?.revision),
    [undefined, 1, 1, 3],
  );
});

test("defaults, order and another way to write a time are no change", () => {
  const spelt = { ...BARE, resolution: "RAW", history: "none", rights: { commercial: false } };
  assert.deepEqual(changesBetween(BARE, { ...spelt, quality: { window: "1h" } }), []);
  const same = { ...FULL, fields: ["flow_temp", "energy"], history: "2026-01-01T01:00:00+01:00" };
  assert.deepEqual(changesBetween(FULL, same), []);
});

test("a change too small for its wording is still shown", () => {
  const ending = (until) => ({ ...BARE, period: { until } });
  const [before, after] = ["2028-01-01T00:00:00.1Z", "2028-01-01T00:00:00.2Z"];
  assert.deepEqual(changesBetween(ending(before), ending(after)), [
    { label: "Ends", before, after },
  ]);
  const split = changesBetween({ ...BARE, devices: ["a, b"] }, { ...BARE, devices: ["a", "b"] });
  assert.equal(split.length, 1);
  assert.equal(priceText({ amount: 1e-7, currency: "EUR", per: "day" }), "0.0000001 EUR per day");
});

test("a price may have a decimal comma, but one that could mean thousands is not guessed at", () => {
  const amountOf = (text) => applyEdits(BARE, edits(["price.amount", "number", text])).price.amount;
  assert.deepEqual(["175,50", "2,5", "1,500", "1,2,3"].map(amountOf), [
    175.5,
    2.5,
    "1,500",
    "1,2,3",
  ]);
});

test("an edit touches nothing else", () => {
  assert.deepEqual(applyEdits(FULL, edits()), FULL);
  assert.deepEqual(applyEdits(FULL, edits(["quality.completeness", "number", " 90.5 "])), {
    ...FULL,
    quality: { ...FULL.quality, completeness: 90.5 },
  });
});

test("a price is whole or absent, and no field ticked never means all", () => {
  assert.deepEqual(applyEdits(BARE, edits(["price.currency", "text", "USD"])), BARE);
  const priced = applyEdits(BARE, edits(["price.amount", "number", "0"]));
  assert.deepEqual(priced.price, { amount: 0, currency: "EUR", per: "month" });
  assert.deepEqual(applyEdits(FULL, edits(["fields", "names", ""])).fields, []);
});

test("a time comes back from its input as the same moment", () => {
  const text = textOf("time", "2027-06-01T08:30:00");
  assert.equal(
    applyEdits(BARE, edits(["history", "time", text])).history,
    "2027-06-01T08:30:00.000Z",
  );
});

test("an amendment after a rejected one is compared with the terms in force", () => {
  const outcomes = ["countered", "accepted", "rejected", "countered", "pending"];
  const all = outcomes.map((outcome, i) => ({ revision: i + 1, outcome }));
  assert.deepEqual(
    all.map((each) => predecessor(all, each)?.revision),
    [undefined, 1, 2, 2, 4],
  );
});

test("only the awaited side answers, or admin between two others", () => {
  const at = (revision, awaiting, consumer = "university") => ({
    consumer,
    status: { provider: "estate", revision, awaiting },
  });
  const [estate, admin] = [{ party: "estate" }, { party: "admin", admin: true }];
  assert.equal(roleIn(at(1, "university"), estate).mayAnswer, false);
  assert.equal(roleIn(at(1, "university"), admin).mayAnswer, true);
  assert.equal(roleIn(at(1, "estate", "admin"), admin).mayAnswer, false);
  assert.equal(isOvertaken(at(1, "estate"), at(2, "estate"), estate), true);
  assert.equal(isOvertaken(at(1, "estate"), at(2, "university"), estate), false);
});

const window = (from, until, values) => ({
  from: new Date(from).toISOString(),
  until: new Date(until).toISOString(),
  devices: Object.fromEntries(values.map(([name, completeness]) => [name, { completeness }])),
});

test("a line holds over its window, and breaks where nothing was measured", () => {
  const windows = [
    window(0, 100, [["__proto__", 90]]),
    window(100, 200, [["__proto__", 0]]),
    { ...window(500, 600, [["__proto__", 70]]), open: true },
  ];
  const steps = quality.stepsOf(windows, 550);
  assert.deepEqual(steps.x, [0, 99, 100, 199, 200, 500, 549]);
  const [line] = quality.linesOf(steps, quality.MEASURES[0], ["__proto__"]);
  assert.deepEqual(line.values, [90, 90, 0, 0, null, 70, 70]);
});

test("many devices become their mean and range", () => {
  const values = Array.from({ length: 11 }, (_, i) => [`flat${i}`, i * 10]);
  const steps = quality.stepsOf([window(0, 100, values)], 0);
  const [line, ...rest] = quality.linesOf(steps, quality.MEASURES[0], [...new Map(values).keys()]);
  assert.deepEqual([line.band.low[0], line.values[0], line.band.high[0], rest], [0, 50, 100, []]);
});

test("a level is missed only past it, and never by what was not measured", () => {
  const [completeness, , , age] = quality.measuresUnder(FULL.quality);
  const verdicts = (measure, key, all) =>
    all.map((each) => quality.misses(measure, { [key]: each }));
  assert.deepEqual(verdicts(completeness, "completeness", [97.9, 98, null]), [true, false, false]);
  assert.deepEqual(verdicts(age, "age_ms", [10_001, 10_000, null]), [true, false, false]);
});

test("a violation's figures never look equal", () => {
  const violation = { term: "availability", device: "flat2", promised: 98, measured: 97.999 };
  assert.equal(
    describeViolation(violation),
    "flat2: availability was 97.999%, below the agreed 98%",
  );
});

test("an area comes back from its text", () => {
  const box = { south: -1, west: 170, north: 0, east: -170 };
  for (const area of [{ lat: 0, lon: 16.4, radius: "2km" }, { lat: 1, lon: 2, radius: 30 }, box])
    assert.deepEqual(parseArea(areaText(area)), area);
  assert.throws(() => parseArea("1,,3"), /latitude/);
});
