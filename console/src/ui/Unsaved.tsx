import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { Dialog } from "./actions";

/** While it is rendered, following a link or closing the tab asks first. The edits outlast a move to
 * an address that `isSafe`. */
export function Unsaved({ isSafe }: { isSafe?: (hash: string) => boolean }): JSX.Element | null {
  const [wanted, setWanted] = useState<string>();
  useEffect(() => {
    const controller = new AbortController();
    const hold = (event: MouseEvent): void => {
      const hash = (event.target as Element).closest("a")?.getAttribute("href");
      const opensTab = event.ctrlKey || event.metaKey || event.shiftKey;
      if (!hash?.startsWith("#") || hash === location.hash || opensTab || isSafe?.(hash)) return;
      event.preventDefault();
      setWanted(hash);
    };
    addEventListener("click", hold, { signal: controller.signal });
    addEventListener("beforeunload", (event) => event.preventDefault(), {
      signal: controller.signal,
    });
    return () => controller.abort();
  }, [isSafe]);
  if (wanted === undefined) return null;
  const stay = (): void => setWanted(undefined);
  return (
    <Dialog title="Leave without saving?" onClose={stay}>
      <p>What you have changed here would be lost.</p>
      <div class="row">
        <button type="button" class="primary" onClick={stay}>
          Stay
        </button>
        <button type="button" onClick={() => (location.hash = wanted)}>
          Leave
        </button>
      </div>
    </Dialog>
  );
}
