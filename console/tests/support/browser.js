// Debian's Chromium, or the one in CHROMIUM. With SCREENSHOTS set to a folder, `look` saves there.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";

import { chromium } from "playwright-core";

import { PATIENCE, waitUntil } from "./hub.js";

/** A name that would run, if it were ever taken for markup. */
export const HOSTILE = "<img src=x onerror=alert(1)>";
export const WIDE = { width: 1360, height: 860 };
export const NARROW = { width: 390, height: 800 };

let launched;
after(async () => (await launched)?.close());

function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert.ok(executablePath, "chromium is not on the PATH: install it, or set CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

function watchForFaults(page, origin) {
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`a script opened a dialog: ${dialog.message()}`));
  page.on("console", (message) => {
    // A refusal by the hub is logged too, and is for the page to show.
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
      faults.push(message.text());
  });
  page.on("request", (request) => {
    const url = request.url();
    if (!url.replace(/^blob:/, "").startsWith(`${origin}/`) || url.includes("weir_"))
      faults.push(`a request for ${url}`);
  });
  return faults;
}

/** A page in a browser profile of its own. The test fails if a script throws, the content security
 * policy is broken, or a request goes to another host or has a token in its URL. */
export async function visit(t, url, options = {}) {
  launched ??= launch();
  const context = await (
    await launched
  ).newContext({ viewport: WIDE, timezoneId: "UTC", ...options });
  context.setDefaultTimeout(PATIENCE);
  const page = await context.newPage();
  const faults = watchForFaults(page, new URL(url).origin);
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

/** `route` is what follows #/ in the address. */
export async function goTo(page, route) {
  await page.evaluate((hash) => (location.hash = hash), `#/${route}`);
}

export async function signIn(t, party, route = "", options = {}) {
  const page = await visit(t, `${party.hub.url}/#token=${party.token}`, options);
  await page.getByRole("heading", { level: 1, name: "Overview" }).waitFor();
  if (route) await goTo(page, route);
  return page;
}

/** Waits until the text of what `locator` finds matches, or contains a string. */
export async function shows(locator, expected) {
  let text;
  const matches = async () => {
    text = (await locator.allInnerTexts()).join("\n").replaceAll("\u00a0", " ");
    return typeof expected === "string" ? text.includes(expected) : expected.test(text);
  };
  await waitUntil(matches).catch(() => assert.fail(`expected ${expected} in:\n${text}`));
}

/** The text of each cell, by row. */
export async function cells(page, table) {
  const rows = page.getByRole("table", { name: table, exact: true }).locator("tbody tr");
  return rows.evaluateAll((all) =>
    all.map((row) => [...row.cells].map((cell) => cell.textContent.replaceAll("\u00a0", " "))),
  );
}

/** Waits until a chart has pixels in the colour of its nth line. */
export async function drawn(figure, line = 0) {
  const hasColour = (canvas, index) => {
    const hex = getComputedStyle(canvas).getPropertyValue(`--series-${index}`).trim();
    const wanted = hex.match(/\w\w/g).map((pair) => parseInt(pair, 16));
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    for (let i = 0; i < data.length; i += 4)
      if (data[i + 3] > 40 && wanted.every((part, k) => Math.abs(data[i + k] - part) < 8))
        return true;
    return false;
  };
  await waitUntil(() => figure.locator("canvas").evaluate(hasColour, line), "a line in the chart");
}

/** The bytes of the file that a click on `button` saves. */
export async function downloaded(button) {
  const [download] = await Promise.all([button.page().waitForEvent("download"), button.click()]);
  return readFileSync(await download.path());
}

function findFlaws() {
  const isNamed = (control) =>
    control.labels?.length > 0 || control.ariaLabel || control.textContent.trim() !== "";
  const controls = [...document.querySelectorAll("a, button, input, select, textarea")];
  const { scrollWidth, clientWidth } = document.documentElement;
  return [
    ...(scrollWidth > clientWidth ? [`${scrollWidth} pixels wide in ${clientWidth}`] : []),
    ...controls.filter((each) => !isNamed(each)).map((each) => `no name: ${each.outerHTML}`),
    ...[...document.querySelectorAll("[onerror]")].map((each) => `markup: ${each.outerHTML}`),
    ...(document.body.innerText.match(/\bundefined\b|\bNaN\b|\[object |Invalid Date/g) ?? []),
  ];
}

/** Checks the page as it is, wide and narrow: it fits, its controls have names, and no text became
 * markup. The narrow one is dark. */
export async function look(page, name) {
  const size = page.viewportSize();
  const views = { wide: [WIDE, "light"], narrow: [NARROW, "dark"] };
  await page.locator(".loading").first().waitFor({ state: "detached" });
  for (const [view, [viewport, colorScheme]] of Object.entries(views)) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    await page.evaluate(() => scrollTo(0, 0));
    await page.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
    const folder = process.env.SCREENSHOTS;
    if (folder)
      await page.screenshot({ path: join(folder, `${name}-${view}.png`), fullPage: true });
    assert.deepEqual(await page.evaluate(findFlaws), [], `${name}, ${view}`);
  }
  await page.setViewportSize(size);
  await page.emulateMedia({ colorScheme: "light" });
}
