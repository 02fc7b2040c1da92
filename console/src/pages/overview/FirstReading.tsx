/** What a party with no readings is shown: lines that send one. */
import type { JSX } from "preact";

import { get, path } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import { type Ports, curlLine, mosquittoLine, topicWithin } from "../../lib/shell";
import { Card } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { Snippet } from "../../ui/text";

export function FirstReading(): JSX.Element {
  const { party, admin } = useCaller();
  const load = useLoad(
    (signal) =>
      Promise.all([
        get<Ports>("ports", { signal }),
        get<{ topics?: string[] }>(path`parties/${party}`, { signal }),
      ]),
    [party],
  );
  const lines = ([ports, { topics = [] }]: NonNullable<typeof load.data>): JSX.Element => {
    const filter = admin ? "sensors/#" : topics[0];
    const mqtt = filter && mosquittoLine(location.hostname, ports, party, topicWithin(filter));
    return (
      <>
        <h3>1. In a terminal, set your token</h3>
        <Snippet
          label="Token"
          text={admin ? "TOKEN=$(cat weir-data/admin.token)" : "TOKEN=weir_…"}
        />
        <h3>2. Send a reading{mqtt && " over MQTT"}</h3>
        {mqtt && <Snippet label="MQTT" text={mqtt} />}
        {mqtt && <h3>Or over HTTP</h3>}
        <Snippet
          label="HTTP"
          text={curlLine(admin ? "sensors" : `${party.slice(0, 40)}_sensors`)}
        />
      </>
    );
  };
  return (
    <Card
      title="Send your first reading"
      about="Nothing needs setting up: the hub makes a stream, and works out its fields. This page changes when the reading arrives."
    >
      <Loaded load={load}>{lines}</Loaded>
      <p class="muted">
        You can also <a href={href(["streams"], { import: 1 })}>import a CSV file</a>, or find
        others' data in the <a href={href(["market"])}>market</a>.
      </p>
    </Card>
  );
}
