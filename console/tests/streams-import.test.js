import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { HOSTILE, cells, drawn, look, shows, signIn } from "./support/browser.js";
import { startHub } from "./support/hub.js";

async function drop(page, name, bytes) {
  const dataTransfer = await page.evaluateHandle(
    ([fileName, content]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(content)], fileName));
      return transfer;
    },
    [name, [...bytes]],
  );
  await page.getByRole("main").dispatchEvent("drop", { dataTransfer });
}

test("a dropped file is previewed, corrected and imported", async (t) => {
  const hub = await startHub(t);
  const farm = await hub.addParty("farm");
  const page = await signIn(t, farm, "streams");
  await page.getByText("No streams yet").waitFor();
  const lines = [
    `Time;Station;Temp;${HOSTILE}`,
    "01.02.2021 09:00;Sør;1,5 °C;a",
    `01.02.2021 09:00;${HOSTILE};2,5 °C;b`,
    `${HOSTILE};Sør;3 °C;c`,
    "01.02.2021 10:00;Sør;4,5 °C;d",
  ];
  await drop(page, "Weather 2021.csv", Buffer.from(lines.join("\r\n"), "latin1"));
  await shows(page.getByRole("alert"), "“Date order”");
  await look(page, "import-unclear");

  await page.getByLabel("Date order").selectOption("Day, month, year");
  await page.getByLabel("Time zone").fill("Europe/Oslo");
  const understood = page.getByRole("region", { name: "What the hub understood" });
  await shows(understood, /separated by ";".*1252.*day first, in Europe\/Oslo.*"Station"/s);
  assert.deepEqual((await cells(page, "First rows")).slice(0, 2), [
    ["2", "2021-02-01T08:00:00Z", "Sør", "1.5", "a"],
    ["3", "2021-02-01T08:00:00Z", HOSTILE, "2.5", "b"],
  ]);
  assert.deepEqual((await cells(page, "Columns"))[2], ["Temp", "temp", "Number", "°C", "0"]);
  assert.deepEqual((await farm.get("streams")).items, []);
  await look(page, "import-preview");

  await page.getByRole("button", { name: "Import 3 rows" }).click();
  await shows(page.getByRole("group", { name: "Stored" }), "3");
  const [[line, reason]] = await cells(page, "Rejected rows");
  assert.deepEqual([line, reason.includes(HOSTILE)], ["4", true]);
  await look(page, "import-done");
  assert.deepEqual(
    await farm.sql("SELECT ts, temp FROM weather_2021 WHERE device = 'Sør' ORDER BY ts"),
    [
      ["2021-02-01T08:00:00Z", 1.5],
      ["2021-02-01T09:00:00Z", 4.5],
    ],
  );
  await page.getByRole("link", { name: "Open weather_2021" }).click();
  await drawn(page.getByRole("figure", { name: "temp" }), 1);
});

test("a file is chosen by keyboard, for a stream that exists", async (t) => {
  const { admin, folder } = await startHub(t);
  await admin.put("streams/tanks", { fields: { level: { min: 0 } } });
  await admin.post("streams/tanks/readings?device=a", { ts: "2021-01-01T00:00:00Z", level: 1 });
  const page = await signIn(t, admin, "streams/tanks");
  await page.getByRole("link", { name: "Import a file" }).click();
  await page.getByText("Drop a CSV file here").waitFor();
  await look(page, "import-start");
  const choose = async (name, bytes) => {
    const file = join(folder, name);
    writeFileSync(file, bytes);
    const chooser = page.waitForEvent("filechooser");
    await page.getByLabel(/Choose/).press("Space");
    await (await chooser).setFiles(file);
  };

  await choose("large.csv", Buffer.alloc(16 * 2 ** 20 + 1));
  await shows(page.getByRole("group", { name: "Command" }), "weir import tanks ./large.csv");
  await look(page, "import-large");

  const rows = ["time,site,level", "2021-01-01,a,1", "2021-01-02,a,-4", "2021-01-03,a,2"];
  await choose("tanks.csv", Buffer.from(`\ufeff${rows.join("\n")}`, "utf16le"));
  await page.getByLabel("Into").selectOption("A new stream");
  await shows(page.getByRole("alert"), 'The name "tanks" is taken');
  await page.getByLabel("Into").selectOption("tanks");
  await page.getByRole("combobox", { name: "Device column" }).selectOption({ label: "site" });
  await shows(page.getByRole("definition"), /the column "site"(?! \(guessed)/);
  await page.getByRole("button", { name: "Import 3 rows" }).click();
  await shows(page.locator(".stats"), /Stored\s+1\s+Duplicates\s+1.*Rejected\s+1/s);
  assert.deepEqual(await cells(page, "Rejected rows"), [
    ["3", 'Field "level": -4 is below the minimum 0.'],
  ]);
});
