import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { number } from "../../../lib/format";
import { Dialog, Form } from "../../../ui/actions";
import { Checkbox, TextField } from "../../../ui/fields";

interface Props {
  /** "devices" or "fields". */
  noun: string;
  all: string[];
  /** There are more than `all`. */
  isCut?: boolean;
  chosen: string[];
  most: number;
  onChange: (chosen: string[]) => void;
}

const LISTED_MAX = 60;

function Choosing(props: Props & { onClose: () => void }): JSX.Element {
  const { noun, all, isCut, chosen, most, onChange, onClose } = props;
  const [draft, setDraft] = useState(chosen);
  const [filter, setFilter] = useState("");
  const names = [...new Set([...chosen, ...all])];
  const matching = names.filter((name) => name.toLowerCase().includes(filter.toLowerCase()));
  const show = (): Promise<void> => {
    if (draft.length === 0) throw new Error("choose at least one");
    onChange(draft);
    onClose();
    return Promise.resolve();
  };
  const clear = (
    <button type="button" onClick={() => setDraft([])}>
      Clear
    </button>
  );
  return (
    <Dialog title={`Choose ${noun}`} onClose={onClose}>
      <Form submit="Show" onSubmit={show} onCancel={onClose} actions={clear}>
        <TextField
          type="search"
          label="Filter"
          hint={`${draft.length} chosen, of at most ${most}.`}
          value={filter}
          onChange={setFilter}
        />
        <div class="streams-choices">
          {matching.slice(0, LISTED_MAX).map((name) => (
            <Checkbox
              key={name}
              label={name}
              value={draft.includes(name)}
              disabled={draft.length >= most && !draft.includes(name)}
              onChange={(isOn) =>
                setDraft(isOn ? [...draft, name] : draft.filter((each) => each !== name))
              }
            />
          ))}
        </div>
        {matching.length > LISTED_MAX && (
          <p class="muted">{number(matching.length - LISTED_MAX)} more: filter to find them.</p>
        )}
        {isCut && (
          <p class="muted">
            These are the first {number(all.length)}. To chart another, find it under Devices.
          </p>
        )}
      </Form>
    </Dialog>
  );
}

export function Chooser(props: Props): JSX.Element | null {
  const { noun, all, isCut, chosen } = props;
  const [isOpen, setOpen] = useState(false);
  if (new Set([...all, ...chosen]).size < 2) return null;
  return (
    <>
      <button type="button" aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {chosen.length} of {number(all.length)}
        {isCut && "+"} {noun}
      </button>
      {isOpen && <Choosing {...props} onClose={() => setOpen(false)} />}
    </>
  );
}
