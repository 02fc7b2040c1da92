/** Each query is an entry in the audit trail, so a live page makes one only when there is news. */
import { type Inputs, useMemo, useRef } from "preact/hooks";

import { isPassing } from "./api";
import { SECOND } from "./format";
import { type Load, type LoadOptions, useLoad } from "./load";

interface NewsOptions extends LoadOptions {
  /** Loads again after so many milliseconds all the same, for what changes no mark. */
  staleAfter?: number;
}

/** As `useLoad`, but it loads again only once `mark`, such as a count from a document's status, has
 * changed. Unlike a change of the inputs, that never cuts a slow load short. */
export function useNews<T>(
  load: (signal: AbortSignal) => Promise<T>,
  inputs: Inputs,
  mark: string | number,
  { staleAfter = Infinity, ...options }: NewsOptions = { every: SECOND },
): Load<T> {
  const latest = useRef({ load, mark });
  latest.current = { load, mark };
  const sparing = useMemo(() => {
    // Another signal means that the user has asked again.
    let last:
      { mark: typeof mark; at: number; signal: AbortSignal; answer: Promise<T> } | undefined;
    return (signal: AbortSignal): Promise<T> => {
      const now = { mark: latest.current.mark, at: Date.now(), signal };
      if (last?.mark !== now.mark || last.signal !== signal || now.at - last.at > staleAfter) {
        const made = (last = { ...now, answer: latest.current.load(signal) });
        made.answer.catch((error: unknown) => {
          if (isPassing(error) && last === made) last = undefined;
        });
        return made.answer;
      }
      return last.answer;
    };
    // eslint-disable-next-line react-hooks/exhaustive-deps -- they are the caller's
  }, inputs);
  return useLoad((signal) => sparing(signal), [sparing], options);
}
