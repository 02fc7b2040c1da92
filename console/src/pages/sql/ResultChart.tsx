import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { number } from "../../lib/format";
import type { Result } from "../../lib/sql";
import { Chart } from "../../ui/chart/Chart";
import type { Span } from "../../ui/chart/model";
import { SelectField } from "../../ui/fields";
import { Empty, Notice } from "../../ui/states";
import { type Axes, guessAxes, roleOf, toBars, toLines } from "./plot";

interface Props {
  result: Result;
  axes: Axes;
}

const BARS_MAX = 50;

function Bars({ result, axes }: Props): JSX.Element {
  return (
    <>
      <figure class="sql-bars" aria-label="Chart of the result">
        {toBars(result.rows.slice(0, BARS_MAX), axes).map(({ label, value, start, length }, i) => (
          <div key={i}>
            <span title={label}>{label}</span>
            <div>
              <i style={{ marginLeft: `${100 * start}%`, width: `${100 * length}%` }} />
            </div>
            <span>{number(value)}</span>
          </div>
        ))}
      </figure>
      {result.rows.length > BARS_MAX && <Notice>These are the first {BARS_MAX} rows.</Notice>}
    </>
  );
}

function Lines({ result, axes }: Props): JSX.Element {
  const { total, hasRepeats, ...plot } = useMemo(() => toLines(result, axes), [result, axes]);
  const [span, setSpan] = useState<Span>();
  return (
    <>
      <Chart
        {...plot}
        label="Chart of the result"
        height={320}
        span={span}
        onSpan={plot.isPlain ? undefined : setSpan}
      />
      {span && (
        <div class="row">
          <button type="button" class="small" onClick={() => setSpan(undefined)}>
            Show all
          </button>
        </div>
      )}
      {total > plot.lines.length && (
        <Notice>
          These are {plot.lines.length} of {number(total)} lines. Pick others with WHERE.
        </Notice>
      )}
      {hasRepeats && (
        <Notice tone="warn">
          Several rows fall on the same place, and only the last is drawn. Give each its own line,
          or use GROUP BY.
        </Notice>
      )}
    </>
  );
}

export function ResultChart({ result }: { result: Result }): JSX.Element {
  const { columns } = result;
  const [axes, setAxes] = useState(() => guessAxes(columns));
  if (guessAxes(columns).value < 0)
    return (
      <Empty title="There is nothing to draw">
        A chart needs a column of numbers, and another to lay them out by, such as a time or a
        device.
      </Empty>
    );
  const all = columns.map(({ name }, i) => [String(i), name] as const);
  const roles = columns.map(({ type }) => roleOf(type));
  const isBars = roles[axes.across] === "label";
  const field = (label: string, key: keyof Axes, choices: typeof all): JSX.Element => (
    <SelectField
      label={label}
      choices={choices}
      value={String(axes[key])}
      onChange={(place) => setAxes({ ...axes, [key]: Number(place) })}
    />
  );
  return (
    <>
      <div class="fields">
        {field(
          "Draw",
          "value",
          all.filter((_, i) => roles[i] === "number"),
        )}
        {field("By", "across", all)}
        {!isBars && field("A line for each", "split", [["-1", "(one line)"], ...all])}
      </div>
      {isBars ? (
        <Bars result={result} axes={axes} />
      ) : (
        <Lines key={axes.across} result={result} axes={axes} />
      )}
    </>
  );
}
