import assert from "node:assert/strict";
import { test } from "node:test";

import { bandOf } from "../../src/pages/network/history.ts";
import { notesOf, openingView } from "../../src/pages/network/view.ts";
import { shortfalls } from "../../src/pages/network/wording.ts";

const SPAN = { from: 100, until: 200 };

function report(at, low, high, complete = true) {
  return {
    first: at,
    last: at,
    lowest: low,
    highest: high,
    isAllComplete: complete,
    low,
    high,
    complete,
  };
}

test("the last report before the span starts the band, and the last of all runs to now", () => {
  const buckets = [report(10, 0, 1), report(50, 1, 3), report(150, 4, 6)];
  assert.deepEqual(bandOf(buckets, {}, SPAN, 180), {
    x: [100, 150, 180],
    low: [1, 4, 4],
    high: [3, 6, 6],
    incomplete: [],
  });
  assert.equal(bandOf(buckets, {}, SPAN, 900).x.at(-1), 200);
});

test("there is no band before the first report, or in the future", () => {
  assert.deepEqual(bandOf([report(150, 1, 1)], {}, SPAN, 900).x, [150, 200]);
  assert.deepEqual(bandOf([report(250, 1, 1)], {}, SPAN, 900).x, []);
  assert.deepEqual(bandOf([report(10, 1, 1)], {}, SPAN, 50).x, []);
});

test("a bucket of many reports shows their bounds, and then its last one holds", () => {
  const busy = { ...report(130, 2, 4), first: 120, lowest: 0, highest: 9, isAllComplete: false };
  assert.deepEqual(bandOf([busy], {}, SPAN, 900), {
    x: [120, 130, 200],
    low: [0, 2, 2],
    high: [9, 4, 4],
    incomplete: [{ from: 120, until: 130 }],
  });
});

test("incomplete reports that follow each other are one stretch", () => {
  const states = [
    [90, false],
    [110, false],
    [120, true],
    [170, false],
  ];
  const buckets = states.map(([at, complete]) => report(at, 1, 1, complete));
  assert.deepEqual(bandOf(buckets, {}, SPAN, 900).incomplete, [
    { from: 100, until: 120 },
    { from: 170, until: 200 },
  ]);
});

test("the status stands in for a report that the history no longer keeps", () => {
  const status = { ts: new Date(20).toISOString(), low: 7, high: 8, complete: true };
  assert.deepEqual(bandOf([], status, SPAN, 900).low, [7, 7]);
  assert.deepEqual(bandOf([report(30, 1, 2)], status, SPAN, 900).low, [1, 1]);
});

test("a young history opens on the least time that holds it, and any other on an hour", () => {
  const minutes = [-1, 0.5, 2, 15, 16, 9999].map((age) => openingView(age * 60_000) / 60_000);
  assert.deepEqual(minutes, [1, 1, 5, 15, 60, 60]);
});

test("a watch shows its own notes, and those about no watch", () => {
  const notes = [{ watch: "a" }, { watch: "b" }, { link: "up" }];
  assert.deepEqual(notesOf("a", notes), [notes[0], notes[2]]);
});

test("each way in which a reply falls short is said", () => {
  const whole = { complete: true, unreachable: 0, cut: false };
  const said = (change) => shortfalls([whole, { ...whole, complete: false, ...change }]).join(" ");
  assert.deepEqual(shortfalls([whole]), []);
  assert.match(said({ unreachable: 2 }), /^2 hubs could not be reached/);
  assert.match(said({ cut: true }), /narrower topic filter/);
  assert.match(said({}), /^Part of the network could not be counted/);
});
