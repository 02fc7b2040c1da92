/** A new token, and ways to use it. It is only ever text: a link would put it in an address. */
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { get } from "../../lib/api";
import { time } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { word } from "../../lib/shell";
import { identifier } from "../../lib/sql";
import { Loaded, Notice } from "../../ui/states";
import { Snippet } from "../../ui/text";
import { type Broker, type Issued, holderOf, rightsInWords, trialLine } from "./token";

function Titled(props: { label: string; text: string }): JSX.Element {
  return (
    <div class="field">
      <h3>{props.label}</h3>
      <Snippet {...props} />
    </div>
  );
}

function Mosquitto({ issued, topics }: { issued: Issued; topics: string[] }): JSX.Element {
  const ports = useLoad((signal) => get<Omit<Broker, "host">>("ports", { signal }), []);
  return (
    <Loaded load={ports}>
      {(open) => {
        // Whoever reached this page without TLS may well have no certificate to trust.
        const mqtts = location.protocol === "https:" || !open.mqtt ? open.mqtts : undefined;
        const line = trialLine(issued, { ...open, mqtts, host: location.hostname }, topics);
        return line && <Titled label="Try it over MQTT" text={line} />;
      }}
    </Loaded>
  );
}

function curlLine(token: string, contract: string): string {
  const sql = `q=SELECT * FROM ${identifier(contract)} LIMIT 10`;
  const url = new URL("v1/sql", location.href).href;
  const words = [
    "curl",
    "-G",
    "-H",
    `Authorization: Bearer ${token}`,
    "--data-urlencode",
    sql,
    url,
  ];
  return words.map(word).join(" ");
}

export function Secret(props: {
  issued: Issued;
  topics: string[];
  onDone: () => void;
}): JSX.Element {
  const { issued, topics, onDone } = props;
  const { token, contract, expires } = issued;
  const whole = useRef<HTMLDivElement>(null);
  useEffect(() => whole.current?.querySelector("button")?.focus(), []);
  return (
    <div class="stack" ref={whole}>
      <Notice tone="warn">The hub does not keep it, so it cannot be shown again.</Notice>
      <Titled label="Token" text={token} />
      {holderOf(issued) === "person" ? (
        <Titled
          label="Sign-in link"
          text={`${location.origin}${location.pathname}#token=${token}`}
        />
      ) : (
        <Mosquitto issued={issued} topics={topics} />
      )}
      {contract && <Titled label="Try it over HTTP" text={curlLine(token, contract)} />}
      <p class="muted">
        {rightsInWords(issued)}. {expires ? `It expires on ${time(expires)}.` : "It never expires."}
      </p>
      <div class="row">
        <button class="primary" onClick={onDone}>
          Done
        </button>
      </div>
    </div>
  );
}
