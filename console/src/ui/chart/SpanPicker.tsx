import type { JSX } from "preact";

import { DAY, HOUR, MINUTE, time } from "../../lib/format";
import { Segments } from "../fields";
import { zoom } from "./model";
import { type View, spanOf } from "./view";

const LENGTHS = new Map([
  ["5 min", 5 * MINUTE],
  ["15 min", 15 * MINUTE],
  ["1 h", HOUR],
  ["6 h", 6 * HOUR],
  ["24 h", DAY],
  ["7 d", 7 * DAY],
  ["30 d", 30 * DAY],
  ["1 y", 365 * DAY],
]);

export function SpanPicker(props: { view: View; onChange: (view: View) => void }): JSX.Element {
  const { view, onChange } = props;
  const zoomBy = (factor: number): void => {
    const span = zoom(spanOf(view), factor);
    onChange(typeof view === "number" ? span.until - span.from : span);
  };
  return (
    <div class="row">
      <Segments
        label="Time shown"
        choices={[...LENGTHS.keys()]}
        value={[...LENGTHS].find(([, length]) => length === view)?.[0]}
        onChange={(name) => onChange(LENGTHS.get(name) ?? HOUR)}
      />
      <div class="segments">
        <button type="button" aria-label="Zoom in" onClick={() => zoomBy(1 / 4)}>
          +
        </button>
        <button type="button" aria-label="Zoom out" onClick={() => zoomBy(4)}>
          −
        </button>
      </div>
      {typeof view !== "number" && (
        <small class="muted">
          {time(view.from)} to {time(view.until)}
        </small>
      )}
    </div>
  );
}
