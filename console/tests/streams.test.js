import assert from "node:assert/strict";
import { test } from "node:test";

import { HOSTILE, cells, drawn, goTo, look, shows, signIn } from "./support/browser.js";
import { startEstate } from "./support/estate.js";
import { startHub, waitUntil } from "./support/hub.js";

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;

const link = (page, name) => page.getByRole("link", { name, exact: true });
const button = (page, name) => page.getByRole("button", { name, exact: true });
const figure = (page, name) => page.getByRole("figure", { name, exact: true });
const card = (page, name) => page.getByRole("region", { name, exact: true });

/** Points at the right end of a chart, until its readout has the text. */
async function readsOut(chart, text) {
  const area = chart.locator(".u-over");
  await waitUntil(async () => {
    const box = await area.boundingBox();
    if (box) await area.hover({ position: { x: box.width - 3, y: 20 } });
    const said = (await chart.locator(".readout").allInnerTexts()).join();
    return said.replaceAll("\u00a0", " ").includes(text);
  }, `a readout of ${text}`);
}

test("the first reading becomes a chart, and later ones appear by themselves", async (t) => {
  const { admin } = await startHub(t);
  const page = await signIn(t, admin);
  await page.getByRole("navigation").getByRole("link", { name: "Streams" }).click();
  await page.getByText("No streams yet").waitFor();
  await look(page, "streams-empty");

  admin.publish("sensors/kitchen", { temp: 21.5, open: true });
  await link(page, "sensors").click();
  await drawn(figure(page, "temp"));
  await drawn(figure(page, "open"));
  await readsOut(figure(page, "temp"), "21.5");
  await look(page, "streams-first");

  admin.publish("sensors/kitchen", { temp: 23.25, open: false });
  await readsOut(figure(page, "temp"), "23.25");
  await readsOut(figure(page, "open"), "false");

  await button(page, "Delete").click();
  await shows(page.getByRole("dialog"), "deletes its 2 readings");
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await page.getByText("No streams yet").waitFor();
  assert.deepEqual((await admin.get("streams")).items, []);
});

test("a device named in markup is shown as text everywhere", async (t) => {
  const hub = await startHub(t);
  const carrier = await hub.addParty("carrier");
  await carrier.put("streams/trucks", {
    topic: "carrier/{device}",
    every: "1m",
    offer: { description: "Cold chain" },
    fields: { temp: { unit: "degC", max: 30 }, lat: "float", lon: "float", note: "text" },
  });
  const now = Date.now();
  for (const [n, device] of [HOSTILE, "__proto__", "o'clock"].entries()) {
    const route = Array.from({ length: 30 }, (_, i) => ({
      ts: now - (29 - i) * MINUTE,
      temp: 4 + n + (i % 5) / 10,
      lat: 48.2 + n / 50 + Math.sin(i / 6) / 100,
      lon: 16.3 + (i * (n + 1)) / 400,
      note: HOSTILE,
    }));
    carrier.publish(`carrier/${device}`, ...route);
  }
  carrier.publish(`carrier/${HOSTILE}`, { temp: 31 }, { temp: 45.5 }, { temp: HOSTILE });
  await carrier.put("streams/trucks/devices?device=spare", { plate: HOSTILE });

  const page = await signIn(t, carrier, "streams");
  await shows(page.getByRole("row"), /trucks\s+On offer.*carrier\s+90\s+3/s);
  await look(page, "streams-list");
  await link(page, "trucks").click();
  await drawn(figure(page, "temp"), 2);
  await shows(figure(page, "temp").getByRole("listitem"), HOSTILE);
  await readsOut(figure(page, "temp"), `${HOSTILE}\n4.4 °C`);
  await look(page, "streams-hostile");

  await button(page, "3 of 4 devices").click();
  await page.getByRole("checkbox", { name: "__proto__" }).uncheck();
  await look(page, "streams-choose");
  await button(page, "Show").click();
  await shows(figure(page, "temp").getByRole("list"), `${HOSTILE}\no'clock`);

  await link(page, "Devices").click();
  await shows(page.getByRole("table"), HOSTILE);
  const [first, , , spare] = await cells(page, "Devices");
  assert.deepEqual([first[0], first[2], first[5]], [HOSTILE, "4.4 °C", HOSTILE]);
  assert.deepEqual([spare[1], spare.at(-1)], ["never", `plate: ${HOSTILE}`]);
  const positions = page.getByRole("img", { name: "The last position of each device" });
  await positions.locator("text", { hasText: HOSTILE }).waitFor();
  const trail = positions.locator("polyline").first();
  await waitUntil(() => trail.evaluate((line) => line.points.length >= 30), "a trail");
  await look(page, "streams-devices");

  await link(page, "Rejects (3)").click();
  await shows(page.getByRole("table", { name: "Reasons" }), /above the maximum 30\.\s+2/);
  await look(page, "streams-rejects");
  await button(page, "Show these").last().click();
  await button(page, "Show all").waitFor();
  const [[, reason, message], ...others] = await cells(page, "Latest rejects");
  assert.ok(reason.includes(HOSTILE), reason);
  assert.deepEqual([message, others], [`carrier/${HOSTILE}{"temp":"${HOSTILE}"}`, []]);
});

test("old data opens on itself, and zooming goes from days to single readings", async (t) => {
  const { admin } = await startHub(t);
  await admin.put("streams/heat", {
    every: "10s",
    fields: {
      flow: { unit: "degF", convert: "degC" },
      pressure: { unit: "bar", convert: "si" },
      energy: { unit: "kWh", kind: "counter" },
      pump: "bool",
    },
  });
  const middle = Date.UTC(2021, 5, 1);
  const hours = Array.from({ length: 2401 }, (_, i) => middle + (i - 1200) * 60 * MINUTE);
  const dense = Array.from({ length: 720 }, (_, i) => middle + (i - 360) * 10_000);
  const readings = [...new Set([...hours, ...dense])]
    .filter((at) => at < middle + 20 * DAY || at > middle + 26 * DAY)
    .map((at) => ({
      ts: at,
      flow: 140 + 20 * Math.sin(at / DAY / 9) + 5 * Math.sin(at / MINUTE / 20),
      pressure: 2,
      energy: (at - hours[0]) / DAY,
      pump: Math.sin(at / MINUTE / 7) > 0,
    }));
  await admin.post("streams/heat/readings?device=flat1", readings);

  const page = await signIn(t, admin, "streams/heat");
  const flow = card(page, "flow");
  await shows(flow, /Average of each day.*°C/s);
  await shows(card(page, "pressure"), "Pa");
  await shows(card(page, "energy"), /Use per day.*kWh/s);
  await drawn(figure(page, "flow"));
  await look(page, "streams-days");

  const zoomIn = async (times, expected) => {
    for (let i = 0; i < times; i++) {
      const before = await page.getByText(/\d{4}, .* to /).innerText();
      await button(page, "Zoom in").click();
      await page.getByText(before).waitFor({ state: "detached" });
    }
    await shows(flow, expected);
    await drawn(figure(page, "flow"));
  };
  await zoomIn(1, "Average of each hour");
  await shows(card(page, "pump"), "Share of each hour");
  await zoomIn(3, "Average of each minute");
  await zoomIn(1, "Each reading");
  await shows(card(page, "energy"), "Use per minute");
  await look(page, "streams-raw");
  await figure(page, "flow").dblclick();
  await shows(flow, "Average of each minute");

  await button(page, "1 h").click();
  await shows(flow, "No values in this time");
  await button(page, "Go to the readings").click();
  await shows(flow, "Average of each day");
});

test("a stream that is faster than it says is read from a coarser table", async (t) => {
  const { admin } = await startHub(t);
  await admin.put("streams/fast", { every: "1h" });
  const readings = Array.from({ length: 4000 }, (_, i) => ({ ts: 1.6e9 + i, level: i % 50 }));
  await admin.post("streams/fast/readings", readings);
  const page = await signIn(t, admin, "streams/fast");
  await shows(card(page, "level"), "Average of each minute");
});

test("inferred fields are edited, and earlier messages reprocessed", async (t) => {
  const { admin } = await startHub(t);
  const page = await signIn(t, admin, "streams");
  await button(page, "New stream").click();
  await page.getByLabel("Name").fill("rooms");
  await page.getByLabel("Topic").fill("rooms/{device}");
  await look(page, "streams-new");
  await button(page, "Save").click();
  await page.getByText("No readings yet").waitFor();
  await look(page, "streams-waiting");
  admin.publish("rooms/hall", { Temp: 68, mode: "eco", [HOSTILE]: 1 }, { Temp: 900, mode: "eco" });
  await drawn(figure(page, "temp"));

  await goTo(page, "streams/rooms/fields");
  assert.equal(await page.getByLabel("Path of temp").inputValue(), "Temp");
  await page.getByLabel("Unit of temp", { exact: true }).fill("degF");
  await page.getByLabel("Stored unit of temp").fill("kWh");
  await page.getByLabel("Maximum of temp").fill("120");
  await page.getByLabel("Time zone").fill("Europe/Oslo");
  await button(page, "Add a field").click();
  await page.getByLabel("Name").fill("energy");
  await button(page, "Add").click();
  await page.getByLabel("Counter of energy").check();
  await button(page, "Save").click();
  await shows(page.getByRole("alert"), 'field "temp"');
  await page.keyboard.press("Escape");
  await page.getByLabel("Stored unit of temp").fill("degC");
  await link(page, "Devices").click();
  await button(page, "Stay").click();
  await page.evaluate(() => history.back());
  await button(page, "Stay").click();
  await look(page, "streams-fields");

  await admin.put("streams/rooms", { topic: "rooms/{device}", offer: { description: "Rooms" } });
  await button(page, "Save").click();
  await button(page, "Reprocess earlier messages").click();
  await look(page, "streams-reprocess");
  await page.getByRole("dialog").getByRole("button", { name: "Reprocess" }).click();
  await shows(page.getByRole("status"), "2 messages: 1 stored, 0 duplicates, 1 rejected");
  assert.deepEqual(await admin.sql("SELECT temp, mode FROM rooms"), [[20, "eco"]]);
  const { fields, time, offer } = await admin.get("streams/rooms");
  const temp = { type: "float", from: "Temp", unit: "degF", convert: "degC", max: 120 };
  assert.deepEqual(fields.temp, temp);
  assert.deepEqual(fields.energy, { type: "float", kind: "counter" });
  assert.deepEqual(
    [fields.mode.inferred, time.zone, offer.description],
    [true, "Europe/Oslo", "Rooms"],
  );

  await page.getByLabel("Readings", { exact: true }).fill("30d");
  await button(page, "Save").click();
  await shows(page.getByRole("dialog"), "Readings older than 30d will be deleted");
  await page.getByRole("dialog").getByRole("button", { name: "Save" }).click();
  await shows(page.getByRole("status"), /^Saved\.$/);
  assert.deepEqual((await admin.get("streams/rooms")).keep, { raw: "30d" });
  await link(page, "Devices").click();
  await shows(page.getByRole("table", { name: "Devices" }), "20 °C");
});

test("the list marks what the hub writes, and a personal stream says who sees a look", async (t) => {
  const { estate } = await startEstate(t);
  await estate.put("watches/meters", { metric: "publishers", topic: "estate/heat/+" });
  await estate.put("rules/cold", { input: "heat", when: "flow_temp < 0" });
  await estate.put("streams/sites", { fields: { constructor: "text", level: "int" } });
  await estate.post("streams/sites/readings?device=north", { level: 3 });
  const query = "SELECT ts, device, level FROM sites";
  await estate.put("models/sites", { method: "kmeans", query, clusters: 1 });
  const page = await signIn(t, estate, "streams");
  await shows(
    page.getByRole("table"),
    /cold\s+Output of a rule.*meters\s+History of a watch.*sites\s+estate/s,
  );
  await link(page, "meters").click();
  assert.equal(
    await link(page, "its watch").first().getAttribute("href"),
    "#/network/watches/meters",
  );
  await goTo(page, "streams/cold");
  await page.getByText("It is written by its rule").waitFor();
  await goTo(page, "streams/sites/devices");
  await shows(page.getByRole("table", { name: "Devices" }), /north.*–\s+3/s);

  await goTo(page, "streams/heat");
  await drawn(figure(page, "energy"));
  await page.getByText("counts as a read").waitFor();
  await look(page, "streams-personal");
  const { items } = await estate.get("subjects/resident7/readers");
  assert.ok(
    items.some(
      ({ party, stream, actions }) =>
        party === "estate" && stream === "heat" && actions.includes("query"),
    ),
  );
});
