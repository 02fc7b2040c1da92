import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { get, path, put } from "../../../lib/api";
import type { FullStream } from "../../../lib/streams";
import { Dialog, Form } from "../../../ui/actions";
import { TextField } from "../../../ui/fields";
import { Icon } from "../../../ui/Icon";
import { Card } from "../../../ui/layout";
import { Unsaved } from "../../../ui/Unsaved";
import {
  type Edits,
  type FieldEdit,
  applyEdits,
  changesReadings,
  checkNewName,
  settingText,
} from "./edits";
import { FieldTable, rowsOf } from "./FieldTable";
import { Reprocess } from "./Reprocess";
import { Outcome, SaveBar } from "./SaveBar";
import { Settings } from "./Settings";

const UNEDITED: Edits = { fields: new Map(), settings: {} };

function NewField(props: {
  taken: string[];
  onAdd: (name: string) => void;
  onClose: () => void;
}): JSX.Element {
  const { taken, onAdd, onClose } = props;
  const [name, setName] = useState("");
  const add = (): Promise<void> => {
    checkNewName(name, taken);
    onAdd(name.trim());
    onClose();
    return Promise.resolve();
  };
  return (
    <Dialog title="Add a field" onClose={onClose}>
      <Form submit="Add" onSubmit={add} onCancel={onClose}>
        <TextField label="Name" value={name} onChange={setName} code required />
      </Form>
    </Dialog>
  );
}

export function Fields({
  stream,
  onChange,
}: {
  stream: FullStream;
  onChange: () => void;
}): JSX.Element {
  const [edits, setEdits] = useState(UNEDITED);
  const [outcome, setOutcome] = useState<{ text: string; mayReprocess?: boolean }>();
  const [dialog, setDialog] = useState<"add" | "reprocess">();
  const close = (): void => setDialog(undefined);
  const editField = (name: string, edit: FieldEdit | null): void =>
    setEdits((last) => ({ ...last, fields: new Map(last.fields).set(name, edit) }));
  const save = async (): Promise<void> => {
    const route = path`streams/${stream.name}`;
    const saved = await put<FullStream>(route, applyEdits(await get<FullStream>(route), edits));
    const mayReprocess = changesReadings(edits) && saved.status.readings + saved.status.rejects > 0;
    setOutcome({
      text: mayReprocess ? "Saved. It applies to new messages." : "Saved.",
      mayReprocess,
    });
    // What was typed while it saved is still to be saved.
    setEdits((last) => (last === edits ? UNEDITED : last));
    onChange();
  };
  const discard = (): void => {
    setEdits(UNEDITED);
    setOutcome(undefined);
  };
  const reprocess = (): void => setDialog("reprocess");
  const actions = (
    <>
      <button type="button" disabled={edits !== UNEDITED} onClick={reprocess}>
        Reprocess
      </button>
      <button type="button" onClick={() => setDialog("add")}>
        <Icon name="plus" /> Add a field
      </button>
    </>
  );
  const about = "An inferred field takes whatever comes. Once you edit it, its values are checked.";
  const taken = rowsOf(stream, edits.fields).map(({ name }) => name);
  return (
    <>
      <Card flush title="Fields" about={about} actions={actions}>
        <FieldTable stream={stream} edits={edits.fields} onEdit={editField} />
      </Card>
      <Settings
        textOf={(key) => edits.settings[key] ?? settingText(stream, key)}
        onEdit={(key, text) =>
          setEdits((last) => ({ ...last, settings: { ...last.settings, [key]: text } }))
        }
      />
      {edits !== UNEDITED ? (
        <SaveBar stream={stream} edits={edits} onSave={save} onDiscard={discard} />
      ) : (
        outcome && (
          <Outcome text={outcome.text} onReprocess={outcome.mayReprocess ? reprocess : undefined} />
        )
      )}
      {edits !== UNEDITED && <Unsaved />}
      {dialog === "add" && (
        <NewField taken={taken} onAdd={(name) => editField(name, {})} onClose={close} />
      )}
      {dialog === "reprocess" && (
        <Reprocess name={stream.name} onDone={(text) => setOutcome({ text })} onClose={close} />
      )}
    </>
  );
}
