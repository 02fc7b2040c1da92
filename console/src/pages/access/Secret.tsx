/** A new token, and ways to use it. It is only ever text: a link would put it in an address. */
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { get } from "../../lib/api";
import { time } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { type Ports, queryLine } from "../../lib/shell";
import { identifier } from "../../lib/sql";
import { Loaded, Notice } from "../../ui/states";
import { Snippet } from "../../ui/text";
import { type Issued, holderOf, rightsInWords, trialLine } from "./token";

function Titled(props: { label: string; text: string }): JSX.Element {
  return (
    <div class="field">
      <h3>{props.label}</h3>
      <Snippet {...props} />
    </div>
  );
}

function Trials({ issued, topics }: { issued: Issued; topics: string[] }): JSX.Element {
  const ports = useLoad((signal) => get<Ports>("ports", { signal }), []);
  const sql = issued.contract && `SELECT * FROM ${identifier(issued.contract)} LIMIT 10`;
  return (
    <>
      <p>
        To try it in a terminal, first run <code>read -r TOKEN</code> and paste the token. That
        keeps it out of the shell’s history.
      </p>
      <Loaded load={ports}>
        {(open) => {
          const line = trialLine(issued, location.hostname, open, topics);
          return line && <Titled label="Try it over MQTT" text={line} />;
        }}
      </Loaded>
      {sql && <Titled label="Try it over HTTP" text={queryLine(sql)} />}
    </>
  );
}

export function Secret(props: {
  issued: Issued;
  topics: string[];
  onDone: () => void;
}): JSX.Element {
  const { issued, topics, onDone } = props;
  const { token, expires } = issued;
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
        <Trials issued={issued} topics={topics} />
      )}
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
