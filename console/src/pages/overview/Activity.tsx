/** How many readings there are in each bucket of the recent past, from the rollups. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { DAY, HOUR, MINUTE } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { identifier, instant, records } from "../../lib/sql";
import type { Stream } from "../../lib/streams";
import { Chart } from "../../ui/chart/Chart";
import type { Plot } from "../../ui/chart/model";
import { Segments } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { Loaded } from "../../ui/states";

const STREAMS_MAX = 50;
const RANGES = {
  "1 h": { length: HOUR, step: MINUTE, rollup: "minute" },
  "48 h": { length: 2 * DAY, step: HOUR, rollup: "hour" },
  "7 d": { length: 7 * DAY, step: HOUR, rollup: "hour" },
};
type Range = keyof typeof RANGES;

async function countReadings(streams: string[], range: Range, signal: AbortSignal): Promise<Plot> {
  const { length, step, rollup } = RANGES[range];
  const until = Math.ceil(Date.now() / step) * step;
  const from = until - length;
  const tables = streams.map((name) => `SELECT ts, n FROM ${identifier(`${name}_${rollup}`)}`);
  const rows = await records<{ ts: string; n: number }>(
    `SELECT ts, sum(n) AS n FROM (${tables.join(" UNION ALL ")}) WHERE ts >= ${instant(from)} GROUP BY ts`,
    signal,
  );
  const counts = new Map(rows.map(({ ts, n }) => [Date.parse(ts), n]));
  const x = Array.from({ length: length / step }, (_, i) => from + i * step);
  return {
    x,
    span: { from: from - step / 2, until: until - step / 2 },
    lines: [{ label: "Readings", shape: "bars", values: x.map((at) => counts.get(at) ?? 0) }],
  };
}

export function Activity({ streams }: { streams: Stream[] }): JSX.Element | null {
  const [range, setRange] = useState<Range>("48 h");
  // Even a count would be listed to each resident as a reading of their data.
  const largest = streams
    .filter(({ personal, status }) => !personal && status.readings > 0)
    .sort((a, b) => b.status.readings - a.status.readings);
  // As text, so that only another set of streams makes it load again.
  const names = largest
    .slice(0, STREAMS_MAX)
    .map(({ name }) => name)
    .sort()
    .join();
  const load = useLoad(
    async (signal): Promise<Plot> =>
      names ? countReadings(names.split(","), range, signal) : { x: [], lines: [] },
    [names, range],
    { every: MINUTE, keep: true },
  );
  const limits = [
    largest.length > STREAMS_MAX && `Of the ${STREAMS_MAX} largest streams.`,
    streams.some(({ personal }) => personal) && "Without personal streams.",
  ];
  if (!names) return null;
  const title = `Readings by the ${RANGES[range].rollup}`;
  return (
    <Card
      title={title}
      about={limits.filter(Boolean).join(" ")}
      actions={
        <Segments
          label="Time shown"
          choices={Object.keys(RANGES) as Range[]}
          value={range}
          onChange={setRange}
        />
      }
    >
      <Loaded load={load}>
        {(plot) => <Chart {...plot} label={title} height={150} floor={0} />}
      </Loaded>
    </Card>
  );
}
