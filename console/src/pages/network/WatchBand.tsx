import type { JSX } from "preact";

import { HOUR, shorten } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { useNews } from "../../lib/news";
import { records } from "../../lib/sql";
import { Chart } from "../../ui/chart/Chart";
import type { Mark } from "../../ui/chart/model";
import { type View, readView, spanOf } from "../../ui/chart/view";
import { Loaded } from "../../ui/states";
import { type Bucket, bandOf, beginningQuery, historyQuery } from "./history";
import type { Note, Watch } from "./model";
import { REFRESH } from "./survey";
import { openingView } from "./view";
import { measure } from "./wording";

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

/** The view in the address, or else one that suits these watches' history, once that is known. */
export function useView(watches: Watch[], query: URLSearchParams): View | undefined {
  const chosen = readView(query);
  const sql = chosen ? undefined : beginningQuery(watches.map((watch) => watch.name));
  const { data, error } = useLoad(
    async (signal) => {
      const [first] = sql ? await records<{ at: number | null }>(sql, signal) : [];
      return first?.at ?? Date.now();
    },
    [sql],
  );
  // The bands say what is wrong with a history that cannot be read.
  if (chosen ?? error) return chosen ?? HOUR;
  return data === undefined ? undefined : openingView(Date.now() - data);
}

/** Each query is an entry in the audit trail, so it asks again only after a new report. */
export function WatchBand(props: Props): JSX.Element {
  const { name, status } = props.watch;
  const { view } = props;
  const latest = Date.parse(status.ts ?? "") || 0;
  const isLive = typeof view === "number";
  const [from, until] = isLive ? [0, view] : [view.from, view.until];
  const news = isLive ? latest : Math.min(latest, until);
  const load = useNews(
    (signal) => {
      const span = isLive ? spanOf(until, Math.max(Date.now(), news)) : { from, until };
      return records<Bucket>(historyQuery(name, span, isLive), signal);
    },
    [name, isLive, from, until],
    news,
    { every: REFRESH, keep: true },
  );
  return <Loaded load={load}>{(buckets) => <Drawing {...props} buckets={buckets} />}</Loaded>;
}
