import assert from "node:assert/strict";
import { test } from "node:test";

import { fewOf } from "../../src/pages/network/choice.ts";
import { layOut } from "../../src/pages/network/layout.ts";
import { HUBS_MAX, treeOf } from "../../src/pages/network/tree.ts";
import { seeded } from "../support/random.js";

const PHONE = 330;
const DESK = 700;
const upTo = (count) => Array.from({ length: count }, (_, i) => i);

function network(count, pairs) {
  return {
    hubs: upTo(count).map((i) => ({ id: `h${i}`, name: `hub${i}`, kind: "weir", answered: true })),
    links: pairs.map(([a, b], i) => ({
      name: `l${i}`,
      from: `h${a}`,
      to: `h${b}`,
      connected: true,
    })),
  };
}

const chain = (count) =>
  network(
    count,
    upTo(count - 1).map((i) => [i, i + 1]),
  );
const star = (count) =>
  network(
    count,
    upTo(count - 1).map((i) => [i + 1, 0]),
  );
const ring = (count) =>
  network(
    count,
    upTo(count).map((i) => [i, (i + 1) % count]),
  );
const draw = (topology, room) => layOut(treeOf(topology.hubs[0], topology), 8, 3, room);

function tangle(seed) {
  const below = seeded(seed);
  const count = 2 + below(49);
  const tree = upTo(count - 1).map((i) => [i + 1, below(i + 1)]);
  const more = upTo(below(10)).map(() => [below(count), below(count)]);
  return network(count, [...tree, ...more.filter(([a, b]) => a !== b)]);
}

function assertReadable(topology, room) {
  const { width, height, places, publishers, subscribers } = draw(topology, room);
  const drawn = places.filter((place) => !place.isRepeat).map((place) => place.hub ?? place.edge);
  assert.equal(drawn.length, topology.hubs.length + topology.links.length);
  assert.deepEqual(new Set(drawn), new Set([...topology.hubs, ...topology.links]));
  const boxes = [...places, ...publishers, ...subscribers].map((place) => place.box);
  boxes.forEach((a, i) => {
    assert.ok(a.x - a.width / 2 >= 0 && a.x + a.width / 2 <= width, "within the width");
    assert.ok(a.y >= 0 && a.y + a.height <= height, "within the height");
    for (const b of boxes.slice(0, i)) {
      const isBeside = Math.abs(a.x - b.x) >= (a.width + b.width) / 2;
      assert.ok(isBeside || a.y >= b.y + b.height || b.y >= a.y + a.height, "no overlap");
    }
  });
  return width;
}

test("one hub, chains, stars and rings fit a phone and a desk with nothing overlapping", () => {
  const shapes = [2, 3, 4, 50].flatMap((count) => [chain(count), star(count), ring(count)]);
  for (const topology of [chain(1), ...shapes])
    for (const room of [PHONE, DESK]) assert.equal(assertReadable(topology, room), room);
});

test("any network is drawn whole, and the same whatever the order of the reply", () => {
  for (const seed of upTo(60)) {
    const topology = tangle(seed + 1);
    const [own, ...others] = topology.hubs;
    const reversed = { hubs: [own, ...others.reverse()], links: [...topology.links].reverse() };
    for (const room of [PHONE, DESK]) {
      assertReadable(topology, room);
      assert.deepEqual(draw(reversed, room), draw(topology, room));
    }
  }
});

test("a link that goes down moves nothing", () => {
  const boxes = (topology) => draw(topology, DESK).places.map((place) => place.box);
  const broken = ring(7);
  broken.links[0].connected = false;
  assert.deepEqual(boxes(broken), boxes(ring(7)));
});

test("every link of a ring joins its own two hubs", () => {
  for (const count of [2, 3, 4, 9]) {
    const { places } = draw(ring(count), DESK);
    const hubAt = ([x, y]) =>
      places.find(
        ({ hub, box }) =>
          hub && Math.abs(x - box.x) <= box.width / 2 && y >= box.y && y <= box.y + box.height,
      )?.hub.id;
    const numbers = (path) => path.match(/-?[\d.]+/g).map(Number);
    for (const { edge, box, feeder, path } of places.filter((place) => place.edge)) {
      const end = path.includes("C") ? numbers(path).slice(-2) : [box.x, numbers(path).at(-1)];
      assert.deepEqual([hubAt(numbers(feeder)), hubAt(end)].sort(), [edge.from, edge.to].sort());
    }
  }
});

test("a ring is closed by a curve, unless that would pass behind another hub", () => {
  const repeats = (topology) =>
    draw(topology, DESK).places.flatMap((place) => (place.isRepeat ? [place.hub.id] : []));
  for (const count of [2, 3, 4, 9, 50]) assert.deepEqual(repeats(ring(count)), []);
  const overTheMiddle = network(6, [
    [0, 1],
    [0, 2],
    [1, 3],
    [1, 4],
    [1, 5],
    [2, 3],
  ]);
  assert.deepEqual(repeats(overTheMiddle), ["h3"]);
});

test("of too many hubs, the nearest are drawn", () => {
  const hubs = draw(chain(1000), DESK).places.flatMap((place) => place.hub?.id ?? []);
  assert.deepEqual(
    hubs,
    upTo(HUBS_MAX).map((i) => `h${i}`),
  );
});

test("of too many clients, the chosen one is among those drawn", () => {
  assert.deepEqual(
    fewOf(upTo(4), 4, () => false),
    [0, 1, 2, 3],
  );
  assert.deepEqual(
    fewOf(upTo(9), 4, (each) => each === 1),
    [0, 1, 2],
  );
  assert.deepEqual(
    fewOf(upTo(9), 4, (each) => each === 7),
    [0, 1, 7],
  );
});
