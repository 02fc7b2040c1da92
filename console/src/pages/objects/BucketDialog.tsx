import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { ensureFree, path, put } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import { NameField } from "../../ui/DocumentDialog";
import { Dialog, Form } from "../../ui/actions";
import { TextField } from "../../ui/fields";
import { OwnerField } from "../../ui/OwnerField";
import { Grants, ParameterFields } from "./Grants";
import { Pairs } from "./Pairs";
import { type Bucket, type Draft, draftOf, settingsOf } from "./bucket";

function More(props: { draft: Draft; change: (part: Partial<Draft>) => void }): JSX.Element {
  const { draft, change } = props;
  const { onWrite } = draft;
  return (
    <details>
      <summary>Types of metadata, and storlets</summary>
      <div class="stack">
        <Pairs
          label="Types of metadata"
          noun="item"
          hint="An item that is not here gets the type that its value looks like."
          choices={[
            ...new Set([
              "text",
              "number",
              "time",
              "position",
              ...draft.types.map(([, type]) => type),
            ]),
          ]}
          value={draft.types}
          onChange={(types) => change({ types })}
        />
        <TextField
          label="Storlets on offer"
          hint="Programs that those who write, or read originals, may run on an object. Names, with commas between."
          value={draft.storlets}
          onChange={(storlets) => change({ storlets })}
          code
        />
        <TextField
          label="Storlet for every write"
          hint="Only its result is stored."
          value={onWrite.storlet}
          onChange={(storlet) => change({ onWrite: { ...onWrite, storlet } })}
          code
        />
        {onWrite.storlet && (
          <ParameterFields value={onWrite} onChange={(next) => change({ onWrite: next })} />
        )}
      </div>
    </details>
  );
}

interface Props {
  bucket?: Bucket;
  onSaved: (name: string) => void;
  onClose: () => void;
}

export function BucketDialog({ bucket, onSaved, onClose }: Props): JSX.Element {
  const { party } = useCaller();
  const stored = bucket ?? { owner: party };
  const [name, setName] = useState(bucket?.name ?? "");
  const [draft, setDraft] = useState(() => draftOf(stored));
  const change = (part: Partial<Draft>): void => setDraft((last) => ({ ...last, ...part }));
  const save = async (): Promise<void> => {
    const body = settingsOf(stored, draft);
    if (!bucket) await ensureFree("buckets", name);
    await put(path`buckets/${name}`, body);
    onClose();
    onSaved(name);
  };
  return (
    <Dialog title={bucket ? `Edit ${bucket.name}` : "New bucket"} onClose={onClose}>
      <Form submit="Save" onSubmit={save} onCancel={onClose}>
        {!bucket && <NameField value={name} onChange={setName} />}
        <div class="fields">
          {!bucket && <OwnerField value={draft.owner} onChange={(owner) => change({ owner })} />}
          <TextField
            label="Quota"
            hint="The most that it may hold, such as 50GB."
            placeholder="No limit"
            value={draft.quota}
            onChange={(quota) => change({ quota })}
          />
        </div>
        <Grants value={draft.grants} onChange={(grants) => change({ grants })} />
        <More draft={draft} change={change} />
      </Form>
    </Dialog>
  );
}
