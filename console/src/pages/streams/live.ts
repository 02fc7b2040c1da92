/** Reading a stream's data is an entry in the audit trail, so it is done only when there is news. */
import { useMemo, useRef } from "preact/hooks";

import { MINUTE } from "../../lib/format";
import { type Load, type LoadOptions, useLoad } from "../../lib/load";

/** For what changes no count, such as a device's metadata. */
const STALE_AFTER = MINUTE;

/** As `useLoad`, for a memoised `load`, which is repeated only once `counter` has changed. */
export function useNews<T>(
  load: (signal: AbortSignal) => Promise<T>,
  counter: number,
  options: LoadOptions,
): Load<T> {
  const latest = useRef(counter);
  latest.current = counter;
  const sparing = useMemo(() => {
    let last: { counter: number; at: number; data: T } | undefined;
    return async (signal: AbortSignal): Promise<T> => {
      const now = { counter: latest.current, at: Date.now() };
      if (last?.counter !== now.counter || now.at - last.at > STALE_AFTER)
        last = { ...now, data: await load(signal) };
      return last.data;
    };
  }, [load]);
  return useLoad((signal) => sparing(signal), [sparing], options);
}

/** The same object for as long as it has the same content. */
export function useSteady<T>(value: T): T {
  const kept = useRef(value);
  if (JSON.stringify(kept.current) !== JSON.stringify(value)) kept.current = value;
  return kept.current;
}
