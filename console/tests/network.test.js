import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { test } from "node:test";

import { BUCKETS, historyQuery } from "../src/pages/network/history.ts";
import { HOSTILE, cells, drawn, goTo, look, shows, signIn } from "./support/browser.js";
import { startHub, waitUntil } from "./support/hub.js";

const HOUR = 3_600_000;

/** It stays connected until the test ends. */
function client(t, program, party, id, flags) {
  const login = ["-h", "127.0.0.1", "-p", party.hub.mqttPort, "-u", party.name, "-P", party.token];
  const child = spawn(program, [...login, "-i", id, ...flags], {
    stdio: ["pipe", "ignore", "ignore"],
  });
  t.after(() => child.kill("SIGKILL"));
  return child;
}

function publisher(t, party, id, topic) {
  client(t, "mosquitto_pub", party, id, ["-t", topic, "-l"]).stdin.write('{"temp":4}\n');
}

function subscriber(t, party, id, topic) {
  client(t, "mosquitto_sub", party, id, ["-t", topic]);
}

/** `login` is the depot's party at the office. */
async function twoHubs(t) {
  const depot = await startHub(t, { flags: ["--name", "depot"] });
  const office = await startHub(t, { flags: ["--name", HOSTILE] });
  const login = await office.addParty("depot", { topics: ["cargo/#"] });
  const url = `mqtt://127.0.0.1:${office.mqttPort}`;
  const link = { url, username: "depot", password: login.token, out: ["cargo/#"] };
  return { depot, office, login, link };
}

const linkIs = (hub, state) =>
  waitUntil(async () => (await hub.admin.get("links/uplink")).status.state === state, state);
const region = (page, name) => page.getByRole("region", { name, exact: true });
const button = (within, name) => within.getByRole("button", { name, exact: true });
const tab = (page, name) =>
  page.getByRole("navigation", { name: "Network" }).getByRole("link", { name });
const graphOf = (page) => page.getByRole("group", { name: "Network graph" });
const node = (page, name) => graphOf(page).getByRole("link", { name, exact: true });

async function submit(page, verb) {
  await button(page.getByRole("dialog"), verb).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

test("the graph leads to each client's indicators, and to supply and demand", async (t) => {
  const { depot, office, link } = await twoHubs(t);
  await depot.admin.put("links/uplink", link);
  publisher(t, depot.admin, HOSTILE, `cargo/${HOSTILE}`);
  publisher(t, depot.admin, "probe1", "cargo/50/temp");
  publisher(t, office.admin, "probe2", "cargo/50/temp");
  for (let i = 1; i <= 8; i++) publisher(t, depot.admin, `yard${i}`, "yard/gate");
  subscriber(t, depot.admin, "planner", "cargo/51/door");
  subscriber(t, depot.admin, "screen", "cargo/50/temp");
  subscriber(t, office.admin, "archive", "cargo/+/temp");
  await waitUntil(async () => {
    const { items } = await depot.admin.get("indicators/topics");
    const sum = (key) => items.reduce((total, item) => total + item[key], 0);
    return sum("publishers") === 11 && sum("subscribers") === 3;
  }, "the clients");

  const page = await signIn(t, depot.admin, "network");
  await node(page, "3 more publishers").waitFor();
  await node(page, "Publisher probe1").press("Enter");
  await shows(region(page, "probe1"), "2 subscribers in the network");
  await page.reload();
  await region(page, "probe1").waitFor();
  assert.deepEqual(await cells(page, "Its topics"), [
    ["cargo/50/temp2 publishers, 2 subscribers", "50%"],
  ]);
  await look(page, "network-publisher");
  await node(page, `Publisher ${HOSTILE}`).click();
  await shows(region(page, HOSTILE), `cargo/${HOSTILE}`);
  await node(page, "Subscriber screen").click();
  await shows(region(page, "screen"), "2 publishers in the network");
  await look(page, "network-subscriber");
  await node(page, `Hub ${HOSTILE}, Weir hub`).click();
  await shows(region(page, HOSTILE), "names do not cross a link");

  await page.getByLabel("Topic filter").fill("cargo/#");
  await page.keyboard.press("Enter");
  await shows(region(page, "depot"), /Publishers here\s+2\b/);
  assert.equal(await graphOf(page).getByRole("link", { name: /yard/ }).count(), 0);
  await tab(page, "Supply and demand").click();
  await page.getByRole("table", { name: "Topics" }).waitFor();
  assert.deepEqual(
    (await cells(page, "Topics")).map((row) => row.slice(1)),
    [
      ["0", "1", "33%"],
      ["2", "2", "67%"],
      ["1", "0", "0%"],
    ],
  );
  await shows(page.getByRole("row", { name: "cargo/51/door" }), "No supply");
  await look(page, "network-supply");
  await button(page.getByRole("group", { name: "List" }), "Subscribers").click();
  await shows(page.getByRole("row", { name: "planner" }), "No supply");
  await look(page, "network-subscribers");
  await page.getByRole("link", { name: "planner" }).click();
  await shows(region(page, "planner"), "0 publishers in the network");
  await goTo(page, "network?topic=a%2F%23%2Fb");
  await shows(page.getByRole("alert"), "topic");
});

test("a link is made, keeps its password through an edit, and is seen to go down", async (t) => {
  const { depot, office, login, link } = await twoHubs(t);
  const page = await signIn(t, depot.admin, "network/links");
  await button(page, "New link").click();
  await page.getByLabel("Name", { exact: true }).fill("uplink");
  await page.getByLabel("Address").fill(link.url);
  await page.getByLabel("User name").fill("depot");
  await page.getByLabel("Password").fill(login.token);
  await page.getByLabel("Topics to send").fill("cargo/#");
  await look(page, "network-link-new");
  await submit(page, "Save");
  await linkIs(depot, "connected");
  await button(page, "Edit").click();
  await page.getByLabel("Topics to take").fill("cargo/orders/#");
  await submit(page, "Save");
  await shows(region(page, "Settings"), /Password\s+Stored[^]*cargo\/orders\/#/);
  await linkIs(depot, "connected");

  const farPage = await signIn(t, login, "network/links");
  await shows(region(farPage, "Links from other hubs"), /depot\s+Connected\s+uplink/);
  await look(farPage, "network-peers");

  await goTo(page, "network");
  await node(page, "Link uplink, connected").click();
  const [{ id }] = (await office.admin.get("parties/depot/tokens")).items;
  await office.admin.call("DELETE", `tokens/${id}`);
  await linkIs(depot, "down");
  depot.admin.publish("cargo/1", { temp: 1 }, { temp: 2 });
  await node(page, "Link uplink, down").waitFor();
  await shows(page.getByRole("status"), "1 hub could not be reached");
  await shows(region(page, "Link uplink"), /2 messages, for[^]*refused the connection/);
  await look(page, "network-down");
  await tab(page, "Links").click();
  await shows(page.getByRole("row", { name: "uplink" }), "Down");
  await look(page, "network-links");
  await page.getByRole("link", { name: "uplink" }).click();
  await button(page, "Delete").waitFor();
  await look(page, "network-link");
  await button(page, "Delete").click();
  await shows(page.getByRole("dialog"), "gives up 2 messages");
  await submit(page, "Delete");
  await shows(region(page, "Links from this hub"), "No links yet");
});

test("a party's watch is drawn as a band, with a note pinned on it", async (t) => {
  const { depot, office, login, link } = await twoHubs(t);
  await depot.admin.put("links/uplink", link);
  await linkIs(depot, "connected");
  publisher(t, depot.admin, "probe1", "cargo/50/temp");
  publisher(t, login, "probe2", "cargo/51/temp");
  const page = await signIn(t, login, "network/watches");
  await shows(page.getByRole("main"), "No watches yet");
  await button(page, "New watch").click();
  await page.getByLabel("Name", { exact: true }).fill("probes");
  await page.getByLabel("Figure").selectOption("publishers");
  await page.getByLabel("Topic filter").fill("cargo/+/temp");
  await look(page, "network-watch-new");
  await submit(page, "Save");
  await shows(page.getByRole("group", { name: "Now" }), /\b2\b/);
  await drawn(page.getByRole("figure", { name: "History of probes" }));
  assert.equal(await button(page, "1 h").getAttribute("aria-pressed"), "false");
  await button(page, "Edit").click();
  await page.getByLabel("Imprecision").fill("1");
  await submit(page, "Save");
  await shows(page.getByRole("group", { name: "Now" }), /\d to \d/);

  await button(page, "Pin a note").click();
  await page.getByLabel("What happened").fill(HOSTILE);
  await look(page, "network-note-new");
  await submit(page, "Pin");
  await shows(region(page, "Notes"), HOSTILE);
  await depot.admin.put("links/uplink", { ...link, password: "wrong" });
  await shows(region(page, "History"), "Part of the network not counted");
  await shows(page.getByRole("status"), "Links to check: depot");

  const at = Date.parse((await login.get("notes")).items[0].at);
  const [from, until] = [at - 5000, at + 5000].map((each) => new Date(each).toISOString());
  await goTo(page, `network/watches/probes?from=${from}&until=${until}`);
  await shows(region(page, "History"), /\d:\d\d to /);
  const chart = page.getByRole("figure", { name: "History of probes" });
  await drawn(chart);
  await chart.locator(".u-over").hover();
  await shows(chart, HOSTILE);
  await look(page, "network-watch");
  await button(region(page, "Notes"), "Delete").click();
  await submit(page, "Delete");
  await shows(region(page, "Notes"), "No notes in the time shown");

  await goTo(page, "network/watches");
  await shows(page.getByRole("row", { name: "probes" }), "Incomplete");
  await look(page, "network-watches");
  await page.getByRole("link", { name: "probes" }).click();
  await button(page, "Delete").click();
  await submit(page, "Delete");
  await shows(page.getByRole("main"), "No watches yet");

  await goTo(page, "network/links");
  await button(page, "Forget").click();
  await submit(page, "Forget");
  await shows(region(page, "Links from other hubs"), "No hub links to this one");
  assert.deepEqual((await office.admin.get("peers")).items, []);
});

test("a long history is fetched in bounded buckets that lose no extreme", async (t) => {
  const { admin } = await startHub(t);
  const from = Date.UTC(2024, 0, 1);
  const reports = Array.from({ length: 5000 }, (_, i) => ({
    ts: new Date(from + (i - 10) * HOUR).toISOString(),
    low: i === 2000 ? -1 : i,
    high: i + 2,
    complete: i !== 3000,
  }));
  await admin.post("streams/long/readings", reports);
  const rows = await admin.sql(historyQuery("long", { from, until: from + 4000 * HOUR }, false));
  assert.equal(rows.length, BUCKETS + 2);
  assert.deepEqual(rows[0], [from - HOUR, from - HOUR, 9, 11, true, 9, 11, true]);
  assert.deepEqual(rows[200].slice(2), [-1, 2011, true, 2009, 2011, true]);
  assert.deepEqual(rows[300].slice(2), [3000, 3011, false, 3009, 3011, true]);
});
