import assert from "node:assert/strict";
import { test } from "node:test";

import { parseMetrics, ratesBetween } from "../../src/pages/overview/pulse.ts";
import { families } from "../../src/pages/sql/catalogue.ts";
import { highlight } from "../../src/pages/sql/highlight.ts";
import { guessAxes, toBars, toLines } from "../../src/pages/sql/plot.ts";
import { extent, pan, zoom } from "../../src/ui/chart/model.ts";
import { jumble, seeded } from "../support/random.js";

const columnsOf = (types) => Object.entries(types).map(([name, type]) => ({ name, type }));

test("a result is drawn against time, with a line for each device", () => {
  const columns = columnsOf({
    _position: "BIGINT",
    device: "VARCHAR",
    ts: "TIMESTAMP WITH TIME ZONE",
    temp: "DOUBLE",
  });
  const rows = [
    [1, "b", "1970-01-01T00:00:02Z", 5],
    [2, "__proto__", "1970-01-01T00:00:01Z", 2n],
    [3, "b", "1970-01-01T00:00:01Z", null],
    [4, "b", null, 9],
  ];
  const { x, lines, hasRepeats } = toLines({ columns, rows }, guessAxes(columns));
  assert.deepEqual([x, hasRepeats], [[1000, 2000], false]);
  assert.deepEqual(lines, [
    { label: "__proto__", values: [2, undefined] },
    { label: "b", values: [null, 5] },
  ]);
  assert.ok(toLines({ columns, rows }, { ...guessAxes(columns), split: -1 }).hasRepeats);
  assert.equal(guessAxes(columnsOf({ n: "BIGINT" })).value, -1);
});

test("a date is drawn on its own day, west of Greenwich too", (t) => {
  const { TZ } = process.env;
  t.after(() => (TZ === undefined ? delete process.env.TZ : (process.env.TZ = TZ)));
  process.env.TZ = "America/Chicago";
  const columns = columnsOf({ day: "DATE", total: "BIGINT" });
  const { x } = toLines({ columns, rows: [["2026-03-02", 1]] }, guessAxes(columns));
  assert.deepEqual(x, [Date.parse("2026-03-02T06:00:00Z")]);
});

test("bars below zero go left", () => {
  const bars = toBars(
    [
      ["a", -1],
      ["b", 3],
    ],
    { across: 0, value: 1 },
  );
  assert.deepEqual(
    bars.map(({ start, length }) => [start, length]),
    [
      [0, 0.25],
      [0.25, 0.75],
    ],
  );
});

test("zooming has an end, and an axis takes in its levels", () => {
  assert.deepEqual(zoom({ from: 0, until: 8000 }, 1 / 4), { from: 3000, until: 5000 });
  assert.deepEqual(zoom({ from: 0, until: 1000 }, 1 / 4), { from: 0, until: 1000 });
  assert.deepEqual(pan({ from: 0, until: 8 }, -1 / 4), { from: -2, until: 6 });
  assert.deepEqual(extent({ ceiling: 100, levels: [{ value: 90 }] }, 99, 100), [89, 100]);
  assert.deepEqual(extent({ floor: 0 }, 0, 0), [0, 1]);
});

test("colouring loses no character, and rollups go with their stream", () => {
  const random = seeded(4);
  for (let i = 0; i < 500; i++) {
    const sql = jumble(random, ["select", "--", "/*", "*/", "\r\n", ..."'\" 1.é😀\n"], 12);
    assert.equal(
      highlight(sql)
        .map(({ text }) => text)
        .join(""),
      sql,
    );
  }
  assert.deepEqual(
    highlight("From'a from'").map(({ kind }) => kind),
    ["keyword", "text"],
  );
  assert.deepEqual(families(["b_day", "b_hour", "a"]), [
    { name: "a", tables: ["a"] },
    { name: "b", tables: ["b_hour", "b_day"] },
  ]);
});

test("rates count new streams, and not rows that were removed", () => {
  const stream = (name, readings, rejects) => ({ name, status: { readings, rejects } });
  const rates = ratesBetween(
    { at: 0, streams: [stream("a", 10, 0), stream("trimmed", 900, 0)] },
    { at: 2000, streams: [stream("a", 30, 1), stream("trimmed", 5, 0), stream("new", 4, 0)] },
  );
  assert.deepEqual([rates.readings, rates.rejects, rates.byStream.get("trimmed")], [12, 0.5, 0]);
  assert.deepEqual([...parseMetrics("# HELP weir_a 1\nweir_a 2\n")], [["a", 2]]);
});
