import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { HOSTILE, cells, downloaded, goTo, look, shows, signIn, visit } from "./support/browser.js";
import { PATIENCE, Party, startHub, waitUntil } from "./support/hub.js";

const button = (within, name) => within.getByRole("button", { name, exact: true });
const field = (within, label) => within.getByLabel(label, { exact: true });
const row = (page, text) => page.getByRole("row").filter({ hasText: text });
const snippet = (page, name) =>
  page.getByRole("group", { name, exact: true }).locator("pre").textContent();

/** Runs a line as the page says to, with the token pasted in. */
function shell(line, token) {
  assert.ok(!line.includes(token), line);
  const options = { timeout: PATIENCE, stdio: "pipe", input: `${token}\n` };
  return execFileSync("sh", ["-c", `read -r TOKEN; ${line}`], options);
}

async function finish(page, verb) {
  await button(page.getByRole("dialog"), verb).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

async function startToken(page, holder, username) {
  await button(page, "New token").click();
  await button(page, holder).click();
  await field(page, "User name").fill(username);
}

test("a new party's tokens publish and sign in, until they are revoked", async (t) => {
  const hub = await startHub(t);
  const page = await signIn(t, hub.admin, "access");
  const dialog = page.getByRole("dialog");

  await button(page, "New party").click();
  await field(page, "Name").fill("admin");
  await field(page, "Topics").fill(`estate/#\n${HOSTILE}/#`);
  await field(page, "Most connections").fill("500");
  await button(page, "Save").click();
  await shows(dialog, 'The name "admin" is taken');
  await field(page, "Name").fill("estate");
  await look(page, "access-party-form");
  await finish(page, "Save");
  await shows(row(page, "estate"), "500 connections");
  await look(page, "access-parties");

  await row(page, "estate").getByRole("link").click();
  const device = `flat'1 $(exit 1) ${HOSTILE}`;
  await startToken(page, "A device", device);
  await button(page, "Make the token").click();
  await shows(dialog, "Give a topic on which it may publish or receive");
  await field(page, "May publish on").fill("estate/heat/%u");
  await look(page, "access-token-form");
  await button(page, "Make the token").click();
  const line = await snippet(page, "Try it over MQTT");
  const secret = await snippet(page, "Token");
  await look(page, "access-token-device");
  shell(line, secret);
  assert.deepEqual(await hub.admin.sql("SELECT device, temp FROM estate"), [
    [`heat/${device}`, 21.5],
  ]);
  await finish(page, "Done");

  await startToken(page, "A person", "manager");
  await field(page, "Expires").selectOption("At a chosen time");
  await field(page, "Time").fill("2099-03-01T09:30");
  await button(page, "Make the token").click();
  const link = await snippet(page, "Sign-in link");
  assert.equal(await page.locator("[href*=weir_]").count(), 0);
  await finish(page, "Done");
  await shows(row(page, "manager"), /All that estate may do.*1 Mar 2099, 09:30/s);
  assert.doesNotMatch(page.url() + (await page.content()), /weir_/);
  await look(page, "access-tokens");

  const theirs = await visit(t, link);
  await theirs.getByRole("link", { name: "Access", exact: true }).click();
  await shows(theirs.getByRole("region", { name: "estate" }), "500 connections");
  assert.equal(await button(theirs, "New party").count(), 0);
  await look(theirs, "access-own-party");

  for (const user of ["manager", HOSTILE]) {
    await button(row(page, user), "Revoke").click();
    await shows(dialog, "is disconnected at once");
    await finish(page, "Revoke");
    await row(page, user).waitFor({ state: "detached" });
  }
  await goTo(theirs, "access/tokens");
  await theirs.getByRole("heading", { name: "Sign in" }).waitFor();
  assert.throws(() => shell(line, secret), /not authorised|bad user name/i);

  await goTo(page, "access/audit");
  await field(page, "Outcome").selectOption("Refused");
  await shows(row(page, "connect"), "Refused");
  await shows(row(page, "No valid token"), "A stranger");
  assert.match(page.url(), /outcome=refused/);
});

test("an application's token reads its contract, and an edit keeps the rest", async (t) => {
  const hub = await startHub(t);
  const settings = { topics: ["estate/#"], limits: { connections: 9 }, link_hosts: ["a.example"] };
  const estate = await hub.addParty("estate", settings);
  await hub.addParty("visitor");
  await estate.put("streams/heat", { topic: "estate/heat/+", fields: { temp: { type: "float" } } });
  await estate.put("contracts/billing", { stream: "heat", consumer: "estate" });
  await estate.post("contracts/billing/accept", { revision: 1 });
  estate.publish("estate/heat/flat1", { temp: 61.5 });
  const { token } = await estate.post("parties/estate/tokens", { expires: "2d" });

  const page = await signIn(t, new Party(hub, "estate", token), "access/tokens");
  await startToken(page, "An application", "invoices");
  await field(page, "Contract").selectOption("billing");
  await look(page, "access-token-application");
  await button(page, "Make the token").click();
  const line = await snippet(page, "Try it over HTTP");
  assert.match(String(shell(line, await snippet(page, "Token"))), /61\.5/);
  assert.match(await snippet(page, "Try it over MQTT"), /^mosquitto_sub .*'\$weir\/feed\/billing/);
  await finish(page, "Done");
  await shows(row(page, "invoices"), "Read the contract billing");

  const admin = await signIn(t, hub.admin, "access");
  await button(row(admin, "estate"), "Edit").click();
  await field(admin, "Most messages a second").fill("20");
  await finish(admin, "Save");
  const { topics, limits, link_hosts } = await estate.get("parties/estate");
  assert.deepEqual(
    { topics, limits, link_hosts },
    { ...settings, limits: { connections: 9, messages_per_second: 20 } },
  );
  await button(row(admin, "visitor"), "Delete").click();
  await finish(admin, "Delete");
  await row(admin, "visitor").waitFor({ state: "detached" });
});

test("a policy refuses a query, and the trail shows it among routine ones", async (t) => {
  const hub = await startHub(t);
  const estate = await hub.addParty("estate");
  await estate.put("streams/heat", { topic: "estate/heat/+" });
  for (let i = 0; i < 50; i++) await estate.put(`buckets/site${i}`);
  const page = await signIn(t, hub.admin, "access/policies");
  const dialog = page.getByRole("dialog");
  const trail = page.getByRole("table", { name: "Audit trail" });
  await shows(page.getByRole("main"), "No policies yet");

  await button(page, "New policy").click();
  await field(page, "Name").fill("campus");
  await field(page, "Parties").fill("estate");
  await field(page, "Resources").fill(`stream/heat\ntopic/${HOSTILE}`);
  await field(page, "query").check();
  await button(page, "Add an exception").click();
  await field(page.getByRole("group", { name: "Exception 1" }), "Addresses").fill("192.0.2.0/24");
  await look(page, "access-policy-form");
  await finish(page, "Save");
  await shows(
    row(page, "campus"),
    `Denies any query of stream/heat or topic/${HOSTILE} by estate, except from 192.0.2.0/24.`,
  );
  await look(page, "access-policies");
  const sql = `SELECT '${HOSTILE}' FROM heat`;
  await assert.rejects(estate.sql(sql), /campus/);

  const before = await hub.admin.get("policies/campus");
  await button(page, "Edit").click();
  await field(page, "Effect").selectOption("alert");
  await finish(page, "Save");
  assert.deepEqual(await hub.admin.get("policies/campus"), { ...before, effect: "alert" });
  await estate.sql("SELECT 'watched' FROM heat");
  await button(page, "Delete").click();
  await finish(page, "Delete");
  await estate.sql("SELECT 'routine' FROM heat");

  await goTo(page, "access/audit");
  await shows(trail, "'watched'");
  assert.doesNotMatch(await trail.textContent(), /'routine'|FROM audit/);
  await look(page, "access-audit");
  assert.equal((await cells(page, "Audit trail")).length, 50);
  await page.getByRole("link", { name: "Older" }).click();
  await shows(row(page, "hub.start"), "The hub");
  assert.doesNotMatch(await trail.textContent(), /campus/);

  await page.getByLabel("Show routine queries").check();
  await shows(trail, "'routine'");
  await field(page, "Party").fill("estate");
  await field(page, "Resource contains").fill("M/HEAT");
  await field(page, "Outcome").selectOption("Refused");
  await waitUntil(async () => (await cells(page, "Audit trail")).length === 1, "one entry");
  await page.reload();
  await button(trail, "View").click();
  await shows(dialog, sql);
  await shows(dialog, /Denied by the policy\s+campus/);
  await look(page, "access-audit-entry");
  await finish(page, "Close");
  const csv = String(await downloaded(button(page, "Download CSV")));
  assert.match(
    csv.trim(),
    /^entry,ts,party,.*\r?\n\d+,[^,]+,estate,query,stream\/heat,refused,.*$/,
  );

  await field(page, "When").selectOption("Between two times");
  await field(page, "Until").fill("2001-01-01T00:00");
  await button(page, "Apply").click();
  await shows(page.getByRole("main"), "No entry matches");
  await goTo(page, `access/audit?party=${encodeURIComponent("' OR true OR ''='")}`);
  await waitUntil(async () => (await field(page, "Party").inputValue()).includes("OR"));
  await shows(page.getByRole("main"), "No entry matches");

  await button(page, "Verify").click();
  await shows(dialog, "The trail is intact");
  await look(page, "access-verify");
  const mark = await snippet(page, "Mark");
  await field(page, "An earlier mark").fill(mark);
  await button(page, "Check against it").click();
  await shows(dialog, "It agrees with your earlier mark");
  await field(page, "An earlier mark").fill(mark.replace(/:.*/, `:${"a".repeat(64)}`));
  await button(page, "Check against it").click();
  await shows(dialog, "The trail has 1 fault");
});
