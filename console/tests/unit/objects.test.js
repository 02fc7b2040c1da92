import assert from "node:assert/strict";
import { test } from "node:test";

import { draftOf, settingsOf } from "../../src/pages/objects/bucket.ts";
import {
  levelsOf,
  metaHeaders,
  objectRoute,
  previewKind,
  storletQuery,
} from "../../src/pages/objects/object.ts";

const asSent = (value) => JSON.parse(JSON.stringify(value));

test("a key's URL names just that key", () => {
  const parts = ["", ".", "/", "\\", "%2e", "%", "?", "#", " ", "\t", "é", "a"];
  const longer = (keys) => keys.flatMap((key) => parts.map((part) => key + part));
  for (const key of new Set(longer(longer(longer(parts))))) {
    // `send` refuses the last two.
    if (["", ".", ".."].includes(key)) continue;
    const { pathname } = new URL(objectRoute("files", key), "http://hub/v1/");
    assert.equal(decodeURIComponent(pathname), `/v1/objects/files/${key}`);
    assert.equal(
      levelsOf(key)
        .map(({ text }) => text)
        .join(""),
      key,
    );
  }
  assert.throws(() => objectRoute("files", ""), /key/);
  for (const bucket of ["", ".", "..", "a/b"])
    assert.throws(() => objectRoute(bucket, "parties"), /no bucket/);
});

test("metadata travels as UTF-8, or is refused by name", () => {
  const headers = new Headers(
    metaHeaders([
      ["Camera_Id", "東門 à"],
      ["", ""],
    ]),
  );
  assert.equal(Buffer.from(headers.get("X-Meta-camera-id"), "latin1").toString(), "東門 à");
  assert.throws(() => metaHeaders([["café", "x"]]), /"café"/);
  assert.throws(
    () =>
      metaHeaders([
        ["a-b", "1"],
        ["A_B", "2"],
      ]),
    /twice/,
  );
  assert.throws(() => metaHeaders([["", "1"]]), /no name/);
  for (const value of ["a\r\nb: c", "\0", "\ud800"])
    assert.throws(() => metaHeaders([["note", value]]), /"note"/);
});

test("a parameter's name cannot add to the query", () => {
  for (const name of ["a&storlet", "a#", "storlet"])
    assert.throws(() => storletQuery("top", [[name, "1"]]), /no parameter/);
});

test("only raster images are pictures", () => {
  const types = ["IMAGE/PNG; a=b", "image/svg+xml", "text/html", "application/pdf", undefined];
  assert.deepEqual(types.map(previewKind), ["picture", "text", "text", undefined, undefined]);
});

const BUCKET = {
  owner: "city",
  quota: "50GB",
  meta: { taken: "time" },
  access: {
    constructor: "RAW",
    gate: "none",
    press: { storlet: "top", parameters: { lines: 3, where: " a\nb" }, meta: ["taken"] },
  },
  writers: ["gate", "camera"],
  storlets: [],
  on_write: { storlet: "shrink", choose: ["width", "height"] },
  later: true,
};

test("a bucket's form changes only what was changed in it", () => {
  const draft = draftOf(BUCKET);
  assert.deepEqual(settingsOf(BUCKET, draft), BUCKET);
  const grants = draft.grants.filter(({ party }) => party !== "constructor");
  assert.deepEqual(
    asSent(settingsOf(BUCKET, { ...draft, grants, quota: "" })),
    asSent({ ...BUCKET, quota: undefined, access: { press: BUCKET.access.press } }),
  );
  assert.throws(() => settingsOf(BUCKET, { ...draft, grants: [...grants, grants[0]] }), /twice/);
});
