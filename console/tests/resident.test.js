import assert from "node:assert/strict";
import { test } from "node:test";

import {
  HOSTILE,
  NARROW,
  cells,
  downloaded,
  look,
  shows,
  signIn,
  visit,
} from "./support/browser.js";
import { FORMULA, RESEARCH, startEstate } from "./support/estate.js";
import { waitUntil } from "./support/hub.js";

const PHONE = { viewport: NARROW, hasTouch: true };
const JARGON = /\b(subject|stream|token|contract|edition|hub|party|tenancy)/i;

const region = (page, name) => page.getByRole("region", { name, exact: true });
const button = (within, name) => within.getByRole("button", { name, exact: true });
const linkOf = async (estate, name, body) => (await estate.post(`subjects/${name}/link`, body)).url;

/** As `look`, and the words are plain and every button is large enough for a thumb. */
async function lookPlain(page, name) {
  await look(page, name);
  assert.doesNotMatch(await page.locator("body").innerText(), JARGON);
  for (const each of await page.getByRole("button").all())
    assert.ok((await each.boundingBox()).height >= 44, await each.innerText());
}

test("a resident withdraws consent, and only their rows vanish for the consumer", async (t) => {
  const { hub, estate, university } = await startEstate(t);
  for (const name of ["resident7", "resident8"])
    await estate.put(`subjects/${name}/consents/research`);
  const consumer = await signIn(t, university, "sql");
  await consumer
    .getByRole("textbox", { name: "Query" })
    .fill("SELECT device, count(*) AS n FROM heat_study GROUP BY 1 ORDER BY 1");
  await button(consumer, "Run").click();
  await shows(consumer.getByRole("table", { name: "Result" }), "flat7");
  assert.deepEqual(await cells(consumer, "Result"), [
    ["flat7", "3"],
    ["flat8", "3"],
  ]);

  const phone = await visit(t, await linkOf(estate, "resident7"), PHONE);
  const research = region(phone, "Research");
  await shows(research, /Sharing is on\.\s+University may see Energy, with the time and device/);
  assert.equal(phone.url(), `${hub.url}/me`);
  await shows(phone.getByRole("main"), "This page is for resident7. Estate holds your readings");
  await shows(region(phone, "In short"), "You share with University for Research.");
  await shows(region(phone, "Your meters and devices"), HOSTILE);
  await shows(region(phone, "Who has read your data"), /University for Research\s+Looked up: once/);
  assert.doesNotMatch(await phone.getByRole("main").innerText(), /resident8|flat8/);
  await lookPlain(phone, "resident");

  await button(research, "Stop sharing").tap();
  await shows(research, /Sharing is off\..*Your own choice/s);
  await shows(region(phone, "In short"), "You are not saying yes to any sharing.");
  // The second click of a double one, which finds the opposite answer under it.
  await button(research, "Yes, share").hover();
  await phone.mouse.down({ clickCount: 2 });
  await phone.mouse.up({ clickCount: 2 });
  await button(consumer, "Run").click();
  await waitUntil(async () => (await cells(consumer, "Result")).length === 1, "one row");
  assert.deepEqual(await cells(consumer, "Result"), [["flat8", "3"]]);
  await phone.reload();
  await shows(research, "Sharing is off.");
});

test("a resident agrees only to what the page has shown", async (t) => {
  const { estate, university } = await startEstate(t);
  const seen = () =>
    university.sql("SELECT count(energy), count(flow_temp), count(note) FROM heat_study");
  await estate.put("purposes/billing", { text: HOSTILE, anonymised: ["device", "note"] });
  const phone = await visit(t, await linkOf(estate, "resident7"), PHONE);
  const research = region(phone, "Research");
  await shows(research, "You have not answered yet.");
  await research.getByLabel("Flow temp").check();
  await button(research, "Yes, share").tap();
  await shows(research, "University may see Energy and Flow temp,");
  assert.deepEqual(await seen(), [[3, 3, 0]]);
  await research.getByLabel("Flow temp").uncheck();
  await research.getByLabel("Note").check();
  await button(research, "Save my changes").tap();
  await shows(research, "University may see Energy and Note,");
  assert.deepEqual(await seen(), [[3, 0, 3]]);

  await estate.put("purposes/research", { ...RESEARCH, text: "It is sold to advertisers." });
  await research.getByLabel("Flow temp").check();
  await button(research, "Save my changes").tap();
  await shows(research, /sold to advertisers.*was not saved.*has changed since you agreed/s);
  assert.deepEqual(await seen(), [[0, 0, 0]]);
  assert.equal(await research.getByRole("checkbox", { checked: true }).count(), 0);

  await button(phone, "Check again").tap();
  await shows(region(phone, "Who has read your data"), /University for Research.*twice/s);
  await button(phone, "Show more").tap();
  const billing = region(phone, "Billing");
  await shows(billing, /<img.*No organisation at present.*Note, replaced by a code/s);
  await lookPlain(phone, "resident-changed");
  await button(billing, "No, do not share").tap();
  await shows(billing, "Sharing is off.");
});

test("a resident downloads their readings, and erases them", async (t) => {
  const { estate, university } = await startEstate(t);
  await estate.put("subjects/resident7/consents/research");
  await university.sql("SELECT * FROM heat_study");
  const phone = await visit(t, await linkOf(estate, "resident7"), PHONE);
  const file = async (name) =>
    String(await downloaded(button(phone, name)))
      .trim()
      .split(/\r?\n/);
  const heat = await file("Download Heat");
  assert.equal(heat.length, 1 + 3);
  assert.ok(heat[1].includes(`'${FORMULA}`), heat[1]);
  assert.doesNotMatch(heat.join("\n"), /(^|[,;])"?=|flat8|litres/m);
  assert.match((await file("Download Water"))[1], /,42,/);
  await phone.getByText("Only a part, or a summary").tap();
  await phone.getByLabel("First day").fill("2026-03-02");
  await phone.getByLabel("Last day").fill("2026-03-02");
  assert.match((await file("Download Heat")).slice(1).join("\n"), /^.*,702(\.0)?,.*$/);

  const held = () => estate.sql("SELECT device, count(*) FROM heat GROUP BY 1 ORDER BY 1");
  await shows(region(phone, "Erase your data"), "See what");
  await button(phone, "Erase").press("Enter");
  await phone.keyboard.press("Tab");
  await phone.keyboard.press("Enter");
  const dialog = phone.getByRole("dialog");
  await shows(dialog, /What would go\s+4 readings.*cannot reach\s+University may have copies/s);
  await lookPlain(phone, "resident-erase");
  await button(dialog, "Erase for good").tap();
  assert.deepEqual(await held(), [
    ["flat7", 3],
    ["flat8", 3],
  ]);
  await dialog.getByLabel("I understand that this cannot be undone").check();
  await button(dialog, "Erase for good").tap();
  await shows(phone.getByRole("group", { name: "Receipt 1" }), /as asked by you.*4 readings/s);
  assert.equal((await estate.get("subjects/resident7/erasures")).items.length, 1);
  assert.deepEqual(await held(), [["flat8", 3]]);
  await shows(region(phone, "Research"), "Sharing is off.");
  assert.ok((await file("Save the receipt")).includes("- 4 readings"));
  await lookPlain(phone, "resident-erased");
});

test("a link is kept for its tab, apart from the console's token, until it ends", async (t) => {
  const { hub, estate } = await startEstate(t);
  const page = await signIn(t, estate);
  const heading = page.getByRole("heading", { level: 1 });
  const main = page.getByRole("main");
  await page.goto(`${hub.url}/me`);
  await shows(heading, "Open your private link");

  const [seventh, eighth] = [await linkOf(estate, "resident7"), await linkOf(estate, "resident8")];
  await page.goto(seventh);
  await shows(main, "This page is for resident7.");
  await page.goto(eighth);
  await shows(main, "This page is for resident8.");
  assert.doesNotMatch(await main.innerText(), /flat7/);
  await page.goBack();
  assert.equal(page.url(), `${hub.url}/me`);
  await page.goto(hub.url);
  await shows(heading, "Overview");

  await page.goto(`${hub.url}/me`);
  await shows(main, "This page is for resident8.");
  await page.locator(".loading").first().waitFor({ state: "detached" });
  await estate.call("DELETE", "subjects/resident8/link");
  await button(page, "Yes, share").click();
  await shows(heading, "This link no longer works");
  await lookPlain(page, "resident-ended");

  await page.goto(seventh);
  await button(page, "Close this page").click();
  await shows(heading, "You have closed your page");
  await page.reload();
  await shows(heading, "Open your private link");
  for (const wrong of [seventh.slice(0, -5), `${hub.url}/me#${estate.token}`]) {
    await page.goto(seventh);
    await shows(heading, "Your data");
    await page.goto(wrong);
    await shows(heading, "This link is not complete");
    assert.equal(page.url(), `${hub.url}/me`);
  }
});

test("a resident is told of readings that their choices do not cover", async (t) => {
  const { hub, estate, university } = await startEstate(t);
  await estate.put("streams/lifts", { topic: "estate/lifts/{device}" });
  await estate.post("streams/lifts/readings?device=north", { floor: 3 });
  await estate.put("subjects/resident9", { devices: [{ stream: "lifts", device: "north" }] });
  const terms = { stream: "lifts", consumer: "university", purpose: "research", history: "all" };
  await estate.put("contracts/lift_study", terms);
  await university.post("contracts/lift_study/accept", { revision: 1 });
  const phone = await visit(t, await linkOf(estate, "resident9"), PHONE);
  await shows(region(phone, "In short"), "Your choices here do not cover Lifts");
  await button(phone, "No, do not share").tap();
  await shows(
    region(phone, "Research"),
    /is off\.\s+This does not cover Lifts\. None of your other/,
  );
  assert.deepEqual(await university.sql("SELECT count(*) FROM lift_study"), [[1]]);
  await lookPlain(phone, "resident-uncovered");
  assert.doesNotMatch(await (await fetch(`${hub.url}/console/me.js`)).text(), /uplot/i);
});

test("an answer is not left on the page once it may be out of date", async (t) => {
  const { estate } = await startEstate(t);
  const phone = await visit(t, await linkOf(estate, "resident7"), PHONE);
  await shows(region(phone, "Research"), "None of your readings are shared");
  // The connection drops just after the yes has got through.
  await phone.route("**/consents", (route) => route.abort(), { times: 1 });
  await button(phone, "Yes, share").tap();
  await shows(phone.getByRole("alert"), "We could not get through");
  assert.doesNotMatch(await phone.getByRole("main").innerText(), /None of your readings/);
  await button(phone, "Try again").tap();
  await shows(region(phone, "Research"), "Sharing is on.");
});
