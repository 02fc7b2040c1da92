/** Small parts that several of this section's pages show. */
import type { JSX } from "preact";

import { href } from "../../lib/route";
import { hubUrl } from "../../lib/shell";
import { Badge, type Tone } from "../../ui/layout";
import { Snippet } from "../../ui/text";
import { type Computation, unitCommand } from "./computations";

export const PARENT = { title: "Rules and processes", href: href(["compute"]) };

export function stateOf({ kind, status }: Computation): [string, Tone] {
  if (status.state === "stalled") return ["Stalled", "bad"];
  if (status.units === 0) return ["No unit", "warn"];
  if (kind === "model" && !status.fitted) return ["Not fitted", "warn"];
  if (status.state === "behind") return ["Catching up", "warn"];
  return [status.state ? "Live" : "Fitted", "good"];
}

export function StateBadge({ item }: { item: Computation }): JSX.Element {
  const [text, tone] = stateOf(item);
  return <Badge tone={tone}>{text}</Badge>;
}

export function StartUnit({ name, party }: { name: string; party: string }): JSX.Element {
  const hub = hubUrl().replace(/\/$/, "");
  return (
    <>
      <Snippet label="Command that starts a unit" text={unitCommand(hub, name)} />
      <p class="muted">
        Run it on any machine, with a token of <strong>{party}</strong> in <code>WEIR_TOKEN</code>.
        Your program reads one task a line, as JSON, and writes one line with its result.
      </p>
    </>
  );
}
