/** Words pinned to a moment, or a stretch, of a watch's history. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { list, path, post, remove } from "../../lib/api";
import { fromLocalField } from "../../lib/format";
import { type Load, useLoad } from "../../lib/load";
import { ConfirmButton, Dialog, Form } from "../../ui/actions";
import type { View } from "../../ui/chart/view";
import { TextField } from "../../ui/fields";
import { Empty } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/text";
import type { Note } from "./model";
import { REFRESH } from "./survey";
import { notesQuery } from "./view";

/** Those that reach into the view. */
export function useNotes(view: View): Load<Note[]> {
  const [last, from, until] =
    typeof view === "number" ? [view, 0, 0] : [undefined, view.from, view.until];
  return useLoad(
    (signal) => list<Note>("notes", { query: notesQuery(last ?? { from, until }), signal }),
    [last, from, until],
    { every: 3 * REFRESH, keep: true },
  );
}

interface PinProps {
  watch: string;
  onPinned: (note: Note) => void;
  onClose: () => void;
}

export function PinDialog({ watch, onPinned, onClose }: PinProps): JSX.Element {
  const [text, setText] = useState("");
  const [at, setAt] = useState("");
  const [until, setUntil] = useState("");
  const pin = async (): Promise<void> => {
    const note = { text, watch, at: fromLocalField(at), until: fromLocalField(until) };
    onPinned(await post<Note>("notes", note));
    onClose();
  };
  return (
    <Dialog title="Pin a note" onClose={onClose}>
      <Form submit="Pin" onSubmit={pin} onCancel={onClose}>
        <TextField label="What happened" lines={3} value={text} onChange={setText} required />
        <div class="fields">
          <TextField
            label="When"
            hint="Empty means this moment."
            type="datetime-local"
            value={at}
            onChange={setAt}
          />
          <TextField
            label="Until"
            hint="Only for a stretch of time."
            type="datetime-local"
            value={until}
            onChange={setUntil}
          />
        </div>
      </Form>
    </Dialog>
  );
}

function Words({ note }: { note: Note }): JSX.Element {
  const { text, at, until, owner, link, topic } = note;
  return (
    <>
      <p class="network-words">{text}</p>
      <small class="muted">
        <Time at={at} />
        {until && (
          <>
            {" to "}
            <Time at={until} />
          </>
        )}
        {` · ${owner}`}
        {link && ` · link ${link}`}
        {topic && ` · ${topic}`}
      </small>
    </>
  );
}

interface ListProps {
  notes: Note[];
  onShow: (note: Note) => void;
  onDeleted: () => void;
}

export function NoteList({ notes, onShow, onDeleted }: ListProps): JSX.Element {
  const buttons = (note: Note): JSX.Element => (
    <>
      <button type="button" class="small" onClick={() => onShow(note)}>
        Show
      </button>
      <ConfirmButton
        look="small"
        verb="Delete"
        question="Delete this note?"
        task={() => remove(path`notes/${note.name}`).then(onDeleted)}
      >
        <p class="network-words">{note.text}</p>
      </ConfirmButton>
    </>
  );
  const columns: Column<Note>[] = [
    { title: "Note", look: "wrap", cell: (note) => <Words note={note} /> },
    { title: "Actions", look: "actions", cell: buttons },
  ];
  const empty = (
    <Empty title="No notes in the time shown">
      Pin one to explain a change, such as an outage or new devices.
    </Empty>
  );
  return (
    <Table
      label="Notes"
      columns={columns}
      rows={notes.toReversed()}
      rowKey={(note) => note.name}
      empty={empty}
      pageSize={10}
    />
  );
}
