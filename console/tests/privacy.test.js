import assert from "node:assert/strict";
import { test } from "node:test";

import { HOSTILE, cells, downloaded, goTo, look, shows, signIn, visit } from "./support/browser.js";
import { startEstate } from "./support/estate.js";
import { startHub } from "./support/hub.js";

const button = (within, name) => within.getByRole("button", { name, exact: true });
const region = (page, name) => page.getByRole("region", { name, exact: true });

async function confirm(within, verb) {
  await button(within, verb).click();
  await button(within.getByRole("dialog"), verb).click();
}

test("an owner makes a purpose, and is warned before a change ends consents", async (t) => {
  const { hub, estate } = await startEstate(t);
  await hub.admin.put("purposes/safety", { text: "To find leaks.", mandatory: ["litres"] });
  await estate.put("subjects/resident7/consents/research");
  const page = await signIn(t, estate, "privacy");
  const dialog = page.getByRole("dialog");
  const row = (name) => page.getByRole("row").filter({ hasText: `${name} by` });
  await shows(row("research"), "university, under heat_study");
  assert.equal(await row("safety").getByRole("button").count(), 0);

  await button(page, "New purpose").click();
  await dialog.getByLabel("Name", { exact: true }).fill("research");
  await dialog.getByLabel("What people agree to").fill(HOSTILE);
  await dialog.getByLabel("Use of energy").selectOption("Necessary");
  await dialog.getByLabel("Use of note").selectOption("Optional");
  await dialog.getByLabel("Anonymise device").check();
  await dialog.getByLabel("Another field").fill("Tariff");
  await page.keyboard.press("Enter");
  await button(dialog, "Save").click();
  await shows(dialog.getByRole("alert"), "is taken");
  await dialog.getByLabel("Name", { exact: true }).fill("billing");
  await look(page, "purpose-new");
  await button(dialog, "Save").click();
  await shows(row("billing"), HOSTILE);
  const { mandatory, optional, anonymised } = await estate.get("purposes/billing");
  assert.deepEqual([mandatory, optional, anonymised], [["energy", "tariff"], ["note"], ["device"]]);
  await look(page, "purposes");

  const status = async () => (await estate.get("purposes/research")).status;
  await button(row("research"), "Edit").click();
  await button(dialog, "Save").click();
  await dialog.waitFor({ state: "detached" });
  await button(row("research"), "Edit").click();
  await dialog.getByLabel("Use of flow_temp").selectOption("Necessary");
  await look(page, "purpose-edit");
  await button(dialog, "Save").click();
  assert.equal((await status()).consents, 1);
  await dialog.getByLabel("End 1 consent").check();
  await button(dialog, "Save").click();
  await shows(row("research"), "Necessary: energy, flow_temp");
  assert.equal((await status()).lapsed, 1);

  await confirm(row("billing"), "Delete");
  await row("billing").waitFor({ state: "detached" });
});

test("a purpose's form shows every field that it shares, by its name in SQL", async (t) => {
  const hub = await startHub(t);
  const [estate] = [await hub.addParty("estate"), await hub.addParty("city")];
  const fields = { "Flow Temp": "float" };
  await estate.put("streams/heat", { topic: "estate/heat/{device}", fields, personal: true });
  const page = await signIn(t, hub.admin, "privacy");
  await button(page, "New purpose").click();
  await page.getByLabel("Use of flow_temp").selectOption("Necessary");
  const listed = async () => (await cells(page, "Fields")).map(([field]) => field);
  assert.deepEqual(await listed(), ["device", "flow_temp"]);
  await page.getByLabel("Owner").selectOption("city");
  assert.deepEqual(await listed(), ["device", "flow_temp"]);
});

test("an owner acts for one subject", async (t) => {
  const { estate, university } = await startEstate(t);
  const seen = () => university.sql("SELECT count(*), count(note) FROM heat_study");
  const page = await signIn(t, estate, "privacy/subjects", { timezoneId: "Europe/Vienna" });
  const dialog = page.getByRole("dialog");
  await page.getByRole("link", { name: "resident7" }).click();
  const research = region(page, "research");
  await research.getByLabel("note").check();
  await button(research, "Record consent").click();
  await shows(dialog, /insulation.*university may see energy and note,/s);
  await look(page, "subject-consent");
  await button(dialog, "Record consent").click();
  await shows(research, /Sharing is on.*Recorded by estate/s);
  assert.deepEqual(await seen(), [[3, 3]]);
  await page.reload();
  await shows(region(page, "Who has read their data"), "university for research under heat_study");

  await button(page, "Make a link").click();
  const url = await page.getByRole("group", { name: "The link" }).locator("pre").innerText();
  await look(page, "subject");
  const theirs = await visit(t, url);
  await shows(theirs.getByRole("main"), "Recorded by Estate");
  await confirm(region(page, "Private link"), "Revoke all");
  await shows(region(page, "Private link"), "No earlier link works");
  await theirs.reload();
  await shows(theirs.getByRole("heading"), "This link no longer works");
  await confirm(research, "Withdraw");
  await shows(research, "Sharing is off.");
  assert.deepEqual(await seen(), [[0, 0]]);

  await button(page, "Edit devices").click();
  await dialog
    .getByRole("group", { name: "Tenancy 1" })
    .getByLabel("Until")
    .fill("2026-03-03T00:00");
  await look(page, "subject-edit");
  await button(dialog, "Save").click();
  await shows(region(page, "Devices"), "1 Feb 2026 to 2 Mar 2026");
  assert.deepEqual((await estate.get("subjects/resident7/consents")).devices, [
    {
      stream: "heat",
      device: "flat7",
      from: "2026-02-01T09:30:15Z",
      until: "2026-03-02T23:00:00Z",
    },
    { stream: "water", device: HOSTILE },
  ]);
  assert.match(String(await downloaded(button(page, "Download heat"))), /701.*\n.*702.*\s*$/);

  await button(page, "See what would be erased").click();
  await dialog.getByLabel("I understand").check();
  await look(page, "subject-erase");
  await button(dialog, "Erase for good").click();
  await shows(page.getByRole("group", { name: "Receipt 1" }), /asked by estate.*3 readings/s);
  assert.deepEqual(await estate.sql("SELECT energy FROM heat WHERE device = 'flat7'"), [[703]]);
  await confirm(page, "Delete");
  await shows(page.getByRole("status"), "1 subject");
});

test("admin starts from an empty hub, and loads ten thousand subjects", async (t) => {
  const hub = await startHub(t);
  const page = await signIn(t, hub.admin, "privacy");
  const dialog = page.getByRole("dialog");
  await shows(page.getByRole("main"), "No purposes yet.");
  await goTo(page, "privacy/subjects");
  await shows(page.getByRole("main"), "No subjects yet.");
  await look(page, "subjects-empty");

  const estate = await hub.addParty("estate");
  await estate.put("streams/heat", { topic: "estate/heat/{device}", personal: true });
  await estate.put("purposes/research", { text: "A study of heating." });
  await button(page, "New subject").click();
  await dialog.getByLabel("Name").fill("caretaker");
  await dialog.getByLabel("Device").fill(HOSTILE);
  await look(page, "subject-new");
  await button(dialog, "Save").click();
  await shows(page.getByRole("main"), "A subject of estate.");
  await page.getByRole("link", { name: "Subjects" }).click();

  const check = async (rows) => {
    const buffer = Buffer.from(["subject,stream,device,from,purpose,consent", ...rows].join("\n"));
    await dialog
      .getByLabel("Choose a file")
      .setInputFiles({ name: "flats.csv", mimeType: "text/csv", buffer });
    await button(dialog, "Check the file").click();
  };
  await button(page, "Load a file").click();
  await check(["r1,heat,flat1,,research,yes", "r2,heat,flat2,soon,research,yes"]);
  await shows(dialog.getByRole("alert"), "Line 3");
  await check(
    Array.from({ length: 10_000 }, (_, i) => `r${i},heat,flat${i},,research,${i % 4 ? "" : "yes"}`),
  );
  await shows(dialog, /Nothing has been stored yet.*10,000 new.*2,500 given/s);
  assert.equal((await estate.get("subjects")).items.length, 1);
  await look(page, "subjects-load");
  await button(dialog, "Load").click();
  await button(dialog, "Done").click();
  await shows(page.getByRole("main"), "1–25 of 10,001");
  await look(page, "subjects");
  await page.getByLabel("Consent", { exact: true }).selectOption("Consents to research");
  await shows(page.getByRole("status"), "2,500 subjects");
  await page.getByLabel("Search").fill("FLAT9996");
  await shows(page.getByRole("status"), /^1 subject$/);
  assert.deepEqual(await cells(page, "Subjects"), [
    ["r9996 ", "flat9996 (heat)", "research", "estate"],
  ]);
});
