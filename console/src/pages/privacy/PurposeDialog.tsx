import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { ensureFree, get, list, path, put } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import { count } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { type Stream, columnName } from "../../lib/streams";
import { Dialog, Form } from "../../ui/actions";
import { NameField } from "../../ui/DocumentDialog";
import { Checkbox, SelectField, TextField } from "../../ui/fields";
import { OwnerField } from "../../ui/OwnerField";
import { Loaded, Notice } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { type FieldLists, unique } from "./person/model";
import { type Purpose, differs, listsOf, usage, withAnonymity, withUse } from "./purpose";

const USES = [
  ["none", "Not shared"],
  ["necessary", "Necessary"],
  ["optional", "Optional"],
] as const;

interface FieldsProps {
  /** The fields of the personal streams. */
  known: string[];
  value: FieldLists;
  onChange: (lists: FieldLists) => void;
}

function fieldColumns({ value, onChange }: FieldsProps): Column<string>[] {
  const use = (field: string): JSX.Element => (
    <SelectField
      bare
      label={`Use of ${field}`}
      choices={USES}
      disabled={field === "device"}
      value={usage(value, field)}
      onChange={(next) => onChange(withUse(value, field, next))}
    />
  );
  const anonymity = (field: string): JSX.Element => (
    <Checkbox
      bare
      label={`Anonymise ${field}`}
      disabled={usage(value, field) === "none"}
      value={value.anonymised.includes(field)}
      onChange={(isOn) => onChange(withAnonymity(value, field, isOn))}
    />
  );
  return [
    { title: "Field", cell: (field) => field, look: "code" },
    { title: "Use", cell: use },
    { title: "Anonymise", cell: anonymity },
  ];
}

function Fields(props: FieldsProps): JSX.Element {
  const { known, value, onChange } = props;
  const chosen = [...value.mandatory, ...value.optional, ...value.anonymised];
  const [named, setNamed] = useState(chosen);
  const [other, setOther] = useState("");
  // What is chosen has a row, also when `known` changes with the owner.
  const rows = unique(["device", ...named, ...known, ...chosen]).filter((field) => field !== "ts");
  const add = (): void => {
    const field = columnName(other);
    setOther("");
    if (field === "") return;
    setNamed([...named, field]);
    if (usage(value, field) === "none") onChange(withUse(value, field, "necessary"));
  };
  const addOnEnter = (event: KeyboardEvent): void => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    add();
  };
  return (
    <>
      <div class="card privacy-fields">
        <Table
          label="Fields"
          columns={fieldColumns(props)}
          rows={rows}
          pageSize={rows.length}
          rowKey={(field) => field}
        />
      </div>
      <div class="privacy-add" onKeyDown={addOnEnter}>
        <TextField
          bare
          code
          label="Another field"
          placeholder="A field that is not listed"
          value={other}
          onChange={setOther}
        />
        <button type="button" disabled={other.trim() === ""} onClick={add}>
          Add
        </button>
      </div>
      <small class="muted">
        A yes shares the necessary fields, and each optional one that the person ticks. An
        anonymised value is replaced by a code, which differs for each contract.
      </small>
    </>
  );
}

function Consequence({
  purpose,
  isChanged,
}: {
  purpose: Purpose;
  isChanged: boolean;
}): JSX.Element {
  const [isSure, setSure] = useState(false);
  const { consents } = purpose.status;
  return (
    <Notice tone="warn">
      <div class="stack">
        Any change to the text or the fields ends every consent to this purpose, even if you change
        it back. Its contracts show nothing until people agree again.
        {isChanged && consents > 0 && (
          <Checkbox
            label={`End ${count(consents, "consent")}`}
            value={isSure}
            onChange={setSure}
            required
          />
        )}
      </div>
    </Notice>
  );
}

interface Props {
  purpose?: Purpose;
  onSaved: () => void;
  onClose: () => void;
}

function PurposeForm({
  purpose,
  streams,
  onSaved,
  onClose,
}: Props & { streams: Stream[] }): JSX.Element {
  const { party } = useCaller();
  const [name, setName] = useState(purpose?.name ?? "");
  const [owner, setOwner] = useState(purpose?.owner ?? party);
  const [text, setText] = useState(purpose?.text ?? "");
  const [lists, setLists] = useState(listsOf(purpose));
  const personal = streams.filter((stream) => stream.personal);
  const known = personal
    .filter((stream) => owner === "admin" || stream.owner === owner)
    .flatMap((stream) => Object.keys({ ...stream.fields, ...stream.status.fields }))
    .map(columnName);
  const isChanged = purpose !== undefined && differs(purpose, text, lists);
  const save = async (): Promise<void> => {
    if (!purpose) await ensureFree("purposes", name);
    if (!purpose || isChanged)
      await put(path`purposes/${name}`, { ...purpose, owner, text, ...lists });
    onSaved();
    onClose();
  };
  return (
    <Form submit="Save" danger={isChanged} onSubmit={save} onCancel={onClose}>
      {purpose ? (
        <Consequence purpose={purpose} isChanged={isChanged} />
      ) : (
        <NameField value={name} onChange={setName} />
      )}
      {!purpose && (
        <OwnerField
          hint="A purpose of admin’s is put to the subjects of every party."
          value={owner}
          onChange={setOwner}
        />
      )}
      <TextField
        label="What people agree to"
        hint="Residents read this word for word. Say what is done with their readings, and why."
        lines={3}
        value={text}
        onChange={setText}
        required
      />
      <Fields known={known} value={lists} onChange={setLists} />
    </Form>
  );
}

/** It loads the purpose afresh, so that the warning counts the consents that stand now. */
export function PurposeDialog(props: Omit<Props, "purpose"> & { name?: string }): JSX.Element {
  const { name, onClose } = props;
  const load = useLoad(
    (signal) =>
      Promise.all([
        name === undefined ? undefined : get<Purpose>(path`purposes/${name}`, { signal }),
        list<Stream>("streams", { signal }),
      ]),
    [name],
  );
  return (
    <Dialog title={name === undefined ? "New purpose" : `Edit ${name}`} onClose={onClose}>
      <Loaded load={load}>
        {([purpose, streams]) => <PurposeForm {...props} purpose={purpose} streams={streams} />}
      </Loaded>
    </Dialog>
  );
}
