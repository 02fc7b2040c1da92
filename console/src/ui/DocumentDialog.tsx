/** A form for any kind of document, made from the keys that the hub declares for it. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { type Json, ensureFree, path, put } from "../lib/api";
import { useCaller } from "../lib/caller";
import { words } from "../lib/format";
import { useLoad } from "../lib/load";
import { type Key, fromText, keysOf, toText } from "../lib/schema";
import { Dialog, Form } from "./actions";
import { Checkbox, type Choice, SelectField, TextField } from "./fields";
import { Loaded } from "./states";

/** How a page would have one key asked for. */
export interface Prompt {
  label?: string;
  hint?: string;
  placeholder?: string;
  lines?: number;
  choices?: readonly Choice<string>[];
  secret?: boolean;
  /** It stays under "More settings". */
  more?: boolean;
}

interface Props {
  /** As in the route, and in a sentence: "policies" and "policy". */
  kinds: string;
  noun: string;
  /** The one to change. Without it, a new one is made. */
  document?: { name: string };
  /** Keys with no prompt are under "More settings". */
  prompts: Record<string, Prompt>;
  onSaved: (name: string) => void;
  onClose: () => void;
}

interface NameProps {
  value: string;
  onChange: (name: string) => void;
}

export function NameField(props: NameProps): JSX.Element {
  const hint = "Lower-case letters, digits and _, starting with a letter.";
  return <TextField {...props} label="Name" hint={hint} code required />;
}

function KeyField(props: NameProps & { of: Key; prompt?: Prompt }): JSX.Element {
  const { of, prompt = {}, value, onChange } = props;
  const { label = words(of.name), hint, placeholder, choices, secret } = prompt;
  const common = { label, hint, value, onChange, required: of.required };
  if (choices) return <SelectField {...common} choices={[["", ""], ...choices]} />;
  if (of.types.join() === "boolean")
    return (
      <Checkbox
        label={label}
        hint={hint}
        value={value === "true"}
        onChange={(on) => onChange(String(on))}
      />
    );
  const isList = of.types.includes("array");
  const hasParts = isList || of.types.includes("object");
  return (
    <TextField
      {...common}
      hint={hint ?? (hasParts && (isList ? "One on each line." : "As JSON."))}
      placeholder={placeholder}
      type={secret ? "password" : "text"}
      lines={prompt.lines ?? (hasParts ? 3 : undefined)}
      code={hasParts || !prompt.lines}
    />
  );
}

function DocumentForm(props: Props & { keys: Key[] }): JSX.Element {
  const { kinds, document, prompts, keys, onSaved, onClose } = props;
  const { admin } = useCaller();
  const stored = (document ?? {}) as Record<string, Json>;
  const [name, setName] = useState(document?.name ?? "");
  const [edits, setEdits] = useState<Record<string, string>>({});
  const save = async (): Promise<void> => {
    const body: Record<string, Json | undefined> = { ...stored, status: undefined };
    for (const key of keys) {
      const text = edits[key.name];
      if (text !== undefined) body[key.name] = fromText(key, text);
    }
    if (!document) await ensureFree(kinds, name);
    await put(path`${kinds}/${name}`, body);
    onSaved(name);
    onClose();
  };
  const field = (key: Key): JSX.Element => (
    <KeyField
      key={key.name}
      of={key}
      prompt={prompts[key.name]}
      value={edits[key.name] ?? toText(stored[key.name])}
      onChange={(text) => setEdits((last) => ({ ...last, [key.name]: text }))}
    />
  );
  const shown = keys.filter((key) => admin || key.name !== "owner");
  const asked = Object.entries(prompts).flatMap(([each, { more }]) =>
    shown.filter((key) => key.name === each && !more),
  );
  const rest = shown.filter((key) => !asked.includes(key));
  return (
    <Form submit="Save" onSubmit={save} onCancel={onClose}>
      {!document && <NameField value={name} onChange={setName} />}
      {asked.map(field)}
      {rest.length > 0 && (
        <details>
          <summary>More settings</summary>
          <div class="stack">{rest.map(field)}</div>
        </details>
      )}
    </Form>
  );
}

export function DocumentDialog(props: Props): JSX.Element {
  const { kinds, noun, document, onClose } = props;
  const keys = useLoad((signal) => keysOf(kinds, signal), [kinds]);
  return (
    <Dialog title={document ? `Edit ${document.name}` : `New ${noun}`} onClose={onClose}>
      <Loaded load={keys}>{(all) => <DocumentForm {...props} keys={all} />}</Loaded>
    </Dialog>
  );
}
