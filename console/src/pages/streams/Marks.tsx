import type { JSX } from "preact";

import { list } from "../../lib/api";
import { useLoad } from "../../lib/load";
import type { FullStream } from "../../lib/streams";
import { Badge } from "../../ui/layout";

const MAKERS = { rules: "rule", processes: "process", models: "model" };

/** For each stream that is a computation's output, the kind of that computation. */
export function useMakers(): Map<string, string> | undefined {
  return useLoad(async (signal) => {
    const lists = Object.entries(MAKERS).map(async ([kinds, kind]) =>
      (await list<{ name: string }>(kinds, { signal })).map(({ name }) => [name, kind] as const),
    );
    return new Map((await Promise.all(lists)).flat());
  }, []).data;
}

export function Marks({ stream, maker }: { stream: FullStream; maker?: string }): JSX.Element {
  return (
    <span class="streams-marks">
      {maker && <Badge>Output of a {maker}</Badge>}
      {!maker && stream.status.automatic && <Badge>Automatic</Badge>}
      {stream.personal && <Badge tone="warn">Personal</Badge>}
      {stream.offer !== undefined && <Badge tone="accent">On offer</Badge>}
    </span>
  );
}
