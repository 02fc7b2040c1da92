import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { Dialog } from "./actions";

/** Of the Navigation API, which alone can hold back the Back button. Not all browsers have it. */
interface Move extends Event {
  navigationType: string;
  destination: { url: string; sameDocument: boolean };
}

function linkFollowed(event: MouseEvent): string | undefined {
  const opensTab = event.ctrlKey || event.metaKey || event.shiftKey;
  const link = (event.target as Element).closest("a")?.getAttribute("href");
  return link?.startsWith("#") && !opensTab ? link : undefined;
}

function placeReturnedTo({ navigationType, destination, cancelable }: Move): string | undefined {
  const isHeld = navigationType === "traverse" && destination.sameDocument && cancelable;
  return isHeld ? new URL(destination.url).hash : undefined;
}

/** While it is rendered, following a link, going back or closing the tab asks first. The edits
 * outlast a move to an address that `isSafe`. */
export function Unsaved({ isSafe }: { isSafe?: (hash: string) => boolean }): JSX.Element | null {
  const [wanted, setWanted] = useState<string>();
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const hold = (event: Event, hash?: string): void => {
      if (hash === undefined || hash === location.hash || isSafe?.(hash)) return;
      event.preventDefault();
      setWanted(hash);
    };
    addEventListener("click", (event) => hold(event, linkFollowed(event)), { signal });
    (window as { navigation?: EventTarget }).navigation?.addEventListener(
      "navigate",
      (event) => hold(event, placeReturnedTo(event as Move)),
      { signal },
    );
    addEventListener("beforeunload", (event) => event.preventDefault(), { signal });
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
