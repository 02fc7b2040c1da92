import type { JSX } from "preact";

import { list, unlessAbsent } from "../../lib/api";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import type { FullStream } from "../../lib/streams";
import { Badge } from "../../ui/layout";

const MAKERS = { rules: "rule", processes: "process", models: "model", watches: "watch" };

/** For each stream that the hub itself writes, the kind of what writes it. */
export function useMakers(): Map<string, string> | undefined {
  return useLoad(async (signal) => {
    const lists = Object.entries(MAKERS).map(async ([kinds, kind]) => {
      const reply = list<{ name: string; method?: string }>(kinds, { signal });
      // A k-means model writes nothing, and may have the name of any stream.
      return ((await unlessAbsent(reply, [403])) ?? [])
        .filter(({ method }) => method !== "kmeans")
        .map(({ name }) => [name, kind] as const);
    });
    return new Map((await Promise.all(lists)).flat());
  }, []).data;
}

export function MakerLink({ name, maker }: { name: string; maker: string }): JSX.Element {
  const section = maker === "watch" ? ["network", "watches"] : ["compute"];
  return <a href={href([...section, name])}>its {maker}</a>;
}

export function Marks({ stream, maker }: { stream: FullStream; maker?: string }): JSX.Element {
  return (
    <span class="streams-marks">
      {maker && (
        <Badge>
          {maker === "watch" ? "History" : "Output"} of a {maker}
        </Badge>
      )}
      {!maker && stream.status.automatic && <Badge>Automatic</Badge>}
      {stream.personal && <Badge tone="warn">Personal</Badge>}
      {stream.offer !== undefined && <Badge tone="accent">On offer</Badge>}
    </span>
  );
}
