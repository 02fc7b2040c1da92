/** The row of figures, and what is wrong with the hub itself. */
import type { JSX } from "preact";

import { NONE, bytes, count, number } from "../../lib/format";
import { href } from "../../lib/route";
import { Stat } from "../../ui/layout";
import { Notice } from "../../ui/states";
import { type Pulse, type Rates, sum } from "./pulse";

const LOW_DISK = 2 ** 30;
const HIGH_LAG = 1_000_000;

export function perSecond(rate: number | undefined): string {
  if (rate === undefined) return NONE;
  return `${number(Number(rate.toFixed(rate < 10 ? 1 : 0)))}/s`;
}

export function Figures({ pulse, rates }: { pulse: Pulse; rates?: Rates }): JSX.Element {
  const { streams, metrics } = pulse;
  const total = (key: "readings" | "rejects" | "bytes"): number =>
    sum(streams, ({ status }) => status[key]);
  const [lag, free, clients] = ["refine_lag_records", "disk_free_bytes", "mqtt_clients"].map(
    (name) => metrics.get(name),
  );
  return (
    <div class="stats">
      <Stat
        label="Readings"
        value={perSecond(rates?.readings)}
        note={`${number(total("readings"))} stored`}
      />
      <Stat
        label="Rejects"
        value={perSecond(rates?.rejects)}
        note={`${number(total("rejects"))} kept, with reasons`}
        tone={rates?.rejects ? "warn" : "plain"}
      />
      {lag !== undefined && (
        <Stat
          label="Lag"
          value={number(lag)}
          note="messages not yet in a table"
          tone={lag > HIGH_LAG ? "warn" : "plain"}
        />
      )}
      {clients !== undefined && (
        <Stat
          label="MQTT clients"
          value={number(clients)}
          note={count(metrics.get("mqtt_subscriptions") ?? 0, "subscription")}
        />
      )}
      {free === undefined ? (
        <Stat
          label="History"
          value={bytes(total("bytes"))}
          note={`in ${count(streams.length, "stream")}`}
        />
      ) : (
        <Stat
          label="Free disk"
          value={bytes(free)}
          note={`history ${bytes(total("bytes"))}, log ${bytes(metrics.get("log_bytes"))}`}
          tone={free < LOW_DISK ? "bad" : "plain"}
        />
      )}
    </div>
  );
}

export function Troubles({ metrics }: Pick<Pulse, "metrics">): JSX.Element {
  const damaged = metrics.get("log_damaged_ranges_total") ?? 0;
  const down = metrics.get("links_down") ?? 0;
  return (
    <>
      {metrics.get("log_writable") === 0 && (
        <Notice tone="bad">
          The hub refuses messages, because its disk is full or has failed.
        </Notice>
      )}
      {damaged > 0 && (
        <Notice tone="bad">
          The log has {count(damaged, "damaged part")}. The hub's output says where.
        </Notice>
      )}
      {metrics.get("store_failing") === 1 && (
        <Notice tone="warn">
          The object store cannot be written. Meanwhile {bytes(metrics.get("store_waiting_bytes"))}{" "}
          waits on the hub's disk.
        </Notice>
      )}
      {down > 0 && (
        <Notice tone="warn">
          {count(down, "link is", "links are")} down.{" "}
          <a href={href(["network"])}>See the network</a>
        </Notice>
      )}
    </>
  );
}
