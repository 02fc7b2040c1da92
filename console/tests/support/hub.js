// Runs the built program, and reaches it as programs do.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const WEIR =
  process.env.WEIR ?? fileURLToPath(new URL("../../../build/weir", import.meta.url));
export const PATIENCE = Number(process.env.PATIENCE ?? 60) * 1000;
const SANITIZER_REPORT = /(ERROR|WARNING): \w+Sanitizer|runtime error:/;

export async function waitUntil(condition, what = "the condition", patience = PATIENCE) {
  const deadline = Date.now() + patience;
  for (;;) {
    const result = await condition();
    if (result) return result;
    assert.ok(Date.now() < deadline, `gave up waiting for ${what}`);
    await sleep(50);
  }
}

/** Whoever holds a token. */
export class Party {
  constructor(hub, name, token) {
    Object.assign(this, { hub, name, token });
  }

  /** `route` follows /v1/. Text is sent as it is. Gives the reply's JSON, and must succeed. */
  async call(method, route, body, headers = {}) {
    const reply = await fetch(`${this.hub.url}/v1/${route}`, {
      method,
      headers: { Authorization: `Bearer ${this.token}`, Connection: "close", ...headers },
      body: body?.constructor === Object || Array.isArray(body) ? JSON.stringify(body) : body,
    });
    const text = await reply.text();
    assert.ok(reply.ok, `${method} ${route}: ${text}`);
    return text && JSON.parse(text);
  }

  get(route) {
    return this.call("GET", route);
  }

  put(route, body = {}) {
    return this.call("PUT", route, body);
  }

  post(route, body = {}) {
    return this.call("POST", route, body);
  }

  async sql(sql) {
    return (await this.post("sql", { sql })).rows;
  }

  /** Through Mosquitto's client. */
  publish(topic, ...payloads) {
    const lines = payloads.map((each) => (typeof each === "string" ? each : JSON.stringify(each)));
    const address = ["-h", "127.0.0.1", "-p", this.hub.mqttPort, "-u", this.name, "-P", this.token];
    const input = `${lines.join("\n")}\n`;
    execFileSync("mosquitto_pub", [...address, "-q", "1", "-t", topic, "-l"], {
      input,
      timeout: PATIENCE,
    });
  }
}

class Hub {
  output = "";
  folder = mkdtempSync(join(tmpdir(), "weir-console-"));
  data = join(this.folder, "data");

  async start(command, flags) {
    const ports = ["--mqtt", "127.0.0.1:0", "--http", "127.0.0.1:0"];
    this.process = spawn(WEIR, [command, "--data", this.data, ...ports, ...flags]);
    this.ended = once(this.process, "close");
    for (const pipe of [this.process.stdout, this.process.stderr])
      pipe.on("data", (text) => (this.output += text));
    const addresses = join(this.data, "addresses.json");
    await waitUntil(() => existsSync(addresses) || this.process.exitCode !== null, "the hub");
    assert.equal(this.process.exitCode, null, this.output);
    const { mqtt, http } = JSON.parse(readFileSync(addresses));
    this.url = `http://${http}`;
    this.mqttPort = mqtt.split(":")[1];
    this.admin = new Party(
      this,
      "admin",
      readFileSync(join(this.data, "admin.token"), "utf8").trim(),
    );
  }

  async addParty(name, settings = { topics: [`${name}/#`] }) {
    await this.admin.put(`parties/${name}`, settings);
    return new Party(this, name, (await this.admin.post(`parties/${name}/tokens`)).token);
  }

  async stop() {
    this.process.kill();
    const [status] = await this.ended;
    rmSync(this.folder, { recursive: true, force: true });
    assert.equal(status, 0, this.output);
    assert.doesNotMatch(this.output, SANITIZER_REPORT);
  }
}

/** It stops with the test. */
export async function startHub(t, { command = "serve", flags = [] } = {}) {
  const hub = new Hub();
  t.after(() => hub.stop());
  await hub.start(command, flags);
  return hub;
}
