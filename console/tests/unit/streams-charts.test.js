import assert from "node:assert/strict";
import { test } from "node:test";

import { DAY, HOUR, MINUTE, SECOND } from "../../src/lib/format.ts";
import { storedUnit, unitOf } from "../../src/lib/streams.ts";
import {
  firstDevices,
  readSelection,
  writeSelection,
} from "../../src/pages/streams/charts/selection.ts";
import { linesOf } from "../../src/pages/streams/charts/series.ts";
import {
  chooseTier,
  finestForCounters,
  keepOf,
  openingView,
  pointsFor,
  refreshEvery,
  viewOf,
} from "../../src/pages/streams/charts/tiers.ts";
import { isLate } from "../../src/pages/streams/devices/device.ts";
import { fit, placeLabels } from "../../src/pages/streams/devices/projection.ts";
import { lastStretch } from "../../src/pages/streams/devices/trails.ts";
import { seeded } from "../support/random.js";

const now = Date.UTC(2026, 0, 31);

function tier(length, pace, keep, ago = 0) {
  const span = { from: now - ago - length, until: now - ago };
  return chooseTier({ span, points: 1500, pace, keep: keepOf({ keep }), now, finest: "raw" });
}

test("the tier follows the span and the pace", () => {
  const lengths = [HOUR, DAY, 30 * DAY, 365 * DAY];
  const tiers = (pace) => lengths.map((length) => tier(length, pace));
  assert.deepEqual(tiers(10 * SECOND), ["raw", "minute", "hour", "day"]);
  assert.deepEqual(tiers(100), ["minute", "minute", "hour", "day"]);
  assert.deepEqual(tiers(HOUR), ["raw", "raw", "raw", "day"]);
});

test("many lines in a narrow chart are read from a coarser tier", () => {
  const day = { span: { from: now - DAY, until: now }, pace: SECOND, keep: keepOf({}), now };
  const tierAt = (width, lines) =>
    chooseTier({ ...day, points: pointsFor(width, lines), finest: "raw" });
  assert.deepEqual([tierAt(500, 1), tierAt(1000, 4), tierAt(500, 8)], ["minute", "minute", "hour"]);
});

test("a longer live view is read less often", () => {
  assert.deepEqual([15 * MINUTE, HOUR, DAY].map(refreshEvery), [3 * SECOND, 12 * SECOND, MINUTE]);
});

test("a tier that is no longer kept is passed over", () => {
  assert.equal(tier(HOUR, MINUTE, "1h"), "raw");
  assert.equal(tier(HOUR, MINUTE, "7d", 8 * DAY), "minute");
  assert.equal(tier(HOUR, MINUTE, { raw: "1d", minute: "2d", hour: "forever" }, 8 * DAY), "hour");
  assert.equal(
    tier(HOUR, MINUTE, { raw: "1d", minute: "5d", hour: "2d", day: "2d" }, 8 * DAY),
    "minute",
  );
});

test("a counter's buckets are no finer than its readings, while several fit", () => {
  assert.equal(finestForCounters(MINUTE, DAY), "minute");
  assert.equal(finestForCounters(HOUR, 7 * DAY), "hour");
  assert.equal(finestForCounters(DAY, 30 * DAY), "day");
  assert.equal(finestForCounters(HOUR, HOUR), "minute");
});

test("a chart opens live on fresh readings, and otherwise on what there is", () => {
  assert.equal(openingView({ from: now, until: now }, HOUR, now), 15 * MINUTE);
  assert.equal(openingView({ from: 0, until: now - HOUR }, HOUR, now), 7 * DAY);
  for (const until of [now - 3 * DAY, now + DAY]) {
    const view = openingView({ from: until - DAY, until }, MINUTE, now);
    assert.ok(view.from < until - DAY && view.until > until && view.until - view.from < 2 * DAY);
  }
});

test("a stretch is live only if it takes in the present", () => {
  const past = { from: now - HOUR, until: now - 1 };
  assert.deepEqual(viewOf(past, now), past);
  assert.equal(viewOf({ from: now - HOUR, until: now + HOUR }, now), 2 * HOUR);
});

test("a silence breaks a line, and another field's reading does not", () => {
  const rows = [0, 10, 20, 25, 30, 40, 500, 510].map((at) => [
    at,
    "a",
    at === 25 ? null : at,
    null,
    null,
  ]);
  const drawing = { devices: ["a", "b"], index: 0, tier: "raw", every: 0, hasBand: false };
  const { lines } = linesOf([[15, "b", 7, null, null], ...rows.reverse()], drawing);
  assert.deepEqual(lines[0].values, [0, 10, undefined, 20, 30, 40, null, 500, 510]);
  assert.deepEqual(
    lines[1].values.filter((value) => value !== undefined),
    [7],
  );
});

test("a missing hour breaks the line and its band", () => {
  const rows = [5, 4, 2, 1, 0].map((hour) => [hour * HOUR, "a", 2, 1, 3]);
  const drawing = { devices: ["a"], index: 0, tier: "hour", every: SECOND, hasBand: true };
  const [{ band }] = linesOf(rows, drawing).lines;
  assert.deepEqual(band, { low: [1, 1, 1, null, 1, 1], high: [3, 3, 3, null, 3, 3] });
});

test("a selection survives the address, and nonsense there is ignored", () => {
  const selection = { devices: ['a,"b"', "&="], fields: ["t"], view: { from: 1, until: 9 } };
  assert.deepEqual(readSelection(new URLSearchParams(writeSelection(selection))), selection);
  const nonsense = readSelection(new URLSearchParams("devices=7&fields=[1]&last=1e99&from=x"));
  assert.deepEqual(Object.values(nonsense), [undefined, undefined, undefined]);
});

test("devices that fell silent give way to those that report", () => {
  const device = (name, at) => ({ device: name, last_reading: { ts: new Date(at).toISOString() } });
  const devices = [device("a", 0), ...[..."bcdefghi"].map((name) => device(name, now))];
  assert.deepEqual(firstDevices(devices), [..."bcdefghi"]);
});

test("a device is late after a missed turn, if it has turns", () => {
  const seen = (ago) => ({ last_seen: new Date(now - ago).toISOString() });
  assert.equal(isLate(seen(90 * SECOND), "1m", now), false);
  assert.equal(isLate(seen(3 * MINUTE), "1m", now), true);
  assert.equal(isLate(seen(DAY), undefined, now), false);
});

test("a column's unit is the one that is stored", () => {
  const fields = {
    flowTemp: { unit: "degF", convert: "degC" },
    share: { unit: "%", convert: "si" },
  };
  const stream = { fields, status: { fields: { share: { unit: "1" } } } };
  assert.deepEqual(
    [storedUnit(stream, "flowtemp"), storedUnit(stream, "share")],
    ["degC", undefined],
  );
  assert.equal(unitOf({ unit: "degC", convert: "SI" }), "SI units");
});

test("any places fit the plot, with a bounded graticule", () => {
  const below = seeded(10);
  const random = () => below(1e6) / 1e6;
  const size = { width: 900, height: 400 };
  for (let round = 0; round < 300; round++) {
    const [lat, lon, reach] = [random() * 180 - 90, random() * 360 - 180, 10 ** (random() * 8 - 5)];
    const places = Array.from({ length: 1 + (round % 5) }, () => ({
      lat: Math.min(90, lat + random() * reach),
      lon: ((lon + 180 + random() * reach) % 360) - 180,
    }));
    const { project, meridians, parallels } = fit(places, size);
    for (const { x, y } of places.map(project))
      assert.ok(x > 0 && x < size.width && y > 0 && y < size.height, JSON.stringify(places));
    assert.ok(meridians.length < 15 && parallels.length < 15);
  }
});

test("neighbours across 180° stay neighbours, at the scale that is shown", () => {
  const places = [179.99, -179.99].map((lon) => ({ lat: 60, lon }));
  const { project, scale } = fit(places, { width: 900, height: 400 });
  const [west, east] = places.map(project);
  assert.equal(Math.round(((east.x - west.x) / scale.pixels) * scale.metres), 1112);
});

test("labels avoid each other and the edge", () => {
  const points = [100, 100, 100, 395].map((x) => ({ x, y: 50, label: "truck" }));
  assert.deepEqual(placeLabels(points, 400), ["start", "end", undefined, "end"]);
});

test("a trail starts after the last long silence", () => {
  const fixes = [0, 1, 2, 3, 60, 61, 64].map((minute) => ({ at: minute * MINUTE }));
  assert.deepEqual(lastStretch(fixes), fixes.slice(4));
  assert.deepEqual(lastStretch(fixes.slice(0, 4)), fixes.slice(0, 4));
});
