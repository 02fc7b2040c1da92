import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";

import { parseDuration, time } from "../../../lib/format";
import { useNews } from "../../../lib/news";
import type { FullStream } from "../../../lib/streams";
import type { Span } from "../../../ui/chart/model";
import { SpanPicker } from "../../../ui/chart/SpanPicker";
import { type View, spanOf } from "../../../ui/chart/view";
import { Badge } from "../../../ui/layout";
import { Loaded, Notice } from "../../../ui/states";
import { useSteady } from "../steady";
import { FieldChart } from "./FieldChart";
import { type Request, type Survey, seriesLoader } from "./load";
import { type Sort, sortOf } from "./series";
import { keepOf, pointsFor, refreshEvery, viewOf } from "./tiers";

interface BoardProps {
  stream: FullStream;
  isStale: boolean;
  devices: string[];
  fields: string[];
  view: View;
  found: Survey;
  onView: (view?: View) => void;
  choosers: ComponentChildren;
}

const SORTS: Sort[] = ["gauge", "counter", "switch"];

/** Of each chart, in pixels. The width is a rough one: more than two charts stand in columns. */
function sizeOf(fields: string[]): { isGrid: boolean; width: number; height: number } {
  const isGrid = fields.length > 2;
  return { isGrid, width: Math.min(innerWidth, isGrid ? 500 : 1000), height: isGrid ? 190 : 260 };
}

function requestOf({ stream, devices, fields, view, found }: BoardProps): Request {
  const groups = SORTS.map((sort) => ({
    stream: stream.name,
    sort,
    devices,
    fields: fields.filter((field) => sortOf(stream, field) === sort),
  }));
  return {
    groups: groups.filter((group) => group.fields.length > 0),
    view,
    points: pointsFor(sizeOf(fields).width, devices.length),
    pace: parseDuration(stream.every ?? "") ?? found.pace,
    keep: keepOf(stream),
  };
}

/** A live chart has room on its right for the newest point. */
function shownSpan(view: View): Span {
  const span = spanOf(view);
  return typeof view === "number" ? { ...span, until: span.until + view / 100 } : span;
}

export function Board(props: BoardProps): JSX.Element {
  const { stream, isStale, fields, view, found, onView, choosers } = props;
  const request = useSteady(requestOf(props));
  const loader = useMemo(() => seriesLoader(request), [request]);
  const isLive = typeof view === "number";
  const every = isLive ? refreshEvery(view) : undefined;
  const load = useNews((signal) => loader(signal), [loader], stream.status.readings, {
    every,
    keep: true,
  });
  const { isGrid, height } = sizeOf(fields);
  const common = { stream, span: shownSpan(view), height, isLive };
  return (
    <>
      <div class="row apart">
        <div class="row">
          <SpanPicker view={view} onChange={onView} />
          {isLive && (
            <Badge tone={isStale ? "warn" : "good"}>{isStale ? "Not updating" : "Live"}</Badge>
          )}
        </div>
        <div class="row">{choosers}</div>
      </div>
      {found.data && load.data?.every(({ rows }) => rows.length === 0) && (
        <Notice tone="plain">
          <span class="row apart">
            Nothing in this time. There are readings from {time(found.data.from)}.
            <button type="button" class="small" onClick={() => onView()}>
              Go to the readings
            </button>
          </span>
        </Notice>
      )}
      {load.data?.some(({ isCut }) => isCut) && (
        <Notice>This time holds too many days to draw, so only the latest are shown.</Notice>
      )}
      <Loaded load={load}>
        {(all) => (
          <div class={isGrid ? "columns even" : "stack"}>
            {fields.map((field) => {
              const series = all.find(({ group }) => group.fields.includes(field));
              return (
                series && (
                  <FieldChart
                    key={field}
                    {...common}
                    field={field}
                    series={series}
                    onSpan={(span) => onView(viewOf(span, Date.now()))}
                  />
                )
              );
            })}
          </div>
        )}
      </Loaded>
      <small class="muted">
        Drag across a chart to zoom in, and double-click to zoom out. With a chart in focus, + and −
        zoom, and the arrows move.
      </small>
    </>
  );
}
