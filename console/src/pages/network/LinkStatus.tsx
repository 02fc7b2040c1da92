import type { JSX } from "preact";

import { count, duration, number, sentence, words } from "../../lib/format";
import { Badge, Facts } from "../../ui/layout";
import { Warnings } from "../../ui/states";
import { Ago } from "../../ui/text";
import type { Link, Traffic } from "./model";
import { backlog } from "./wording";

const TONES = { connecting: "plain", connected: "good", down: "bad" } as const;

export function LinkState({ state = "connecting" }: Pick<Link["status"], "state">): JSX.Element {
  return <Badge tone={TONES[state]}>{words(state)}</Badge>;
}

/** It stays after the link has mended, so it says when. */
export function LastError({ of }: { of: Traffic }): JSX.Element | null {
  if (!of.last_error) return null;
  return (
    <>
      {sentence(of.last_error)}{" "}
      <small class="muted">
        <Ago at={of.last_error_at} />
      </small>
    </>
  );
}

export function LinkTraffic({ link: { status } }: { link: Link }): JSX.Element {
  const { since, sent, received, repeated, refused, gaps = 0, delay_ms } = status;
  return (
    <>
      <Warnings of={status.warnings} />
      <Facts
        facts={[
          [
            status.state === "down" ? "Went down" : words(status.state ?? "connecting"),
            since && <Ago at={since} />,
          ],
          ["Waiting to go", backlog(status)],
          ["Sent", number(sent)],
          ["Received", number(received)],
          ["Last one took", Boolean(received) && duration(delay_ms)],
          ["Repeats dropped", Boolean(repeated) && number(repeated)],
          ["Refused", Boolean(refused) && number(refused)],
          ["Gaps", gaps > 0 && `Waiting messages were lost ${count(gaps, "time")}`],
          ["Last error", status.last_error && <LastError of={status} />],
        ]}
      />
    </>
  );
}
