/** Small pieces of text that do something. */
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { NONE, SECOND, ago, time } from "../lib/format";

type Moment = string | number | null | undefined;

export function Time({ at }: { at: Moment }): JSX.Element {
  return <time title={typeof at === "string" ? at : undefined}>{time(at)}</time>;
}

export function Ago({ at }: { at: Moment }): JSX.Element {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), 5 * SECOND);
    return () => clearInterval(timer);
  }, []);
  if (at === null || at === undefined) return <>{NONE}</>;
  return <time title={time(at)}>{ago(at, Date.now())}</time>;
}

/** Text to paste elsewhere. */
export function Snippet({ label, text }: { label: string; text: string }): JSX.Element {
  const [outcome, setOutcome] = useState<string>();
  const block = useRef<HTMLPreElement>(null);
  useEffect(() => {
    const timer = setTimeout(() => setOutcome(undefined), 2 * SECOND);
    return () => clearTimeout(timer);
  }, [outcome]);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome("Copied");
    } catch {
      // Over plain HTTP a browser offers no clipboard.
      if (block.current) getSelection()?.selectAllChildren(block.current);
      setOutcome("Selected");
    }
  };
  return (
    <div class="snippet" role="group" aria-label={label}>
      <pre ref={block}>{text}</pre>
      <button type="button" class="small" aria-live="polite" onClick={() => void copy()}>
        {outcome ?? "Copy"}
      </button>
    </div>
  );
}
