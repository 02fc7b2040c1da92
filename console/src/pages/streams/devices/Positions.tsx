import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { HOUR, SECOND, quantity, shorten, time } from "../../../lib/format";
import { useNews } from "../../../lib/news";
import type { FullStream } from "../../../lib/streams";
import { COLOURS } from "../../../ui/chart/model";
import { Card } from "../../../ui/layout";
import { Problem } from "../../../ui/states";
import { useSteady } from "../steady";
import type { Device } from "./device";
import {
  LABEL_OFFSET,
  type Place,
  type Projection,
  type Size,
  fit,
  isOnEarth,
  placeLabels,
} from "./projection";
import { TRAIL_POINTS, type Trails, loadTrails } from "./trails";

export type Located = Place & { device: string; ts: string };

const TRAILS_MAX = 40;
const TRAIL_REACH = 24 * HOUR;
const LABEL_LETTERS = 30;

export function locatedOf(devices: Device[]): Located[] {
  return devices.flatMap(({ device, location }) =>
    location && isOnEarth(location) ? [{ device, ...location }] : [],
  );
}

function Graticule({ projection, size }: { projection: Projection; size: Size }): JSX.Element {
  const { meridians, parallels, scale } = projection;
  const { width, height } = size;
  const isFar = scale.metres >= 1000;
  return (
    <g class="streams-graticule">
      {meridians.map(({ at, label }) => (
        <g key={at}>
          <line x1={at} x2={at} y2={height} />
          {at > 60 && at < width - 70 && (
            <text x={at + 4} y={14}>
              {label}
            </text>
          )}
        </g>
      ))}
      {parallels.map(({ at, label }) => (
        <g key={at}>
          <line y1={at} y2={at} x2={width} />
          {at > 30 && (
            <text x={6} y={at - 4}>
              {label}
            </text>
          )}
        </g>
      ))}
      <path d={`M${width - 14} ${height - 18}v5h${-scale.pixels}v-5`} />
      <text x={width - 20} y={height - 19} text-anchor="end">
        {isFar ? quantity(scale.metres / 1000, "km") : quantity(scale.metres, "m")}
      </text>
    </g>
  );
}

function Plot(props: { located: Located[]; trails?: Trails; size: Size }): JSX.Element {
  const { located, trails, size } = props;
  const trailOf = (each: Located): Place[] => [...(trails?.get(each.device) ?? []), each];
  const projection = fit(located.flatMap(trailOf), size);
  const marks = located.map((each, i) => ({
    ...projection.project(each),
    label: shorten(each.device, LABEL_LETTERS),
    title: `${each.device}: ${each.lat}, ${each.lon} on ${time(each.ts)}`,
    trail: trailOf(each)
      .map(projection.project)
      .map(({ x, y }) => `${x},${y}`)
      .join(" "),
    style: { color: `var(--series-${i % COLOURS})` },
  }));
  const anchors = placeLabels(marks, size.width);
  return (
    <svg {...size} role="img" aria-label="The last position of each device">
      <Graticule projection={projection} size={size} />
      {marks.map(({ trail, style }, i) => (
        <polyline key={i} points={trail} style={style} />
      ))}
      {marks.map(({ x, y, label, title, style }, i) => (
        <g key={i} class="streams-mark" style={style}>
          <title>{title}</title>
          <circle cx={x} cy={y} r={5} />
          {anchors[i] && (
            <text
              x={x + (anchors[i] === "end" ? -1 : 1) * LABEL_OFFSET}
              y={y + 4}
              text-anchor={anchors[i]}
            >
              {label}
            </text>
          )}
        </g>
      ))}
    </svg>
  );
}

/** There must be a located device. */
export function Positions({
  stream,
  located,
}: {
  stream: FullStream;
  located: Located[];
}): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState<Size>();
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      const { width = 0, height = 0 } = entry?.contentRect ?? {};
      if (width > 0) setSize({ width, height });
    });
    if (host.current) observer.observe(host.current);
    return () => observer.disconnect();
  }, []);
  const { name, status } = stream;
  const followed = located.slice(0, TRAILS_MAX);
  const devices = useSteady(followed.map(({ device }) => device));
  const newest = Math.min(Math.max(...followed.map(({ ts }) => Date.parse(ts))), Date.now());
  const since = newest - (newest % HOUR) - TRAIL_REACH;
  const trails = useNews(
    (signal) => loadTrails(name, devices, since, signal),
    [name, devices, since],
    status.readings,
    { every: 20 * SECOND, keep: true },
  );
  const whose = located.length > TRAILS_MAX ? `The first ${TRAILS_MAX} have` : "Each has";
  return (
    <Card
      title="Positions"
      about={`Where the devices last were. ${whose} a trail of up to ${TRAIL_POINTS} recent positions, at most one a minute.`}
    >
      <Problem error={trails.error} retry={trails.reload} />
      <div ref={host} class="streams-positions">
        {size && <Plot located={located} trails={trails.data} size={size} />}
      </div>
    </Card>
  );
}
