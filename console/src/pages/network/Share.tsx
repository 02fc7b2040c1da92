import type { JSX } from "preact";

import { percent } from "./wording";

/** A share from 0 to 1 as a bar. With `most` that is the longest, and no whole is drawn behind. */
export function Share(props: { share?: number; most?: number; isUnmet?: boolean }): JSX.Element {
  const { share = 0, most = 1, isUnmet } = props;
  return (
    <span class={`network-share ${isUnmet ? "unmet" : ""}`}>
      <span>{percent(props.share)}</span>
      <span class={`network-track ${props.most === undefined ? "whole" : ""}`}>
        <i style={{ width: `${most > 0 ? (100 * share) / most : 0}%` }} />
      </span>
    </span>
  );
}
