/** What stays in sight at the foot of the editor: the way to save, and then the outcome. */
import type { JSX } from "preact";

import { series } from "../../../lib/format";
import type { FullStream } from "../../../lib/streams";
import { ActionButton, ConfirmButton } from "../../../ui/actions";
import { Notice } from "../../../ui/states";
import { type Edits, shortenedKeep } from "./edits";
import { KEPT } from "./Settings";

interface BarProps {
  stream: FullStream;
  edits: Edits;
  onSave: () => Promise<void>;
  onDiscard: () => void;
}

export function SaveBar({ stream, edits, onSave, onDiscard }: BarProps): JSX.Element {
  const shortened = shortenedKeep(stream, edits);
  const removed = [...edits.fields].flatMap(([name, edit]) => (edit ? [] : [name]));
  return (
    <div class="streams-bar row">
      {shortened.length > 0 ? (
        <ConfirmButton look="primary" verb="Save" question="Delete what is older?" task={onSave}>
          {shortened.map(([key, length]) => (
            <p key={key}>
              {KEPT[key]} older than {length} will be deleted, and cannot be brought back.
            </p>
          ))}
        </ConfirmButton>
      ) : (
        <ActionButton look="primary" task={onSave}>
          Save
        </ActionButton>
      )}
      <button type="button" onClick={onDiscard}>
        Discard
      </button>
      <span class="muted">
        Not saved yet.
        {removed.length > 0 && ` Removing ${series(removed)}: stored values stay.`}
      </span>
    </div>
  );
}

export function Outcome({
  text,
  onReprocess,
}: {
  text: string;
  onReprocess?: () => void;
}): JSX.Element {
  return (
    <div class="streams-bar" tabIndex={-1} ref={takeFocus}>
      <Notice tone="good">
        <span class="row apart">
          {text}
          {onReprocess && (
            <button type="button" class="small" onClick={onReprocess}>
              Reprocess earlier messages
            </button>
          )}
        </span>
      </Notice>
    </div>
  );
}

/** The button that had it has gone. */
function takeFocus(element: HTMLElement | null): void {
  element?.focus({ preventScroll: true });
}
