import type { JSX } from "preact";

import { shorten } from "../../lib/format";
import type { Box } from "./curve";
import type { Face } from "./faces";

const LETTER_WIDTH = 7;
const PADDING = 6;

export function GraphNode({ box, face }: { box: Box; face: Face }): JSX.Element {
  const { width, height, y } = box;
  const { label, title, note, look, href, isChosen } = face;
  const x = box.x - width / 2;
  const inner = width - 2 * PADDING;
  return (
    <a class={`network-node ${look}`} href={href} aria-label={label} aria-current={isChosen}>
      <title>{label}</title>
      <rect x={x} y={y} width={width} height={height} rx={look.includes("tag") ? height / 2 : 6} />
      {/* It clips letters that are wider than was reckoned. */}
      <svg x={x + PADDING} y={y} width={inner} height={height}>
        <text x="50%" y={note ? "35%" : "50%"}>
          {shorten(title, Math.floor(inner / LETTER_WIDTH))}
        </text>
        {note && (
          <text class="network-note" x="50%" y="70%">
            {note}
          </text>
        )}
      </svg>
    </a>
  );
}
