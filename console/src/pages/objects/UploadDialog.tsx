import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { bytes, count } from "../../lib/format";
import { Dialog, Form } from "../../ui/actions";
import { FilePicker } from "../../ui/FilePicker";
import { TextField } from "../../ui/fields";
import { Notice } from "../../ui/states";
import { Pairs } from "./Pairs";
import { type Pair, metaHeaders, objectRoute } from "./object";
import { upload } from "./requests";

const FILES_MAX = 100;

interface Pending {
  file: File;
  key: string;
  /** The hub has said so, and the user has been asked. */
  isTaken?: boolean;
}

function Keys(props: { all: Pending[]; onChange: (all: Pending[]) => void }): JSX.Element {
  const { all, onChange } = props;
  const taken = all.filter(({ isTaken }) => isTaken).length;
  return (
    <>
      {all.map(({ file, key, isTaken }, i) => (
        <TextField
          key={i}
          label={`Key for ${file.name}`}
          hint={`${bytes(file.size)}${isTaken ? ". An object has this key already." : ""}`}
          value={key}
          onChange={(text) => onChange(all.with(i, { file, key: text }))}
          code
          required
        />
      ))}
      {taken > 0 && (
        <Notice tone="warn">
          Replace {count(taken, "object")}? The old content and metadata would be lost. To keep
          both, change the key.
        </Notice>
      )}
    </>
  );
}

interface Props {
  bucket: string;
  folder: string;
  /** Of the items of metadata that the bucket declares. */
  names: string[];
  onStored: () => void;
  onClose: () => void;
}

export function UploadDialog({ bucket, folder, names, onStored, onClose }: Props): JSX.Element {
  const [pending, setPending] = useState<Pending[]>([]);
  const [meta, setMeta] = useState(names.slice(0, 16).map((name): Pair => [name, ""]));
  const [leaving] = useState(() => new AbortController());
  useEffect(() => () => leaving.abort(), [leaving]);
  const choose = (files: File[]): void =>
    setPending(files.map((file) => ({ file, key: folder + file.name })));
  const store = async (): Promise<void> => {
    if (pending.length === 0) throw new Error("choose a file first");
    if (pending.length > FILES_MAX) throw new Error(`choose at most ${FILES_MAX} files at a time`);
    const headers = metaHeaders(meta.filter(([, value]) => value.trim() !== ""));
    const jobs = pending.map((each) => ({ each, route: objectRoute(bucket, each.key) }));
    if (new Set(pending.map(({ key }) => key)).size < pending.length)
      throw new Error("two of the files have the same key");
    let isWhole = true;
    try {
      for (const { each, route } of jobs) {
        const isStored = await upload(route, each.file, headers, {
          replaces: each.isTaken ?? false,
          signal: leaving.signal,
        });
        const rest = isStored ? [] : [{ ...each, isTaken: true }];
        setPending((all) => all.flatMap((other) => (other === each ? rest : [other])));
        isWhole &&= isStored;
      }
    } finally {
      onStored();
    }
    if (isWhole) onClose();
  };
  const replaces = pending.some(({ isTaken }) => isTaken);
  return (
    <Dialog title={`Upload to ${bucket}`} onClose={onClose}>
      <Form
        submit={replaces ? "Replace" : "Upload"}
        danger={replaces}
        onSubmit={store}
        onCancel={onClose}
      >
        <FilePicker title="Drop files here" multiple onFiles={choose} />
        {pending.length > FILES_MAX ? (
          <Notice tone="warn">That is more than {FILES_MAX} files.</Notice>
        ) : (
          <Keys all={pending} onChange={setPending} />
        )}
        <Pairs
          label="Metadata"
          noun="item"
          hint="To search by: text, a number, a time such as 2027-01-31T08:00:00Z, or a place such as 53.41,-2.98. An item with no value is left out."
          value={meta}
          onChange={setMeta}
        />
      </Form>
    </Dialog>
  );
}
