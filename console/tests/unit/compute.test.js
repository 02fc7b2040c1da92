import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { hasGroups } from "../../src/lib/alerts.ts";
import { unitCommand } from "../../src/pages/compute/computations.ts";
import { documentOf, forgetsAlerts } from "../../src/pages/compute/draft.ts";
import { episodesAbout, episodesOf } from "../../src/pages/compute/episodes.ts";
import { nameInCondition } from "../../src/pages/compute/examples.ts";
import { limitsIn, plotOutputs, watchedField } from "../../src/pages/compute/plots.ts";

const sent = (stored, edits) => JSON.parse(JSON.stringify(documentOf({ stored, edits })));
const at = (second) => new Date(second * 1000).toISOString();
const entry = (second, device, state, group) => ({ ts: at(second), device, state, group });
const ends = (episodes) => episodes.map(({ device, state, cleared }) => [device, state, cleared]);

test("an edit leaves every other key of a rule as it was", () => {
  const kept = { kind: "rule", input: ["a"], notify: "http://x", group: ["all"], later: { k: 1 } };
  const stored = { ...kept, when: "a > 1", for: "5m", status: { state: "live" } };
  assert.deepEqual(sent(stored, { when: "true", for: " " }), { ...kept, when: "true" });
});

test("several inputs become a list, and a rule for each reading loses its clear", () => {
  const made = sent({ kind: "rule", clear: "a < 1" }, { input: "a\nb", each: "true" });
  assert.deepEqual(made, { kind: "rule", input: ["a", "b"], each: true });
});

test("a process keeps only the keys of what it runs", () => {
  const stored = { kind: "process", builtin: "moving_average", with: { field: "t", window: "5m" } };
  assert.deepEqual(sent(stored, { lua: "unused" }), stored);
  assert.deepEqual(sent(stored, { "moving_average.window": "10" }).with, {
    field: "t",
    window: 10,
  });
  assert.deepEqual(sent(stored, { builtin: "distance", "distance.lat": "1" }).with, { lat: "1" });
  assert.deepEqual(sent(stored, { engine: "lua", lua: "x" }), { kind: "process", lua: "x" });
});

test("only another input, grouping or each makes a rule forget its alerts", () => {
  const forgets = (edits) => forgetsAlerts({ stored: { input: ["a"] }, edits });
  assert.equal(forgets({ when: "b", input: "a", group: "device", each: "" }), false);
  for (const edits of [{ input: "b" }, { group: "all" }, { each: "true" }])
    assert.equal(forgets(edits), true);
});

test("grouping by the device is no grouping", () => {
  const groups = [undefined, "device", ["device"], "all", ["device", "site"]];
  assert.deepEqual(
    groups.map((group) => hasGroups({ group })),
    [false, false, false, true, true],
  );
});

test("an alert is cleared by its own device, or by any of its group", () => {
  const entries = [entry(1, "a", "raised", "north"), entry(2, "b", "cleared", "north")];
  assert.deepEqual(ends(episodesOf(entries, { grouped: false })), [["a", "open", undefined]]);
  assert.deepEqual(ends(episodesOf(entries, { grouped: true })), [["a", "cleared", 2000]]);
});

test("an alert that is raised again was forgotten, unless the rule clears none", () => {
  const entries = [entry(1, "a", "raised"), entry(2, "a", "raised")];
  const states = (each) => episodesOf(entries, { each }).map(({ state }) => state);
  assert.deepEqual(states(false), ["forgotten", "open"]);
  assert.deepEqual(states(true), ["moment", "moment"]);
});

test("a device's chart has the alerts of its groups", () => {
  const episodes = [
    { device: "a", group: "north" },
    { device: "b", group: "north" },
    { device: "c", group: "south" },
  ];
  assert.deepEqual(episodesAbout(episodes, "a"), episodes.slice(0, 2));
});

test("outputs are drawn in the order of time, for no more devices than colours", () => {
  const outputs = [..."jihgfedcba"].map((device, i) => ({ ts: at(10 - i), device, n: i }));
  const { x, lines, devices } = plotOutputs(outputs, "n");
  assert.deepEqual([x[0], x.length, lines.length, devices], [1000, 8, 8, 10]);
  assert.deepEqual([lines[0].label, lines[0].values[0]], ["a", 9]);
});

test("a condition tells which field to draw, and only its plain limits", () => {
  assert.equal(watchedField("mode = 'speed' and avg(Temp, 5m) > 8", ["speed", "temp"]), "temp");
  const limits = (when) => limitsIn(when, "temp").map(({ value }) => value);
  assert.deepEqual(limits("avg(temp, 5m) > 8 or temp <= -2.5 and speed > 1"), [8, -2.5]);
  for (const when of ["change(temp, 5m) > 3", "temp > 8 * 2", "avg(temp * 2, 5m) > 8"])
    assert.deepEqual(limits(when), [], when);
});

test("a field's name is quoted where a condition needs that", () => {
  assert.deepEqual(["temp", "2nd", "in"].map(nameInCondition), ["temp", '"2nd"', '"in"']);
});

test("a function's name stays one word of the command", () => {
  const name = `it's $(echo a) "b"; c`;
  const script = `weir() { printf %s "$5"; }; ${unitCommand("http://hub:8340", name)}`;
  assert.equal(execFileSync("sh", ["-c", script], { encoding: "utf8" }), name);
});
