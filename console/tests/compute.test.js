import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";

import { HOSTILE, cells, drawn, goTo, look, shows, signIn } from "./support/browser.js";
import { WEIR, startHub, waitUntil } from "./support/hub.js";

const MINUTE = 60_000;

function send(party, device, readings) {
  return party.post(`streams/trucks/readings?device=${encodeURIComponent(device)}`, readings);
}

/** Two hours of two trucks. The hostile one is above 8 °C for twenty minutes. */
async function startCarrier(t) {
  const carrier = await (await startHub(t)).addParty("carrier");
  const fields = { temp: { type: "float", unit: "degC" }, site: { type: "text", optional: true } };
  await carrier.put("streams/trucks", { fields });
  const start = Date.now() - 125 * MINUTE;
  const series = (warmth) =>
    Array.from({ length: 120 }, (_, i) => ({
      ts: new Date(start + i * MINUTE).toISOString(),
      temp: 4 + Math.round(10 * Math.sin(i / 5)) / 10 + (i >= 60 && i < 80 ? warmth : 0),
    }));
  await send(carrier, HOSTILE, series(6));
  await send(carrier, "truck2", series(0));
  return carrier;
}

const button = (page, name) => page.getByRole("button", { name, exact: true });
const link = (page, name) => page.getByRole("link", { name, exact: true });
const field = (page, name) => page.getByLabel(name, { exact: true });
const region = (page, name) => page.getByRole("region", { name, exact: true });
const table = (page, name) => page.getByRole("table", { name, exact: true });

test("a rule is written, tried on history and saved, and its alert comes and goes", async (t) => {
  const carrier = await startCarrier(t);
  const page = await signIn(t, carrier, "compute");
  await shows(page.getByRole("main"), "No rules or processes yet");
  await look(page, "compute-empty");
  await link(page, "New rule").click();
  await field(page, "Name").fill("too_warm");
  await field(page, "Input").selectOption("trucks");
  await shows(page.getByRole("group", { name: "Fields of the input" }), "number, °C");
  await field(page, "Raise when").fill("tmep > 8");
  await button(page, "Save").click();
  await shows(page.getByRole("alert"), 'did you mean "temp"');

  await page.getByRole("button", { name: "Above a limit" }).click();
  await field(page, "Has held for").fill("5m");
  await button(page, "Try").click();
  await shows(region(page, "Try on history"), "240 readings gave 2 outputs and 0 errors");
  assert.equal(await page.getByRole("alert").count(), 0);
  const [tried] = await cells(page, "Alerts that it would have raised");
  assert.deepEqual([tried[0], tried[3]], [HOSTILE, "15 min"]);
  await drawn(page.getByRole("figure", { name: "temp, with the alerts marked" }));
  await look(page, "compute-rule-trial");
  assert.deepEqual((await carrier.get("rules")).items, []);

  await field(page, "Has held for").fill("");
  await shows(region(page, "Try on history"), "before your last change");
  await button(page, "Save").click();
  await shows(region(page, "Open now"), "No alert is open");
  const ts = Date.now() - 2 * MINUTE;
  await send(carrier, HOSTILE, { ts: new Date(ts).toISOString(), temp: 12 });
  await shows(table(page, "Open alerts"), HOSTILE);
  await look(page, "compute-alerts");
  await send(carrier, HOSTILE, { ts: new Date(ts + 90_000).toISOString(), temp: 3 });
  await shows(region(page, "Open now"), "No alert is open");
  await shows(table(page, "History of alerts"), "1.5 min");
  await send(carrier, "truck3", { ts: new Date(ts - 60 * MINUTE).toISOString(), temp: 12 });
  await shows(table(page, "History of alerts"), /1\.5 min.*truck3/s);

  await button(page, "Delete").click();
  await look(page, "compute-delete");
  await button(page.getByRole("dialog"), "Delete").click();
  await shows(page.getByRole("main"), "No rules or processes yet");
});

test("a rule loses its groups in the form, and keeps all else", async (t) => {
  const carrier = await startCarrier(t);
  const hook = createServer((_, reply) => reply.writeHead(503).end()).listen(0, "127.0.0.1");
  t.after(() => {
    hook.close();
    hook.closeAllConnections();
  });
  await once(hook, "listening");
  await carrier.hub.admin.put("parties/carrier", { webhook_hosts: ["127.0.0.1"] });
  await carrier.put("streams/doors", { fields: { is_open: { type: "bool" } } });
  const before = await carrier.put("rules/warm", {
    input: "trucks",
    when: "temp > 8",
    group: "site",
    fields: { mean: "avg(temp, 5m)" },
    areas: { depot: { lat: 53.41, lon: -2.98, radius: 250 } },
    notify: `http://127.0.0.1:${hook.address().port}/alerts`,
  });
  await send(carrier, "truck2", { temp: 9, site: HOSTILE });
  const page = await signIn(t, carrier, "compute/warm");
  await shows(table(page, "Open alerts"), HOSTILE);
  await shows(table(page, "Webhooks"), "503");
  await look(page, "compute-groups");

  await link(page, "Edit and try").click();
  await page.getByText("More settings").click();
  await field(page, "Judge together by").fill("");
  await button(page, "Add another input").click();
  await field(page, "Input 2").selectOption("doors");
  await shows(page.getByRole("status"), "starts afresh");
  await button(page, "Between…").click();
  await field(page, "Until").fill("2001-01-01T00:00");
  await button(page, "Try").click();
  await shows(region(page, "Try on history"), "No readings in that time");
  await look(page, "compute-more-settings");
  await button(page, "Save").click();
  await shows(page.getByRole("status"), "Saved");
  const after = await carrier.get("rules/warm");
  assert.deepEqual(
    { ...after, group: after.group, status: null },
    { ...before, input: ["trucks", "doors"], group: undefined, status: null },
  );
  await link(page, "Alerts").click();
  await shows(region(page, "Open now"), "No alert is open");
});

test("a Lua error is shown, fixed and tried", async (t) => {
  const carrier = await startCarrier(t);
  const program = (line) => `function process(reading)\n  ${line}\nend\n`;
  const lua = program("return {double = reading.tmep * 2}");
  await carrier.put("processes/doubled", { input: "trucks", lua, deadline: "5s" });
  await send(carrier, HOSTILE, { temp: 5 });
  const page = await signIn(t, carrier, "compute/doubled/errors");
  await shows(table(page, "Errors"), /Line 2: .*tmep/);
  assert.equal((await cells(page, "Errors"))[0][1], HOSTILE);
  await look(page, "compute-errors");

  await link(page, "Edit and try").click();
  await button(page, "Try").click();
  await shows(table(page, "Errors of the trial"), /Line 2: .*tmep/);
  await field(page, "Code").fill(program("return {double = * 2}"));
  await button(page, "Save").click();
  await shows(page.getByRole("alert"), /line 2/i);
  await look(page, "compute-lua-error");

  const fixed = program("return {double = reading.temp * 2, note = reading.device}");
  await field(page, "Code").fill(fixed);
  await link(page, "Errors").click();
  await link(page, "Open its stream").click();
  await button(page, "Stay").click();
  await link(page, "Edit and try").click();
  await button(page, "Try").click();
  await shows(region(page, "Try on history"), "241 readings gave 241 outputs and 0 errors");
  await drawn(page.getByRole("figure", { name: "double by device" }), 1);
  await button(page, "Save").click();
  await shows(page.getByRole("status"), "Saved");
  await look(page, "compute-lua-trial");
  const stored = await carrier.get("processes/doubled");
  assert.deepEqual([stored.lua, stored.deadline], [fixed, "5s"]);

  await send(carrier, HOSTILE, { temp: 21 });
  await link(page, "Outputs").click();
  await shows(region(page, "Latest outputs").getByRole("table"), /\b42\b/);
  await look(page, "compute-outputs");
  await link(page, "Open its stream").click();
  await link(page, "its process").waitFor();
});

test("tasks wait while no unit runs, and a unit works them off", async (t) => {
  const carrier = await startCarrier(t);
  const page = await signIn(t, carrier.hub.admin, "compute?new=process");
  await field(page, "Name").fill("scored");
  await field(page, "Input").selectOption("trucks");
  await button(page, "Built-in").click();
  await field(page, "Function").selectOption("Moving average");
  await field(page, "Field").selectOption("temp");
  await field(page, "Window").fill("10");
  await button(page, "Try").click();
  await drawn(page.getByRole("figure", { name: "average by device" }));
  await look(page, "compute-builtin");
  await button(page, "Compute unit").click();
  await field(page, "Function").fill("score");
  await button(page, "Save").click();
  await shows(region(page, "Start a unit"), `weir unit --url ${carrier.hub.url} --function score`);
  await send(carrier, "truck2", [{ temp: 1 }, { temp: 2 }, { temp: 3 }]);
  await look(page, "compute-no-unit");

  await goTo(page, "compute?tab=units");
  await shows(page.getByRole("group", { name: "Backlog" }), /\b3\b/);
  await shows(region(page, "No unit has the function score"), "a token of carrier");
  await look(page, "compute-backlog");
  const flags = ["--url", carrier.hub.url, "--function", `score,${HOSTILE}`, "--id", "bench1"];
  const program = ["sh", "-c", `while read -r task; do echo '{"score": 1}'; done`];
  const env = { ...process.env, WEIR_TOKEN: carrier.token };
  const unit = spawn(WEIR, ["unit", ...flags, "--", ...program], { env, stdio: "ignore" });
  const ended = once(unit, "close");
  try {
    await shows(page.getByRole("group", { name: "Backlog" }), /\b0\b/);
    await shows(table(page, "Connected units"), /bench1.*0 of 1\s+3\s/s);
    await shows(table(page, "Connected units"), HOSTILE);
    assert.equal(await region(page, "No unit has the function score").count(), 0);
    await look(page, "compute-units");
  } finally {
    unit.kill();
    await ended;
  }
});

test("the list counts open alerts by group, and models show what they learned", async (t) => {
  const carrier = await startCarrier(t);
  const rule = { input: "trucks", when: "temp > 8" };
  await carrier.put("rules/by_device", rule);
  await carrier.put("rules/by_site", { ...rule, group: "site" });
  await carrier.put("rules/hidden", rule);
  const query = "SELECT ts, device, temp FROM trucks";
  const forecast = { method: "regression", input: "trucks", field: "temp", ahead: "1m", query };
  await carrier.put("models/soon", forecast);
  await send(carrier, HOSTILE, { temp: 9, site: "north" });
  await send(carrier, "truck2", { temp: 9, site: "south" });
  await send(carrier, "truck3", { temp: 2, site: "south" });
  await carrier.put("policies/no_hidden", {
    effect: "deny",
    actions: "query",
    resources: "stream/hidden",
  });

  const page = await signIn(t, carrier, "compute");
  await shows(table(page, "Computations"), /2 open.*1 open/s);
  const alerts = (await cells(page, "Computations")).map((row) => row[4]);
  assert.deepEqual(alerts, ["2 open", "1 open", "Unknown", "–"]);
  await look(page, "compute-list");
  await link(page, "soon").click();
  await shows(region(page, "The last fit"), "that it had not seen");
  await look(page, "compute-forecast");

  await goTo(page, "compute");
  await button(page, "New model").click();
  await field(page, "Name").fill("levels");
  await field(page, "Method").selectOption("kmeans");
  await field(page, "Query").fill(query);
  await field(page, "Levels").fill("cold\nwarm");
  await look(page, "compute-new-model");
  await button(page, "Save").click();
  await shows(table(page, "What it learned"), "Level warm");
  const [[, , cold, boundary, warm]] = await cells(page, "What it learned");
  assert.ok(Number(cold) < 5 && Number(boundary) > 5 && Number(warm) > 9);
  await look(page, "compute-levels");
});

test("a consumer writes a rule on a contract's table", async (t) => {
  const carrier = await startCarrier(t);
  const insurer = await carrier.hub.addParty("insurer");
  const terms = { stream: "trucks", consumer: "insurer", fields: ["temp"], history: "all" };
  await carrier.put("contracts/cover", { ...terms, rights: { derivation: true } });
  await insurer.post("contracts/cover/accept", { revision: 1 });
  const page = await signIn(t, insurer, "compute?new=rule");
  await field(page, "Name").fill("claims");
  await field(page, "Input").selectOption("cover");
  await shows(
    page.getByRole("group", { name: "Fields of the input" }),
    /temp\s+number, °C\s+device/,
  );
  await page.getByRole("button", { name: "Above a limit" }).click();
  await button(page, "Try").click();
  await drawn(page.getByRole("figure", { name: "temp, with the alerts marked" }));
  await button(page, "Save").click();
  await waitUntil(async () => (await insurer.get("rules")).items.length === 1, "the rule");
});
