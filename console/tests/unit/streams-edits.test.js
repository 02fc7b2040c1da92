import assert from "node:assert/strict";
import { test } from "node:test";

import {
  applyEdits,
  checkNewName,
  fieldText,
  shortenedKeep,
} from "../../src/pages/streams/fields/edits.ts";
import { inPageTerms, suggestName } from "../../src/pages/streams/import/table.ts";
import { causesOf } from "../../src/pages/streams/rejects/reasons.ts";

const stream = {
  name: "heat",
  time: ["a", "b"],
  keep: "30d",
  origin: "study",
  fields: {
    window: "bool",
    flow: { from: ["x", "y"], min: 0 },
    seen: { type: "float", inferred: true },
  },
};

function edited(fields, settings = {}, before = stream) {
  const edits = { fields: new Map(Object.entries(fields)), settings };
  return JSON.parse(JSON.stringify(applyEdits({ ...before, status: {} }, edits)));
}

test("what was not edited stays in the form that it had", () => {
  assert.deepEqual(edited({}, { every: " 5s " }), { ...stream, every: "5s" });
  assert.deepEqual(edited({ flow: { min: "", max: "9.5" } }).fields, {
    ...stream.fields,
    flow: { type: "float", from: ["x", "y"], max: 9.5 },
  });
});

test("short forms grow without losing what they said", () => {
  const { time, keep, fields } = edited(
    { window: { optional: "true" } },
    { zone: "UTC", hour: "9d", day: "99d" },
  );
  assert.deepEqual(time, { from: ["a", "b"], zone: "UTC" });
  assert.deepEqual(keep, { raw: "30d", hour: "9d", day: "99d" });
  assert.deepEqual(fields.window, { type: "bool", optional: true });
  assert.equal("keep" in edited({}, { raw: "" }), false);
});

test("an edit declares an inferred field, and a first field leaves inference on", () => {
  assert.deepEqual(edited({ seen: { values: "1, 2.5" }, flow: null, window: null }).fields, {
    seen: { type: "float", values: [1, 2.5] },
  });
  assert.equal(edited({ a: {} }, {}, {}).infer, true);
  assert.equal(edited({ a: {} }, { infer: "" }, {}).infer, false);
  assert.throws(() => checkNewName("Flow Temp", ["flow_temp"]), /already/);
});

test("allowed values survive being text", () => {
  const values = ["eco", "a, b", 'say "x"', " padded", "", "007"];
  const text = fieldText({ values }, "values");
  assert.deepEqual(edited({ mode: { type: "text", values: text } }).fields.mode.values, values);
});

test("only a shorter keep needs asking", () => {
  const shortened = (settings, keep = "30d") =>
    Object.fromEntries(shortenedKeep({ keep }, { settings }));
  assert.deepEqual(shortened({ raw: "7d", day: "400d", hour: "forever" }), {
    raw: "7d",
    day: "400d",
    rejects: "7d",
  });
  assert.deepEqual(shortened({ raw: "90d" }), {});
  assert.deepEqual(shortened({ rejects: "90d" }), {});
  assert.deepEqual(shortened({ rejects: "" }, { raw: "7d", rejects: "90d" }), { rejects: "7d" });
});

test("reasons that differ only in their values are one cause", () => {
  const reasons = [
    'field "pm10": 7 is above the maximum 5',
    'field "pm25": 9.5 is above the maximum 5',
    'field "pm25": 1e+21 is above the maximum 5',
    'field "pm25": "x" is not a number',
  ];
  const causes = causesOf(reasons.map((reason) => ({ reason })));
  assert.deepEqual(
    causes.map(({ rejects }) => rejects.map(({ reason }) => reasons.indexOf(reason))),
    [[1, 2], [0], [3]],
  );
});

test("a file's name suggests a name that the hub takes", () => {
  const files = ["Målinger 2025.csv.gz", "2025.csv", "温度.csv", "per-day.tsv", "audit"];
  assert.deepEqual(files.map(suggestName), [
    "malinger_2025",
    "data_2025",
    "data",
    "per_day_data",
    "audit_data",
  ]);
});

test("flags are named as the page names them", () => {
  const said = "the body: give --zone or --missing=-9, not --x (here, --a-flag X is ?a-flag=X)";
  assert.equal(inPageTerms(said), "give “Time zone” or “Missing values” as -9, not --x");
});
