import { useRef } from "preact/hooks";

import { isPassing } from "../../lib/api";
import { SECOND } from "../../lib/format";
import { type Load, useLoad } from "../../lib/load";

/** Loads again only when `mark` has changed, so a quiet rule costs no queries. Unlike a change of
 * `useLoad`'s inputs, that never cuts a slow load short. */
export function useChanges<T>(load: (signal: AbortSignal) => Promise<T>, mark: string): Load<T> {
  const latest = useRef({ load, mark });
  latest.current = { load, mark };
  const last = useRef<{ mark: string; signal: AbortSignal; answer: Promise<T> }>();
  return useLoad(
    async (signal) => {
      const wanted = latest.current;
      if (last.current?.mark !== wanted.mark || last.current.signal !== signal)
        last.current = { mark: wanted.mark, signal, answer: wanted.load(signal) };
      return last.current.answer.catch((error: unknown) => {
        if (isPassing(error)) last.current = undefined;
        throw error;
      });
    },
    [],
    { every: SECOND },
  );
}
