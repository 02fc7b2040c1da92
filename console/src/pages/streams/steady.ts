import { useRef } from "preact/hooks";

/** The same object for as long as it has the same content. */
export function useSteady<T>(value: T): T {
  const kept = useRef(value);
  if (JSON.stringify(kept.current) !== JSON.stringify(value)) kept.current = value;
  return kept.current;
}
