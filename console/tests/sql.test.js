import assert from "node:assert/strict";
import { test } from "node:test";

import { HOSTILE, cells, downloaded, drawn, goTo, look, shows, signIn } from "./support/browser.js";
import { startHub } from "./support/hub.js";

async function run(page, sql) {
  await page.getByRole("textbox", { name: "Query" }).fill(sql);
  await page.keyboard.press("Control+Enter");
}

async function startWithRooms(t) {
  const { admin } = await startHub(t);
  const readings = ["hall", HOSTILE].flatMap((device, k) =>
    Array.from({ length: 60 }, (_, i) => ({
      device,
      ts: new Date(Date.UTC(2026, 0, 5, 8, i)).toISOString(),
      temp: 18 + 3 * k + Math.round(10 * Math.sin(i / 9)) / 10,
      note: "=HYPERLINK(1)",
    })),
  );
  await admin.post("streams/rooms/readings", readings);
  return signIn(t, admin, "sql");
}

test("a table beside the editor leads to rows, a chart and a download", async (t) => {
  const page = await startWithRooms(t);
  await page.getByRole("button", { name: "rooms" }).click();
  await shows(page.getByRole("region", { name: "Tables" }), /temp\s+double/);
  await page.getByRole("button", { name: "Show the newest rows" }).click();
  await shows(page.getByRole("status"), "100 rows");
  assert.equal((await cells(page, "Result"))[0][0], "2026-01-05T08:59:00Z");
  await look(page, "sql-table");

  await page.getByRole("button", { name: "Chart" }).click();
  const chart = page.getByRole("figure", { name: "Chart of the result" });
  await drawn(chart, 1);
  await chart.hover();
  await shows(chart.locator(".readout"), HOSTILE);
  await look(page, "sql-chart");

  await run(page, "SELECT device, max(temp) AS highest, note FROM rooms GROUP BY ALL ORDER BY 2");
  await shows(chart, /^hall\s+19\s+<img.*\s+22$/);
  await look(page, "sql-bars");
  const csv = String(await downloaded(page.getByRole("button", { name: "CSV" })));
  assert.match(csv, /^\ufeffdevice,highest,note\r?\nhall,19.0,"'=HYPERLINK\(1\)"\n/);
  const parquet = await downloaded(page.getByRole("button", { name: "Parquet" }));
  assert.equal(String(parquet.subarray(0, 4)), "PAR1");
});

test("values stay exact, and errors and limits are explained", async (t) => {
  const page = await startWithRooms(t);
  await run(page, "SELECT 9007199254740993 AS big, NULL AS none, [9007199254740993] AS list");
  await shows(page.getByRole("status"), "1 row");
  assert.deepEqual(await cells(page, "Result"), [
    ["9007199254740993", "NULL", "[9007199254740993]"],
  ]);

  await run(page, "SELECT tmep FROM rooms");
  await shows(page.getByRole("alert"), /"tmep" not found/);
  await look(page, "sql-error");
  await run(page, "SELECT repeat('x', 1000000) FROM range(34)");
  await shows(page.getByRole("alert"), "over 32 MB is not shown");

  await run(page, "SELECT count(*) FROM range(1000000000000) WHERE hash(range) = 1");
  await page.getByRole("button", { name: "Stop" }).click();
  await page.getByText("The result will be here").waitFor();
});

test("a link fills the editor without running, and the draft outlasts a reload", async (t) => {
  const { admin } = await startHub(t);
  const page = await signIn(t, admin);
  await goTo(page, `sql?q=${encodeURIComponent("SELECT 'from a link'")}`);
  await page.getByText("No tables yet").waitFor();
  await page.waitForURL(/#\/sql$/);
  await page.reload();
  await page.getByText("No tables yet").waitFor();
  assert.equal(
    await page.getByRole("textbox", { name: "Query" }).inputValue(),
    "SELECT 'from a link'",
  );
  assert.deepEqual(
    await admin.sql("SELECT count(*) FROM audit WHERE detail LIKE '%from a ' || 'link%'"),
    [[0]],
  );
  await look(page, "sql-empty");
});
