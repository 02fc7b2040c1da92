import assert from "node:assert/strict";
import { test } from "node:test";

import { HOSTILE, cells, downloaded, drawn, goTo, look, shows, signIn } from "./support/browser.js";
import { startHub, waitUntil } from "./support/hub.js";

const HEAT = {
  topic: "estate/heat/{device}",
  every: "1m",
  fields: {
    flow_temp: { type: "float", unit: "degC", min: 0, max: 110 },
    energy: { type: "float", unit: "kWh", kind: "counter" },
    room_temp: { type: "float", unit: "degC" },
  },
};
const READING = { flow_temp: 61.5, energy: 1204, room_temp: 21.25 };
const PRICE = { amount: 3, currency: "EUR", per: "month" };

const button = (scope, name) => scope.getByRole("button", { name, exact: true });
const link = (page, name) => page.getByRole("main").getByRole("link", { name, exact: true });
const field = (scope, label) => scope.getByLabel(label, { exact: true });
const card = (page, name) => page.getByRole("region", { name, exact: true });
const list = (page, name) => page.getByRole("list", { name, exact: true });
const table = (page, name) => page.getByRole("table", { name, exact: true });

async function fill(scope, values) {
  for (const [label, text] of Object.entries(values)) await field(scope, label).fill(text);
}

async function confirm(page, verb, values = {}) {
  await button(page, verb).click();
  const dialog = page.getByRole("dialog");
  await fill(dialog, values);
  await button(dialog, verb).click();
  await dialog.waitFor({ state: "detached" });
}

async function startEstate(t, offer) {
  const hub = await startHub(t);
  const [estate, university] = [await hub.addParty("estate"), await hub.addParty("university")];
  await estate.put("streams/heat", { ...HEAT, offer });
  for (const device of ["flat1", HOSTILE]) estate.publish(`estate/heat/${device}`, READING);
  return { hub, estate, university };
}

async function offerHeat(provider) {
  await shows(provider.getByRole("main"), "Nothing is on offer yet");
  await button(provider, "Offer a stream").click();
  await field(provider, "Stream").selectOption("heat");
  await button(provider, "Continue").click();
  const description = `Heat meters in 40 flats ${HOSTILE}`;
  await fill(provider, { Description: description, Tags: `energy, ${HOSTILE}`, Price: "3" });
  await look(provider, "offer-form");
  await button(provider, "Put on offer").click();
  await shows(card(provider, "About"), "3 EUR per month");
}

async function findAndPropose(consumer) {
  await shows(list(consumer, "Offers"), /heat[^]*flow_temp \(°C\)[^]*wind/);
  await field(consumer, "Search offers").pressSequentially("meters");
  await link(consumer, "wind").waitFor({ state: "detached" });
  await link(consumer, "heat").click();
  await shows(card(consumer, "About"), HOSTILE);
  assert.equal(await consumer.getByRole("group", { name: "Your rating" }).count(), 0);
  await link(consumer, "Propose a contract").click();
  await fill(consumer, { Name: "heat_study", Purpose: HOSTILE, Price: "2", Window: "100ms" });
  await field(consumer, "Completeness, least %").fill("99");
  await field(consumer, "Earlier readings").selectOption("all");
  await field(consumer, "Exporting, passing on").check();
  await look(consumer, "propose");
  await button(consumer, "Send proposal").click();
  await card(consumer, "Waiting for estate").waitFor();
  assert.equal(await button(consumer, "Accept").count(), 0);
}

async function counter(provider) {
  await goTo(provider, "contracts");
  await shows(table(provider, "Contracts"), /heat_study\s+Proposed\s+Your turn/);
  await look(provider, "contracts");
  await link(provider, "heat_study").click();
  await link(provider, "Make a counter-offer").click();
  await button(provider, "Send counter-offer").click();
  await shows(provider.getByRole("alert"), "You have changed nothing");
  await field(provider, "room_temp").uncheck();
  await fill(provider, { Price: "2.5", "Completeness, least %": "95" });
  await button(provider, "Preview").click();
  await shows(table(provider, "The consumer’s rows").locator("thead"), /flow_temp\s+energy\s*$/);
  await look(provider, "preview-dialog");
  await button(provider, "Close").click();
  await button(provider, "Send counter-offer").click();
  await link(provider, "See what the consumer will see").click();
  await shows(table(provider, "Past quality by device"), "Completeness ≥ 95%");
  assert.deepEqual(
    (await cells(provider, "The consumer’s rows")).map((row) => row.slice(1)),
    [
      [HOSTILE, "61.5", "1204"],
      ["flat1", "61.5", "1204"],
    ],
  );
  await look(provider, "preview");
}

async function acceptCounter(consumer) {
  await shows(list(consumer, "What changed"), "At least 99% → At least 95%");
  assert.deepEqual(await list(consumer, "What changed").getByRole("listitem").allTextContents(), [
    "FieldsAll that there are when it is agreed → flow_temp, energy",
    "Price2 EUR per month → 2.50 EUR per month",
    "CompletenessAt least 99% → At least 95%",
  ]);
  await look(consumer, "counter-offer");
  await confirm(consumer, "Accept");
  await shows(card(consumer, "Terms in force"), "2.50 EUR per month");
}

test("an offer becomes a contract, whose violation both sides see", async (t) => {
  const { estate, university } = await startEstate(t);
  const provider = await signIn(t, estate, "market");
  await offerHeat(provider);
  await estate.put("streams/wind", { topic: "estate/wind/{device}", offer: { tags: ["weather"] } });
  const consumer = await signIn(t, university, "market");
  await findAndPropose(consumer);
  await counter(provider);
  await acceptCounter(consumer);

  estate.publish("estate/heat/flat1", READING);
  estate.publish(`estate/heat/${HOSTILE}`, { energy: 1205 });
  await link(consumer, "Violations").click();
  await goTo(provider, "contracts/heat_study/violations");
  for (const page of [consumer, provider]) {
    await table(page, "Violations").waitFor();
    const rows = (await cells(page, "Violations")).map((row) => row.slice(0, 4));
    assert.deepEqual(rows, [[HOSTILE, "Completeness", "0%", "95%"]]);
  }
  // Windows this short would soon push the violation out of the newest hundred.
  const [{ violations }] = (await estate.get("contracts/heat_study/statements")).items;
  await look(provider, "violations");
  await goTo(provider, `contracts/heat_study/quality?until=${violations[0].until}`);
  await shows(
    table(provider, "Quality by device"),
    /onerror.*\s+Missed completeness\s+1\s+0%[^]*flat1\s+1\s+100%/,
  );
  await shows(card(provider, "Completeness"), "Missed in 1 window");
  await drawn(provider.getByRole("figure", { name: "Completeness over time" }));
  await look(provider, "quality");
  await link(provider, "flat1").click();
  await card(provider, "Completeness").getByText("Missed in").waitFor({ state: "detached" });

  await link(consumer, "Statements").click();
  await shows(table(consumer, "Statements"), /Open\s+2\s+1\s+2.50 EUR/);
  await look(consumer, "statements");
  await button(consumer, "Statement 1").click();
  await shows(table(consumer.getByRole("dialog"), "Violations"), HOSTILE);
  await look(consumer, "statement");
  await button(consumer, "Close").click();

  await link(consumer, "Data").click();
  await table(consumer, "Shared readings").waitFor();
  estate.publish("estate/heat/flat3", READING);
  await button(consumer, "Refresh").click();
  await shows(table(consumer, "Shared readings"), /flat3\s+61.5\s+1204\n/);
  await shows(consumer.getByRole("group", { name: "Feed topic" }), "$weir/feed/heat_study/#");
  await look(consumer, "data");
  assert.match(String(await downloaded(button(consumer, "CSV"))), /,flat3,61.5,1204/);
  await goTo(consumer, "overview");
  await shows(table(consumer, "Contracts"), /heat_study\s+Active/);
  await link(consumer, "heat_study").last().click();
  assert.match(
    String(await downloaded(button(consumer, "Terms as ODCS"))),
    /urn:weir:estate:heat_study/,
  );
});

test("terms are never swapped under Accept, and an amendment keeps what it does not touch", async (t) => {
  const { estate, university } = await startEstate(t, {});
  const terms = {
    ...{ stream: "heat", consumer: "university", price: PRICE, devices: ["flat1", HOSTILE] },
    period: { until: "2999-01-01T10:00:00.5+02:00" },
    quality: { metrics: { warm: { value: "flow_temp > 20", min: 90 } } },
    legal: { warranty: false, jurisdiction: HOSTILE },
  };
  const cheaper = { ...terms, price: { ...PRICE, amount: 1 } };
  await university.put("contracts/study", terms);
  const page = await signIn(t, estate, "contracts/study");
  await button(page, "Accept").click();
  await university.put("contracts/study", cheaper);
  await shows(page.getByRole("main"), "Newer terms have come");
  const dialog = page.getByRole("dialog", { name: "Accept revision 1?" });
  await shows(dialog, "3 EUR per month");
  await button(dialog, "Accept").click();
  await shows(dialog.getByRole("alert"), "revision 2 is now the latest");
  await look(page, "stale");
  assert.equal((await estate.get("contracts/study")).status.state, "proposed");
  await button(dialog, "Cancel").click();
  await button(page, "Show revision 2").click();
  await shows(list(page, "Changes in revision 2"), "3 EUR per month → 1 EUR per month");
  await confirm(page, "Accept");

  await link(page, "Propose an amendment").click();
  await field(page, "Computing on readings").check();
  await page.getByText("Sampling, purchasing and legal terms").click();
  await look(page, "amend");
  await button(page, "Send amendment").click();
  await card(page, "Waiting for university").waitFor();
  const amended = (await estate.get("contracts/study/revisions")).items.at(-1).terms;
  assert.deepEqual(amended, { ...cheaper, rights: { derivation: true } });

  await estate.put("streams/heat", {
    ...HEAT,
    fields: { ...HEAT.fields, presence: { type: "bool" } },
  });
  await university.put("contracts/study", { ...amended, devices: ["flat1", "flat2"] });
  await shows(list(page, "What changed"), /Adds flat2\s+Removes <img[^]*Not allowed → Allowed/);
  await shows(list(page, "What changed"), "Adds presence");
  await look(page, "amendment");
  await link(page, "Make a counter-offer").click();
  await field(page, "Price").fill("9");
  await university.put("contracts/study", { ...amended, devices: ["flat2"] });
  await button(page, "Send counter-offer").click();
  await shows(page.getByRole("alert"), "revision 5 is now the latest");
  await link(page, "study").click();
  await button(page, "Leave").click();
  await shows(card(page, "Your answer is awaited"), "Revision 5");
  await confirm(page, "Reject", { Reason: HOSTILE });
  await shows(card(page, "Negotiation"), /Rejected by estate.*onerror/);
  await confirm(page, "Suspend", { Reason: "Unpaid" });
  await shows(page.getByRole("main"), "Suspended by estate: “Unpaid”");
  await confirm(page, "Resume");
  await button(page, "Suspend").waitFor();
  await confirm(page, "Terminate");
  await shows(page.getByRole("main"), "Terminated by estate");
  await confirm(page, "Delete");
  await shows(page.getByRole("main"), "No contracts yet");
});

test("a consumer sees all that changed, and its tables, before it accepts summaries of two streams", async (t) => {
  const { estate, university } = await startEstate(t, {});
  const fields = { litres: { type: "float", unit: "l", convert: "m3", max: 9000 }, valve: "text" };
  await estate.put("streams/water", { topic: "estate/water/{device}", fields, offer: {} });
  await estate.post("streams/water/readings?device=flat1", {
    ts: "2020-01-01",
    litres: 500,
    valve: "open",
  });
  const terms = { streams: ["heat", "water"], consumer: "university", history: null };
  await university.put("contracts/study", terms);
  const hourly = { ...terms, resolution: "hour", history: "all", legal: { liability: HOSTILE } };
  await estate.put("contracts/study", hourly);
  await estate.put("contracts/study", { ...hourly, price: PRICE });
  const page = await signIn(t, university, "contracts/study");
  await shows(list(page, "What changed"), /each hour[^]*Free → 3 EUR[^]*Liability[^]*onerror/);
  await link(page, "See what you will get").click();
  await table(page, "Fields of study_heat_hour").waitFor();
  assert.deepEqual(await cells(page, "Fields of study_water_hour"), [
    ["litres", "float", "m³", "Up to 9000 l", "Count, sum, least, greatest, mean and last"],
    ["valve", "text", "–", "–", "Nothing: it cannot be summarised"],
  ]);
  await look(page, "columns");
  await link(page, "Terms").click();
  await button(page, "Accept").click();
  await shows(page.getByRole("dialog"), /Shared from water\s+litres \(m³\), valve/);
  await look(page, "accept");
  await button(page.getByRole("dialog"), "Accept").click();
  await link(page, "Data").click();
  await field(page, "Table").selectOption("study_water_hour");
  await shows(table(page, "Shared readings"), /litres_avg[^]*flat1\s+1\s+1\s+0.5/);
  assert.equal(await button(page, "CSV").count(), 0, "these terms allow no export");
  await look(page, "data-hourly");
});

test("an offer accepts at once, is rated, recommended, edited and withdrawn", async (t) => {
  const accept = {
    fields: ["energy"],
    resolution: "hour",
    pseudonymise: true,
    legal: { liability: "Unlimited" },
  };
  const area = { lat: 48.2, lon: 16.37, radius: "2km" };
  const offer = {
    description: "Heat meters in 40 flats",
    tags: ["energy"],
    price: PRICE,
    area,
    accept,
  };
  const { hub, estate, university } = await startEstate(t, offer);
  await estate.put("purposes/research", { text: `Studies ${HOSTILE}`, mandatory: ["energy"] });
  const homes = { ...HEAT, topic: "estate/homes/{device}", personal: true };
  await estate.put("streams/homes", { ...homes, offer: { tags: ["housing"] } });
  const consumer = await signIn(t, university, "market/heat/propose");
  await shows(card(consumer, "The terms that you send"), /Liability\s+Unlimited/);
  await button(consumer, "Send proposal").click();
  await shows(card(consumer, "Negotiation"), "Accepted by the offer, automatically");
  await goTo(consumer, "market/heat");
  await button(consumer, "4 stars").click();
  await shows(card(consumer, "About"), /4\.0[^]*1 rating/);
  await look(consumer, "offer");

  const admin = await signIn(t, hub.admin, "market");
  await shows(list(admin, "Recommended offers"), /heat[^]*4\.0\s+stars/);
  assert.equal(await link(admin, "heat").count(), 1);
  await look(admin, "market");
  await button(admin, "housing").click();
  await link(admin, "heat").waitFor({ state: "detached" });
  await link(admin, "homes").click();
  await shows(table(admin, "Purposes"), HOSTILE);
  await look(admin, "offer-personal");
  await goTo(admin, "contracts");
  await button(admin, "Share a stream").click();
  await field(admin, "Stream").selectOption("homes");
  await button(admin, "Continue").click();
  await fill(admin, { Name: "heat_university", Consumer: "university" });
  await field(admin, "Purpose").selectOption("research");
  await button(admin, "Send proposal").click();
  await shows(admin.getByRole("alert"), "is taken");
  await field(admin, "Name").fill("homes_study");
  await button(admin, "Send proposal").click();
  await card(admin, "Waiting for university").waitFor();
  await confirm(admin, "Accept");
  await confirm(admin, "Suspend");
  await confirm(admin, "Resume");

  const stored = async () => ({ ...(await estate.get("streams/heat")), status: null });
  const before = await stored();
  await goTo(admin, "market/heat");
  await button(admin, "Edit offer").click();
  await field(admin, "Tags").fill("energy, heating");
  await button(admin, "Save").click();
  await shows(card(admin, "About"), "heating");
  assert.deepEqual(await stored(), { ...before, offer: { ...offer, tags: ["energy", "heating"] } });
  await confirm(admin, "Withdraw offer");
  await waitUntil(async () => (await list(admin, "Offers").getByRole("listitem").count()) === 1);
  assert.deepEqual({ ...(await stored()), offer }, before);
});
