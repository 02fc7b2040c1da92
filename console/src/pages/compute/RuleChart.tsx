/** A field of a rule's input, with the stretches for which the rule would have been raised. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { useLoad } from "../../lib/load";
import { records } from "../../lib/sql";
import { Chart } from "../../ui/chart/Chart";
import type { Line, Mark, Span } from "../../ui/chart/model";
import { SelectField } from "../../ui/fields";
import { Loaded } from "../../ui/states";
import { inputsOf } from "./computations";
import { type Episode, episodesAbout } from "./episodes";
import { inputSql, limitsIn, watchedField } from "./plots";
import { type Source, fieldsOf, isNumber } from "./sources";
import type { Outcome } from "./trials";

interface Bucket {
  moment: number;
  mean: number;
  low: number;
  high: number;
}

interface Props {
  outcome: Outcome;
  episodes: Episode[];
  sources: Source[];
}

const DEVICES_MAX = 200;

function lineOf(label: string, buckets: Bucket[]): Line {
  const of = (key: keyof Bucket): number[] => buckets.map((bucket) => bucket[key]);
  return { label, values: of("mean"), band: { low: of("low"), high: of("high") } };
}

/** One that was not cleared runs to the end of what is known. */
function marksOf(episodes: Episode[], { counts, outputs, stopped }: Outcome, end: number): Mark[] {
  const isWhole = outputs.length === counts.outputs && !stopped;
  const known = isWhole ? end : Date.parse(outputs.at(-1)?.ts ?? "");
  return episodes.map(({ device, group, raised, cleared, state }) => ({
    at: raised,
    until: state === "open" ? Math.max(known, raised) : cleared,
    text: `Raised for ${group ?? device}`,
    tone: "bad",
  }));
}

/** From the first reading or alert to the last: a silence is raised after its last reading. */
function spanAround(buckets: Bucket[], episodes: Episode[]): Span | undefined {
  const times = [...buckets.map(({ moment }) => moment), ...episodes.map(({ raised }) => raised)];
  const [from, until] = [Math.min(...times), Math.max(...times)];
  return from < until ? { from, until: until + (until - from) / 100 } : undefined;
}

export function RuleChart({ outcome, episodes, sources }: Props): JSX.Element | null {
  const { tried, stretch } = outcome;
  const inputs = sources.filter(({ name }) => inputsOf(tried).includes(name));
  const fields = fieldsOf(inputs, inputsOf(tried)).filter(isNumber);
  const names = fields.map(({ name }) => name);
  const alerted = episodes.map((episode) => episode.device);
  const devices = stretch.device ? [stretch.device] : [...new Set(alerted)].slice(0, DEVICES_MAX);
  const [field, setField] = useState(watchedField(tried.when ?? "", names) ?? names[0] ?? "");
  const [device, setDevice] = useState(devices[0] ?? "");
  const [zoomed, setZoomed] = useState<Span>();
  const table = inputs.find((input) => input.fields.some(({ name }) => name === field))?.name;
  const sql = table && inputSql(table, field, { ...stretch, ...zoomed, device });
  const load = useLoad(async (signal) => (sql ? records<Bucket>(sql, signal) : []), [sql], {
    keep: true,
  });
  if (!table) return null;
  const shown = device ? episodesAbout(episodes, device) : episodes;
  const chart = (buckets: Bucket[]): JSX.Element => {
    const span = zoomed ?? spanAround(buckets, shown);
    return (
      <Chart
        label={`${field}, with the alerts marked`}
        x={buckets.map(({ moment }) => moment)}
        lines={[lineOf(field, buckets)]}
        unit={fields.find(({ name }) => name === field)?.unit}
        levels={limitsIn(tried.when ?? "", field)}
        marks={marksOf(shown, outcome, stretch.until ?? Math.max(Date.now(), span?.until ?? 0))}
        span={span}
        onSpan={setZoomed}
      />
    );
  };
  return (
    <div class="compute-inset stack">
      <div class="row">
        <SelectField label="Field shown" bare choices={names} value={field} onChange={setField} />
        <SelectField
          label="Device shown"
          bare
          choices={stretch.device ? devices : [["", "All devices"], ...devices]}
          value={device}
          onChange={setDevice}
        />
        {zoomed && (
          <button type="button" onClick={() => setZoomed(undefined)}>
            Show all
          </button>
        )}
        <small class="muted">Red marks when an alert would have stood. Drag to zoom in.</small>
      </div>
      <Loaded load={load}>{chart}</Loaded>
    </div>
  );
}
