// Users' text stays text wherever the console writes it.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { test } from "node:test";

import { path, remove } from "../../src/lib/api.ts";
import { href, parseRoute } from "../../src/lib/route.ts";
import { word } from "../../src/lib/shell.ts";
import { forSpreadsheets } from "../../src/lib/spreadsheet.ts";
import { cellText, identifier, literal } from "../../src/lib/sql.ts";
import { jumble, seeded } from "../support/random.js";

const AWKWARD = [..."a1 '\"`$()#?&%/\\=+-@;,\t\né😀"];

test("names and queries come back from an address as they went in", () => {
  const random = seeded(1);
  for (let i = 0; i < 500; i++) {
    const text = `x${jumble(random, AWKWARD, 8)}`;
    const { levels, query } = parseRoute(
      new URL(href(["streams", text], { text }), "http://hub").hash,
    );
    assert.deepEqual([levels, query.get("text")], [["streams", text], text]);
    assert.deepEqual(path`a/${text}/b`.split("/").map(decodeURIComponent), ["a", text, "b"]);
  }
  assert.deepEqual(parseRoute("#/streams/%E0").levels, ["streams", "%E0"]);
});

test("a shell takes any text as one word", () => {
  const random = seeded(2);
  const texts = Array.from({ length: 300 }, () => jumble(random, AWKWARD, 8));
  const printed = execSync(`printf '%s\\0' ${texts.map(word).join(" ")}`, { encoding: "utf8" });
  assert.deepEqual(printed.split("\0").slice(0, -1), texts);
});

test("SQL's quotes are doubled, and nested integers stay exact", () => {
  assert.equal(`${identifier('a"b')} ${literal("it's")}`, `"a""b" 'it''s'`);
  assert.equal(
    cellText({ 'a"': [2n ** 63n, null, "x"] }),
    '{"a\\"":[9223372036854775808,null,"x"]}',
  );
});

test("no formula starts, whichever separator a spreadsheet splits on", () => {
  const random = seeded(3);
  const asTheHubWrites = (text) => {
    const guarded = /^[=@+\t-]/.test(text) ? `'${text}` : text;
    return /[,;"\n\t]/.test(text) || guarded !== text ? `"${guarded.replaceAll('"', '""')}"` : text;
  };
  for (let i = 0; i < 5000; i++) {
    const text = jumble(random, [...'a =+-@;\t\n"'], 6);
    const line = forSpreadsheets(`x,${asTheHubWrites(text)}\n`);
    for (const separator of [/[;\n]/, /[\t\n]/, ","])
      for (const cell of line.split(separator)) assert.doesNotMatch(cell, /^[\s"]*[=@+-]/, line);
    assert.equal(line.replaceAll("'", ""), `\ufeffx,${asTheHubWrites(text).replaceAll("'", "")}\n`);
  }
  const plain = 'a,b\n-1.5,"x;y"\n-2,+3\n';
  assert.equal(forSpreadsheets(plain), `\ufeff${plain}`);
});

test("a name of dots is refused, and leads to no other route", async () => {
  await assert.rejects(remove(path`subjects/a/consents/${".."}`), /cannot ask for anything/);
});
