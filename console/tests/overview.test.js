import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { test } from "node:test";

import { HOSTILE, cells, drawn, look, shows, signIn } from "./support/browser.js";
import { PATIENCE, startHub, waitUntil } from "./support/hub.js";

async function paste(page, label, party) {
  const line = await page.getByRole("group", { name: label }).locator("pre").innerText();
  execSync(line, { env: { ...process.env, TOKEN: party.token }, timeout: PATIENCE });
}

test("an empty hub's line, pasted, sends a first reading that leads to a chart", async (t) => {
  const { admin } = await startHub(t);
  const page = await signIn(t, admin);
  await page.getByRole("heading", { name: "Send your first reading" }).waitFor();
  await look(page, "overview-empty");
  await paste(page, "MQTT", admin);
  await shows(page.getByRole("group", { name: "Readings" }), "1 stored");
  await shows(page.getByRole("group", { name: "Free disk" }), /\d [MGT]B/);
  await drawn(page.getByRole("figure", { name: "Readings by the hour" }));
  await page.getByRole("link", { name: "sensors" }).click();
  await drawn(page.getByRole("figure", { name: /temp/i }));
});

test("a party's lines use its own topics, however those are spelt", async (t) => {
  const hub = await startHub(t);
  const estate = await hub.addParty("estate", { topics: ["site/it's $(false)/#"] });
  await hub.admin.post("streams/secret/readings", { value: 1 });
  const page = await signIn(t, estate);
  await paste(page, "MQTT", estate);
  await shows(page.getByRole("group", { name: "Readings" }), "1 stored");
  assert.deepEqual(await estate.sql("SELECT device FROM estate_site"), [["it's $(false)/kitchen"]]);
  assert.deepEqual(
    (await cells(page, "Largest streams")).map(([name]) => name),
    ["estate_site"],
  );
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("it shows rejects, open alerts, violations and a link that is down", async (t) => {
  const hub = await startHub(t);
  const [carrier, grocer] = [await hub.addParty("carrier"), await hub.addParty("grocer")];
  const fields = { temp: { type: "float", max: 50 } };
  await carrier.put("streams/trucks", { topic: "carrier/{device}", every: "100ms", fields });
  await carrier.put("rules/too_warm", { input: "trucks", when: "temp > 8" });
  const terms = { stream: "trucks", consumer: "grocer", devices: [HOSTILE] };
  await carrier.put("contracts/cold", { ...terms, quality: { availability: 99, window: "1s" } });
  await grocer.post("contracts/cold/accept", { revision: 1 });
  await carrier.put("contracts/more", terms);
  const refusing = await startHub(t);
  await hub.admin.put("links/depot", {
    url: `mqtt://127.0.0.1:${refusing.mqttPort}`,
    out: ["depot/#"],
  });
  carrier.publish(`carrier/${HOSTILE}`, { temp: 9 }, { temp: 90 });
  carrier.publish("carrier/mended", { temp: 9 }, { temp: 4 });
  const isBroken = async () =>
    (await grocer.get("contracts/cold/quality")).windows.some((each) => each.violation_count);
  await waitUntil(isBroken, "a violation");

  const page = await signIn(t, hub.admin);
  await shows(page.getByRole("group", { name: "Rejects" }), "1 kept");
  await shows(page.getByRole("table", { name: "Violations" }), `${HOSTILE}: availability was`);
  await shows(page.getByRole("table", { name: "Open alerts" }), HOSTILE);
  assert.equal((await cells(page, "Open alerts")).length, 1);
  await shows(page.getByRole("status"), "1 link is down");
  await shows(page.getByRole("status"), "more waits for an answer from grocer");
  carrier.publish("carrier/mended", ...Array.from({ length: 200 }, () => ({ temp: 4 })));
  await shows(page.getByRole("group", { name: "Readings" }), /\n[1-9][\d.]*\/s/);
  await look(page, "overview");
  await page
    .getByRole("table", { name: "Open alerts" })
    .getByRole("link", { name: HOSTILE })
    .click();
  await drawn(page.getByRole("figure", { name: "temp" }));
  await page.getByText("Live", { exact: true }).waitFor();
  await hub.stop();
  await page.getByText("Not updating").waitFor();
});
