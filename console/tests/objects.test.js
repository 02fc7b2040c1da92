import assert from "node:assert/strict";
import { test } from "node:test";

import { HOSTILE, cells, downloaded, goTo, look, shows, signIn } from "./support/browser.js";
import { startHub, waitUntil } from "./support/hub.js";

const button = (within, name) => within.getByRole("button", { name, exact: true });
const field = (within, label) => within.getByLabel(label, { exact: true });
const link = (page, name) => page.getByRole("main").getByRole("link", { name, exact: true });
const region = (page, name) => page.getByRole("region", { name, exact: true });
const textFile = (name, text) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
const store = (party, bucket, key, body, headers = { "Content-Type": "text/plain" }) =>
  party.call("PUT", `objects/${bucket}/${encodeURIComponent(key)}`, body, headers);
const keysIn = async (party, bucket) =>
  (await party.get(`objects/${bucket}`)).items.map(({ key }) => key);

async function finish(page, verb) {
  await button(page.getByRole("dialog"), verb).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

async function choose(page, files) {
  await button(page, "Upload").click();
  await page.getByLabel("Drop files here").setInputFiles(files);
}

async function search(page, condition) {
  await field(page, "Condition").fill(condition);
  await button(page, "Search").click();
}

test("a picture is uploaded, found, seen, downloaded, replaced and deleted", async (t) => {
  const hub = await startHub(t);
  const city = await hub.addParty("city");
  city.publish("city/gate", { temp: 81 }, { temp: 85 });
  await hub.admin.post("flush");
  const page = await signIn(t, city, "objects");
  const dialog = page.getByRole("dialog");
  await shows(page.getByRole("main"), "No buckets yet");
  const buffer = await page.screenshot({ clip: { x: 0, y: 0, width: 480, height: 300 } });

  await button(page, "New bucket").click();
  await field(page, "Name").fill("photos");
  await finish(page, "Save");
  await choose(page, { name: "0800.png", mimeType: "image/png", buffer });
  await field(page, "Key for 0800.png").fill("north/0800.png");
  const meta = { camera_id: "Café 東門 📷 voilà", note: HOSTILE };
  for (const [i, [name, value]] of Object.entries(meta).entries()) {
    await button(page, "Add item").click();
    await field(page, `Name of item ${i + 1}`).fill(name);
    await field(page, `Value of item ${i + 1}`).fill(value);
  }
  await look(page, "objects-upload");
  await finish(page, "Upload");
  assert.deepEqual((await city.get("objects/photos")).items[0].meta, meta);

  await goTo(page, "objects/_search");
  await search(page, "camera_id = ");
  await shows(page.getByRole("alert"), /expected|ends/i);
  await search(page, `camera_id = '${meta.camera_id}' or temp > 80`);
  await shows(page.getByRole("row").filter({ hasText: "Lake" }), "temp: 81 to 85");
  await look(page, "objects-search");
  await link(page, "0800.png").click();
  const picture = page.getByRole("img", { name: "The object" });
  await waitUntil(() => picture.evaluate((image) => image.naturalWidth === 480), "the picture");
  await shows(region(page, "Metadata"), meta.camera_id);
  await look(page, "objects-picture");
  assert.deepEqual(await downloaded(button(page, "Download")), buffer);

  await link(page, /photos\/north/).click();
  await button(page, "Upload").click();
  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    for (const name of ["0800.png", "0900.txt"]) transfer.items.add(new File(["new"], name));
    return transfer;
  });
  await page.getByText("Drop files here").dispatchEvent("drop", { dataTransfer });
  await button(dialog, "Upload").click();
  await shows(dialog, "Replace 1 object?");
  await field(page, "Key for 0900.txt").waitFor({ state: "detached" });
  const sizes = async () => (await city.get("objects/photos")).items.map(({ bytes }) => bytes);
  assert.deepEqual(await sizes(), [buffer.length, 3]);
  await finish(page, "Replace");
  assert.deepEqual(await sizes(), [3, 3]);

  await button(page, "Delete").click();
  await shows(dialog, "2 objects");
  await finish(page, "Delete");
  await shows(page.getByRole("main"), "No buckets yet");
});

test("each key reaches its own object, and no content runs", async (t) => {
  const hub = await startHub(t);
  const { admin } = hub;
  await admin.put("buckets/files");
  await store(admin, "files", "a", "the bystander");
  const keys = ["a?b=1#c", "a%2Fb 100%+é", "%2e%2e/a", "/a//", "..\\a ", HOSTILE];
  const page = await signIn(t, admin, "objects/files");
  const dialog = page.getByRole("dialog");

  await choose(
    page,
    keys.map((key, i) => textFile(`${i}.txt`, `for ${key}.`)),
  );
  for (const [key, refusal] of [
    ["../../parties/intruder", /level/],
    ["..", /browser cannot/],
    ["b/./a", /level/],
  ]) {
    await field(page, "Key for 0.txt").fill(key);
    await button(dialog, "Upload").click();
    await shows(dialog.getByRole("alert"), refusal);
  }
  for (const [i, key] of keys.entries()) await field(page, `Key for ${i}.txt`).fill(key);
  await finish(page, "Upload");
  assert.deepEqual(await keysIn(admin, "files"), ["a", ...keys].sort());
  await shows(page.getByRole("table"), HOSTILE);
  await look(page, "objects-keys");
  for (const key of keys) {
    await goTo(page, "objects/files");
    const exactly = new RegExp(`^${key.replace(/\W/g, "\\$&")}$`);
    await page.getByRole("cell").filter({ hasText: exactly }).getByRole("link").last().click();
    await shows(region(page, "Content"), `for ${key}.`);
    await button(page, "Delete").click();
    await finish(page, "Delete");
  }
  assert.deepEqual(await keysIn(admin, "files"), ["a"]);

  await goTo(page, "objects/..?key=parties");
  await shows(page.getByRole("alert"), 'There is no bucket ".."');
  const svg = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>';
  for (const [key, type, body, expected] of [
    ["drawing", "image/svg+xml", svg, svg],
    ["page", "text/html", HOSTILE, HOSTILE],
    ["liar", "image/png", svg, "not the picture that its type says"],
    ["long", "text/csv", "1,2\n".repeat(20_000), "the first 64 KB"],
    ["empty", "text/plain", "", "It is empty"],
  ]) {
    await store(admin, "files", key, body, { "Content-Type": type });
    await goTo(page, `objects/files?key=${key}`);
    await shows(region(page, "Content"), expected);
    assert.equal(await region(page, "Content").locator("img, iframe").count(), 0);
  }

  const long = `${"d".repeat(500)}/${"f".repeat(500)}`;
  await store(admin, "files", long, "far down");
  await goTo(page, `objects/files?key=${long}`);
  await shows(region(page, "Content"), "far down");
  await look(page, "objects-long-key");

  await Promise.all(
    Array.from({ length: 52 }, (_, i) => store(admin, "files", `z&/${i + 10}`, "x")),
  );
  await goTo(page, "objects/files");
  await link(page, "z&/").first().click();
  await shows(page.getByRole("navigation", { name: "Folders" }), "z&/");
  await link(page, "Next").click();
  await link(page, "First").waitFor();
  assert.deepEqual(
    (await cells(page, "Objects")).map(([key]) => key),
    ["60", "61"],
  );
});

test("a party that is limited to a storlet gets only its result", async (t) => {
  const hub = await startHub(t);
  const [city, press, gate] = await Promise.all(
    ["city", "press", "gate"].map((name) => hub.addParty(name)),
  );
  const script = '#!/bin/sh\nhead -n "$PARAM_LINES"\n';
  await city.put("storlets/top", { script, parameters: { lines: 1 }, media_type: "text/plain" });
  await city.put("buckets/reports", { meta: { site: "text" }, quota: "1MB" });
  await city.put("buckets/archive", { access: { press: "raw" } });
  await press.put("buckets/drafts");
  await store(city, "archive", "old", "x");
  await store(press, "drafts", "new", "x");
  const labels = { "Content-Type": "text/csv", "X-Meta-Site": "north", "X-Meta-Author": "clerk4" };
  await store(city, "reports", "may.csv", "first\nsecond\nthird\n", labels);

  const owner = await signIn(t, city, "objects/reports");
  await button(owner, "Edit").click();
  const grant = (number) => owner.getByRole("group", { name: `Access ${number}` });
  await button(owner, "Add a party").click();
  await field(grant(1), "Party").fill("press");
  await field(grant(1), "May read").selectOption("storlet");
  await field(grant(1), "Storlet").fill("top");
  await field(grant(1), "Metadata that it sees").fill("site");
  await field(grant(1), "Parameters that it may choose").fill("lines");
  await look(owner, "objects-bucket-form");
  await button(owner, "Add a party").click();
  await field(grant(2), "Party").fill("gate");
  await field(grant(2), "May read").selectOption("none");
  await grant(2).getByRole("checkbox").check();
  await finish(owner, "Save");
  await shows(owner.getByRole("main"), "press reads through top, gate writes");
  assert.deepEqual((await city.get("buckets/reports")).meta, { site: "text" });
  await look(owner, "objects-bucket");
  await link(owner, "may.csv").click();
  await shows(region(owner, "Content"), "third");
  await button(owner, "Run a storlet").click();
  await field(owner, "Storlet").fill("top");
  await look(owner, "objects-storlet");
  await finish(owner, "Run");
  assert.equal(String(await downloaded(button(owner, "Download"))), "first\n");

  const page = await signIn(t, press, "objects");
  await link(page, "reports").waitFor();
  const shared = await region(page, "Shared with you").getByRole("link").allTextContents();
  assert.deepEqual(shared, ["archive", "reports"]);
  await look(page, "objects-buckets");
  await link(page, "reports").click();
  await link(page, "may.csv").click();
  await shows(region(page, "Content"), "first");
  assert.doesNotMatch(await page.getByRole("main").textContent(), /second|clerk4|Delete/);
  await look(page, "objects-limited");
  await button(page, "Set parameters").click();
  await button(page, "Add parameter").click();
  await field(page, "Name of parameter 1").fill("lines");
  await field(page, "Value of parameter 1").fill("2");
  await finish(page, "Run");
  assert.equal(String(await downloaded(button(page, "Download"))), "first\nsecond\n");

  const writer = await signIn(t, gate, "objects");
  await field(writer, "A bucket's name").fill("reports");
  await button(writer, "Open").click();
  await choose(writer, textFile("june.csv", "x".repeat(8_000_000)));
  await button(writer.getByRole("dialog"), "Upload").click();
  await shows(writer.getByRole("dialog").getByRole("alert"), "quota");
  await writer.getByLabel("Drop files here").setInputFiles(textFile("june.csv", "x"));
  await finish(writer, "Upload");
  assert.deepEqual(await keysIn(city, "reports"), ["june.csv", "may.csv"]);
});
