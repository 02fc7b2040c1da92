import assert from "node:assert/strict";
import { test } from "node:test";

import { factsOf, summaryOf } from "../../src/pages/access/detail.ts";
import { draftOf, policyInWords, policyOf } from "../../src/pages/access/policy.ts";
import { rightsInWords, termsOf, trialLine } from "../../src/pages/access/token.ts";
import { filterOf, trailSql } from "../../src/pages/access/trail.ts";

const asSent = (value) => JSON.parse(JSON.stringify(value));
const BLANK = { username: "", publish: "", subscribe: "", deny: "", contract: "", expires: "" };

test("a blank form for a device or an application never asks for a whole party's rights", () => {
  assert.throws(
    () => termsOf({ ...BLANK, holder: "device", publish: " \n", deny: "a/#" }),
    /topic/,
  );
  assert.throws(() => termsOf({ ...BLANK, holder: "application" }), /contract/);
});

test("terms that were typed for another kind of holder are not sent", () => {
  const draft = { ...BLANK, publish: "a/#", contract: "study", expires: "1d" };
  const sent = (holder) => asSent(termsOf({ ...draft, holder }));
  assert.deepEqual(sent("person"), { expires: "1d" });
  assert.deepEqual(sent("device"), { expires: "1d", publish: ["a/#"] });
  assert.deepEqual(sent("application"), { expires: "1d", contract: "study" });
});

test("rights are told apart", () => {
  const words = (terms) => rightsInWords({ party: "estate", proof: "token", ...terms });
  assert.equal(words({ proof: "password" }), "All that estate may do over MQTT");
  assert.equal(words({ publish: [], subscribe: [] }), "Only connect");
  assert.equal(
    words({ publish: ["#"], subscribe: [], deny: ["a", "b"] }),
    "Publish on #. Never on a and b",
  );
});

test("the sample topic is one that both the token and its party allow", () => {
  const topic = (filter) => {
    const issued = { username: "flat1", publish: [filter] };
    const line = trialLine(issued, "hub", { mqtt: 1 }, ["estate/#", "shared/estate/#"]);
    return /-t (\S+)/.exec(line)[1];
  };
  assert.equal(topic("#"), "estate/test");
  assert.equal(topic("shared/#"), "shared/estate/test");
  assert.equal(topic("+/heat/%u/%c"), "estate/heat/flat1/client1");
  assert.equal(topic("estate/%%u"), "'estate/%u'");
});

const POLICY = {
  name: "campus",
  owner: "estate",
  effect: "deny",
  parties: "university",
  actions: ["read"],
  resources: ["topic/ends in a space "],
  zone: "Europe/London",
  unless: [{ days: "mon-fri", hours: ["08:00-18:00"] }, { actions: "subscribe" }],
};

test("a policy reads as a sentence", () => {
  assert.equal(policyInWords({ effect: "alert" }), "Alerts on any access.");
  assert.equal(
    policyInWords({ ...POLICY, resources: "stream/heat" }),
    "Denies any read of stream/heat by university, except on mon-fri during 08:00-18:00 (Europe/London); or any subscribe.",
  );
});

test("a policy's form changes only what was typed", () => {
  for (const unless of [POLICY.unless, [POLICY.unless[0]], POLICY.unless[0]])
    assert.deepEqual(asSent(policyOf(draftOf({ ...POLICY, unless }))), { ...POLICY, unless });
  const draft = draftOf(POLICY);
  draft.rule.edits = { parties: "", days: "sat\nsun" };
  assert.deepEqual(
    asSent(policyOf({ ...draft, exceptions: [] })),
    asSent({ ...POLICY, parties: undefined, days: ["sat", "sun"], unless: undefined }),
  );
});

test("nothing in an address becomes SQL, and the query is always bounded", () => {
  const sql = (query, before) => trailSql(filterOf(new URLSearchParams(query)), "uni", 51, before);
  assert.equal(sql("span=1; DROP", "1 OR true"), sql(""));
  assert.match(sql(""), /ts >= now\(\) - INTERVAL 168 HOUR.* LIMIT 51$/);
  assert.doesNotMatch(sql("span=between&from=DROP&until=2027-01-01T00:00Z"), /DROP|ts >=/);
  assert.match(sql("outcome=a'b"), /outcome = 'a''b'/);
  assert.doesNotMatch(sql("action=query"), /<> 'query'/);
});

test("a detail is put in words, whatever it holds", () => {
  const flood = {
    entry: 8,
    count: 512,
    among: [
      { from: "a", count: 500 },
      { from: "b", count: 12 },
    ],
  };
  assert.equal(
    summaryOf(JSON.stringify(flood)),
    "Times: 512 · Among: from a, count 500; from b, count 12",
  );
  assert.equal(summaryOf('{"from":"a","created":false,"changed":["topics"]}'), "Changed: topics");
  assert.deepEqual(factsOf('{"entry":1,'), [["Unreadable", '{"entry":1,']]);
});
