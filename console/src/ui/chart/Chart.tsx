import "uplot/dist/uPlot.min.css";
import "./chart.css";

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";

import { symbol } from "../../lib/format";
import { useTheme } from "../../lib/theme";
import { type Plot, type Span, pan, zoom } from "./model";
import { dataOf, optionsOf } from "./options";
import { Legend, type Pointer, Readout } from "./Readout";

interface Props extends Plot {
  /** What it shows, for those who cannot see it. */
  label: string;
  height?: number;
  /** Lets the user drag over a stretch, double-click to zoom out, and use + - and the arrows. */
  onSpan?: (span: Span) => void;
  /** By default there is one for several lines. */
  legend?: boolean;
}

const MOVES: Record<string, (span: Span) => Span> = {
  "+": (span) => zoom(span, 1 / 2),
  "=": (span) => zoom(span, 1 / 2),
  "-": (span) => zoom(span, 2),
  ArrowLeft: (span) => pan(span, -1 / 4),
  ArrowRight: (span) => pan(span, 1 / 4),
};
const SLACK_PIXELS = 6;

function pointerOf(chart: uPlot): Pointer | undefined {
  const left = chart.cursor.left ?? -1;
  if (left < 0) return undefined;
  const at = chart.posToVal(left, "x");
  const reach = chart.posToVal(left + SLACK_PIXELS, "x") - at;
  return { at, reach, share: left / chart.over.clientWidth };
}

function create(host: HTMLElement, current: () => Props, point: (at?: Pointer) => void): uPlot {
  const options = optionsOf(current);
  const size = (): { width: number; height: number } => ({
    width: host.clientWidth,
    height: host.clientHeight,
  });
  const choose = (chart: uPlot): void => {
    const { left, width } = chart.select;
    const at = (position: number): number => Math.round(chart.posToVal(position, "x"));
    if (width >= SLACK_PIXELS)
      current().onSpan?.(zoom({ from: at(left), until: at(left + width) }, 1));
    chart.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  };
  const observer = new ResizeObserver(() => chart.setSize(size()));
  const drag = { x: current().onSpan !== undefined, y: false, setScale: false };
  const chart = new uPlot(
    {
      ...options,
      ...size(),
      cursor: { y: false, points: { show: false }, drag, bind: { dblclick: () => null } },
      hooks: {
        ...options.hooks,
        setCursor: [(each) => point(pointerOf(each))],
        setSelect: [choose],
        destroy: [() => observer.disconnect()],
      },
    },
    dataOf(current()),
    host,
  );
  observer.observe(host);
  return chart;
}

/** Apart from the figure, so that moving the pointer does not draw the lines again. */
function Canvas({ plot }: { plot: Props }): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  const chart = useRef<uPlot>();
  const latest = useRef(plot);
  latest.current = plot;
  const [pointer, setPointer] = useState<Pointer>();
  const theme = useTheme();
  const build = JSON.stringify([
    plot.isPlain,
    plot.lines.map((line) => [line.shape, line.colour, !line.values]),
  ]);
  useLayoutEffect(() => {
    if (host.current) chart.current = create(host.current, () => latest.current, setPointer);
    return () => chart.current?.destroy();
  }, [theme, build]);
  useLayoutEffect(() => chart.current?.setData(dataOf(plot)), [plot]);
  return (
    <div class="canvas">
      <div ref={host} style={{ height: `${plot.height ?? 220}px` }} />
      {pointer && plot.x.length > 0 && <Readout plot={plot} pointer={pointer} />}
    </div>
  );
}

export function Chart(props: Props): JSX.Element {
  const { label, x, lines, unit, onSpan, legend = lines.length > 1 } = props;
  const span = props.span ?? { from: x[0] ?? 0, until: x.at(-1) ?? 0 };
  const press = (event: KeyboardEvent): void => {
    const move = MOVES[event.key];
    if (!move || !onSpan || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    onSpan(move(span));
  };
  return (
    <figure
      class="chart"
      aria-label={label}
      aria-keyshortcuts={onSpan && "Plus - ArrowLeft ArrowRight"}
      tabIndex={onSpan && 0}
      onKeyDown={press}
      onDblClick={() => onSpan?.(zoom(span, 4))}
    >
      {/* The line stays without a unit, so that charts side by side are level. */}
      <small class="muted">{unit ? symbol(unit) : "\u00a0"}</small>
      <Canvas plot={props} />
      {legend && <Legend lines={lines} />}
    </figure>
  );
}
