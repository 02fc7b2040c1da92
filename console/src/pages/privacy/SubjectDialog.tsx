import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { ensureFree, get, list, path, put } from "../../lib/api";
import { useLoad } from "../../lib/load";
import type { Stream } from "../../lib/streams";
import { Dialog, Form } from "../../ui/actions";
import { NameField } from "../../ui/DocumentDialog";
import { type Choice, SelectField, TextField } from "../../ui/fields";
import { Icon } from "../../ui/Icon";
import { Loaded, Notice } from "../../ui/states";
import type { Listing } from "./person/model";
import { type Draft, fromDraft, toDraft } from "./tenancies";

interface RowProps {
  label: string;
  streams: Stream[];
  draft: Draft;
  onChange: (draft: Draft) => void;
  onRemove: () => void;
}

function TenancyRow({ label, streams, draft, onChange, onRemove }: RowProps): JSX.Element {
  const bound = (
    key: "stream" | "device" | "from" | "until",
  ): { value: string; onChange: (value: string) => void } => ({
    value: draft[key],
    onChange: (value) => onChange({ ...draft, [key]: value }),
  });
  const choices: Choice<string>[] = streams.map(({ name, personal }) => [
    name,
    personal ? name : `${name} (not personal)`,
  ]);
  if (!streams.some(({ name }) => name === draft.stream)) choices.unshift(draft.stream);
  return (
    <div class="privacy-tenancy" role="group" aria-label={label}>
      <div class="fields">
        <SelectField label="Stream" choices={choices} {...bound("stream")} required />
        <TextField label="Device" {...bound("device")} code required />
        <TextField label="From" type="datetime-local" {...bound("from")} />
        <TextField label="Until" type="datetime-local" {...bound("until")} />
      </div>
      <button type="button" class="quiet" aria-label="Remove" title="Remove" onClick={onRemove}>
        <Icon name="close" />
      </button>
    </div>
  );
}

interface Props {
  /** The one to change. */
  name?: string;
  onSaved: (name: string) => void;
  onClose: () => void;
}

function SubjectForm(props: Props & { listing?: Listing; streams: Stream[] }): JSX.Element {
  const { listing, onSaved, onClose } = props;
  const streams = props.streams.filter(({ owner }) => !listing || owner === listing.owner);
  const blank = {
    stream: streams.find(({ personal }) => personal)?.name ?? "",
    device: "",
    from: "",
    until: "",
  };
  const [name, setName] = useState(props.name ?? "");
  const [drafts, setDrafts] = useState<Draft[]>(listing?.devices.map(toDraft) ?? [blank]);
  const save = async (): Promise<void> => {
    if (!listing) await ensureFree("subjects", name);
    await put(path`subjects/${name}`, { owner: listing?.owner, devices: drafts.map(fromDraft) });
    onSaved(name);
    onClose();
  };
  return (
    <Form submit="Save" onSubmit={save} onCancel={onClose}>
      {!listing && <NameField value={name} onChange={setName} />}
      {!listing && (
        <p class="muted">
          The name stays in the audit trail for years, so use one such as r1001, and not the
          person’s own.
        </p>
      )}
      {streams.length === 0 && (
        <Notice tone="warn">There is no stream to take devices from yet.</Notice>
      )}
      {drafts.map((draft, i) => (
        <TenancyRow
          key={i}
          label={`Tenancy ${i + 1}`}
          streams={streams}
          draft={draft}
          onChange={(next) => setDrafts(drafts.map((each) => (each === draft ? next : each)))}
          onRemove={() => setDrafts(drafts.filter((each) => each !== draft))}
        />
      ))}
      <div class="row">
        <button type="button" onClick={() => setDrafts([...drafts, { ...blank }])}>
          <Icon name="plus" />
          Add a device
        </button>
      </div>
      <small class="muted">
        Times are in your own zone, and an empty one sets no limit. When someone moves out, fill in
        “Until” and keep the row: without it they can no longer download or erase those readings.
        {listing && " Their consents and links cover any device or time that you add."}
      </small>
    </Form>
  );
}

export function SubjectDialog(props: Props): JSX.Element {
  const { name, onClose } = props;
  // The listing has every time in one form, whichever way the document spells it.
  const load = useLoad(
    (signal) =>
      Promise.all([
        name === undefined ? undefined : get<Listing>(path`subjects/${name}/consents`, { signal }),
        list<Stream>("streams", { signal }),
      ]),
    [name],
  );
  return (
    <Dialog wide title={name === undefined ? "New subject" : `Edit ${name}`} onClose={onClose}>
      <Loaded load={load}>
        {([listing, streams]) => <SubjectForm {...props} listing={listing} streams={streams} />}
      </Loaded>
    </Dialog>
  );
}
