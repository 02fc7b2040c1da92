import assert from "node:assert/strict";
import { test } from "node:test";

import { goTo, look, shows, signIn, visit } from "./support/browser.js";
import { startHub } from "./support/hub.js";

const heading = (page, name) => page.getByRole("heading", { level: 1, name }).waitFor();
const kept = (page) =>
  page.evaluate(() => JSON.stringify([sessionStorage, localStorage, document.cookie]));

test("a link signs in, and its token stays in neither the address nor a log", async (t) => {
  const hub = await startHub(t);
  const page = await signIn(t, hub.admin);
  assert.equal(page.url(), `${hub.url}/`);
  await page.reload();
  await heading(page, "Overview");
  await goTo(page, "sql");
  await page.getByRole("textbox", { name: "Query" }).fill("SELECT 'a draft'");

  const estate = await hub.addParty("estate");
  await page.goto(`${hub.url}/#token=${estate.token}`);
  await shows(page.getByRole("main"), "What estate has");
  assert.doesNotMatch(await kept(page), /a draft/);
  const cdp = await page.context().newCDPSession(page);
  const { entries } = await cdp.send("Page.getNavigationHistory");
  assert.doesNotMatch(entries.map(({ url }) => url).join(), /weir_/);
  assert.ok(!hub.output.includes(estate.token) && !hub.output.includes(hub.admin.token));

  await page.getByRole("button", { name: "Sign out" }).click();
  await heading(page, "Sign in");
  assert.doesNotMatch(await kept(page), /weir_/);
});

test("the form says why a token is refused, and leads to the page that was asked for", async (t) => {
  const hub = await startHub(t);
  const page = await visit(t, `${hub.url}/#/sql`);
  const attempt = async (token) => {
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
  };
  await attempt("weir_wrong");
  await shows(page.getByRole("alert"), /^The token is not valid on this hub\.$/);
  await look(page, "sign-in");
  await attempt("naïve");
  await shows(page.getByRole("alert"), "not a token");
  await attempt((await hub.admin.post("parties/admin/tokens", { publish: ["#"] })).token);
  await shows(page.getByRole("alert"), "only for MQTT");

  const { token, id } = await hub.admin.post("parties/admin/tokens");
  await page.getByLabel("Stay signed in").check();
  await attempt(` ${token} `);
  await heading(page, "SQL");
  const tab = await page.context().newPage();
  await tab.goto(hub.url);
  await heading(tab, "Overview");

  await hub.admin.call("DELETE", `tokens/${id}`);
  await heading(tab, "Sign in");
  await shows(tab.getByRole("alert"), "not valid");
  assert.doesNotMatch(await kept(tab), /weir_/);
});

test("signing out in one tab leaves no token in any", async (t) => {
  const hub = await startHub(t);
  const page = await visit(t, hub.url);
  await page.waitForFunction(() => document.activeElement.type === "password");
  await page.keyboard.type(hub.admin.token);
  await page.getByLabel("Stay signed in").check();
  await page.keyboard.press("Enter");
  await heading(page, "Overview");
  const tab = await page.context().newPage();
  await tab.goto(`${hub.url}/#token=${(await hub.addParty("estate")).token}`);
  await tab.getByRole("button", { name: "Sign out" }).click();
  for (const each of [tab, page]) {
    await heading(each, "Sign in");
    assert.doesNotMatch(await kept(each), /weir_/);
  }
});

test("the policy lets no markup be made, no script be added and nothing leave", async (t) => {
  const [hub, other] = [await startHub(t), await startHub(t)];
  // Not the page of `visit`, which fails a test on any breach of the policy.
  const page = await (await visit(t, hub.url)).context().newPage();
  for (const address of ["/", "/me"]) {
    await page.goto(hub.url + address);
    const outcomes = await page.evaluate(async (elsewhere) => {
      const attempts = [
        () => (document.body.innerHTML = "<b>bold</b>"),
        () => (document.createElement("script").text = "1"),
        () => fetch(elsewhere, { mode: "no-cors" }),
        () => fetch("healthz"),
      ];
      return (await Promise.allSettled(attempts.map(async (each) => each()))).map(
        ({ status }) => status,
      );
    }, `${other.url}/healthz`);
    assert.deepEqual(outcomes, ["rejected", "rejected", "rejected", "fulfilled"]);
  }
});

test("the keyboard reaches the menu and the content, and the theme is remembered", async (t) => {
  const page = await signIn(t, (await startHub(t)).admin);
  const focused = () =>
    page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
  await page.keyboard.press("Tab");
  assert.equal(await focused(), "Skip to the content");
  for (let i = 0; i < 4; i++) await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await heading(page, "SQL");
  await page.waitForFunction(() => document.activeElement.tagName === "MAIN");
  await page.keyboard.press("Tab");
  assert.equal(await focused(), "Query");

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.getByRole("button", { name: "Use the dark theme" }).click();
  await page.reload();
  await heading(page, "SQL");
  assert.notEqual(await background(), light);
  await goTo(page, "nowhere");
  await heading(page, "No such page");
});
