// Every page, on the demo's story, through the links that the demo prints.
import assert from "node:assert/strict";
import { test } from "node:test";

import { goTo, look, shows, visit } from "./support/browser.js";
import { startHub, waitUntil } from "./support/hub.js";

const SECTIONS =
  "overview streams sql compute objects market contracts network privacy access".split(" ");
const THINGS = [
  "streams/trucks",
  "streams/heat_meters",
  "compute/too_warm",
  "compute/shelf_life",
  "objects/papers",
  "market/trucks",
  "contracts/cargo_risk",
  "contracts/cold_chain",
  "privacy/subjects/resident101",
];

async function inspect(page, who, route) {
  await goTo(page, route);
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
  await look(page, `demo-${who}-${route.replace(/\W+/g, "-")}`);
  assert.deepEqual(await page.getByRole("alert").allInnerTexts(), [], `${who}, ${route}`);
}

/** With each of their other tabs. */
async function tour(page, who, routes) {
  await page.getByRole("heading", { level: 1, name: "Overview" }).waitFor();
  for (const route of routes) {
    await inspect(page, who, route);
    const tabs = await page
      .locator(".tabs a:not([aria-current])")
      .evaluateAll((all) => all.map((tab) => tab.hash));
    for (const tab of tabs) await inspect(page, who, tab.slice("#/".length));
  }
}

test("the demo's links open its story, and every page fits wide and narrow", async (t) => {
  const hub = await startHub(t, { command: "demo" });
  await waitUntil(() => hub.output.includes("Ctrl-C"), "the demo");
  const [admin, carrier, insurer, resident] = hub.output.match(/http:\S+#\S+/g);

  await t.test("admin", async (t) => {
    const page = await visit(t, admin);
    await shows(page.getByRole("table", { name: "Open alerts" }), "too_warm");
    await shows(page.getByRole("table", { name: "Violations" }), "cold_chain");
    await tour(page, "admin", [...SECTIONS, ...THINGS]);
  });
  await t.test("a provider", async (t) => {
    const page = await visit(t, carrier);
    await shows(page.getByRole("table", { name: "Open alerts" }), "too_warm");
    await tour(page, "carrier", ["network", "contracts/cargo_risk"]);
  });
  await t.test("a consumer with no streams", async (t) => {
    const page = await visit(t, insurer);
    await shows(page.getByRole("status"), "cargo_risk waits for your answer");
    await tour(page, "insurer", [...SECTIONS, "market/trucks", "contracts/cargo_risk"]);
  });
  await t.test("a resident", async (t) => {
    const page = await visit(t, resident);
    await shows(page.getByRole("main"), /university/i);
    await look(page, "demo-resident");
  });
});
