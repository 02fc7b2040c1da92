import type { JSX } from "preact";

import { useLoad } from "../../lib/load";
import { records } from "../../lib/sql";
import { Chart } from "../../ui/chart/Chart";
import type { Mark } from "../../ui/chart/model";
import { type View, spanOf } from "../../ui/chart/SpanPicker";
import { Loaded } from "../../ui/states";
import { type Bucket, bandOf, historyQuery } from "./history";
import type { Note, Watch } from "./model";
import { measure, shorten } from "./wording";

interface Props {
  watch: Watch;
  notes: Note[];
  view: View;
  height: number;
  onView?: (view: View) => void;
}

const COUNTS = ["publishers", "subscribers", "publish_rate", "delivery_rate", "count"];
const NOTE_LENGTH = 200;

function markOf({ at, until, text }: Note): Mark {
  const end = until === undefined ? undefined : Date.parse(until);
  return { at: Date.parse(at), until: end, text: shorten(text, NOTE_LENGTH) };
}

function Drawing(props: Props & { buckets: Bucket[] }): JSX.Element {
  const { watch, notes, view, height, onView, buckets } = props;
  const now = Math.max(Date.now(), Date.parse(watch.status.ts ?? "") || 0);
  const span = spanOf(view, now);
  const { x, low, high, incomplete } = bandOf(buckets, watch.status, span, now);
  const text = "Incomplete: part of the network was not counted";
  const gaps = incomplete.map(({ from, until }): Mark => ({ at: from, until, text, tone: "warn" }));
  return (
    <>
      <Chart
        label={`History of ${watch.name}`}
        x={x}
        lines={[{ label: measure(watch), band: { low, high }, shape: "steps" }]}
        marks={[...gaps, ...notes.map(markOf)]}
        floor={COUNTS.includes(watch.metric) ? 0 : undefined}
        span={span}
        height={height}
        onSpan={onView}
      />
      <div class="network-key">
        {low.some((value) => value !== null) ? (
          <small class="band">The true value lies in the band</small>
        ) : (
          <small>No value in the time shown</small>
        )}
        {gaps.length > 0 && <small class="gap">Part of the network not counted</small>}
        {notes.length > 0 && <small class="pin">Note</small>}
      </div>
    </>
  );
}

/** Each query is an entry in the audit trail, so it asks again only after a new report. */
export function WatchBand(props: Props): JSX.Element {
  const { name, status } = props.watch;
  const { view } = props;
  const latest = Date.parse(status.ts ?? "") || 0;
  const isLive = typeof view === "number";
  const [from, until] = isLive ? [0, view] : [view.from, view.until];
  const news = isLive ? latest : Math.min(latest, until);
  const load = useLoad(
    (signal) => {
      const span = isLive ? spanOf(until, Math.max(Date.now(), news)) : { from, until };
      return records<Bucket>(historyQuery(name, span, isLive), signal);
    },
    [name, isLive, from, until, news],
    { keep: true },
  );
  return <Loaded load={load}>{(buckets) => <Drawing {...props} buckets={buckets} />}</Loaded>;
}
