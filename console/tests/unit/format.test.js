import assert from "node:assert/strict";
import { test } from "node:test";

import {
  DAY,
  HOUR,
  MINUTE,
  ago,
  bytes,
  duration,
  number,
  parseDuration,
  quantity,
  shorten,
} from "../../src/lib/format.ts";
import { fromText, toText } from "../../src/lib/schema.ts";

const plain = (texts) => texts.map((text) => text.replaceAll("\u00a0", " "));

test("figures are short, and small ones do not become zero", () => {
  assert.deepEqual([1234567.891, 0.000123456, -0.5, 0, null].map(number), [
    "1,234,567.89",
    "0.000123",
    "-0.5",
    "0",
    "–",
  ]);
  assert.deepEqual(plain([0, 1536, 80 * 2 ** 30].map(bytes)), ["0 B", "1.5 KB", "80 GB"]);
  assert.deepEqual(plain([0, 250, 90_000, -2 * HOUR].map(duration)), [
    "0 ms",
    "250 ms",
    "1.5 min",
    "-2 h",
  ]);
  assert.deepEqual(plain([quantity(4, "degC"), quantity(4, "%"), quantity(null, "%")]), [
    "4 °C",
    "4%",
    "–",
  ]);
});

test("times are told from now, either way", () => {
  const moments = [DAY - 1000, DAY - 119_000, 3 * DAY].map((at) => ago(at, DAY));
  assert.deepEqual(plain(moments), ["just now", "1 min ago", "in 2 d"]);
  assert.deepEqual(["250ms", "1h30m", "", "5 apples"].map(parseDuration), [
    250,
    90 * MINUTE,
    undefined,
    undefined,
  ]);
});

test("a key's value survives its form", () => {
  const cases = [
    [["array"], ["a/#", "b"]],
    [["array"], [{ stream: "heat" }]],
    [["string", "array"], "one"],
    [["string"], "12"],
    [["number"], 1.5],
    [["boolean"], false],
    [["object"], { connections: 5 }],
  ];
  for (const [types, value] of cases) assert.deepEqual(fromText({ types }, toText(value)), value);
  assert.equal(fromText({ types: ["number"] }, " "), undefined);
  assert.throws(
    () => fromText({ name: "limits", types: ["object"] }, "{a"),
    /"limits" is not valid JSON/,
  );
});

test("a long name keeps its end, and whole characters", () => {
  assert.equal(shorten("container-probe-017", 9), "conta…017");
  assert.equal(shorten("🚚".repeat(9), 4), "🚚🚚…🚚");
});
