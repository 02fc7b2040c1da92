import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { ensureFree, path, put } from "../../lib/api";
import { toText } from "../../lib/schema";
import { NameField } from "../../ui/DocumentDialog";
import { Dialog, Form } from "../../ui/actions";
import { TextField } from "../../ui/fields";
import { type Edits, type Keys, withLists } from "./edits";
import type { Limits, Party } from "./party";

interface Props {
  party?: Party;
  onSaved: () => void;
  onClose: () => void;
}

function withLimits(stored: Limits | undefined, edits: Edits): Limits | undefined {
  const typed = Object.entries(edits).map(
    ([key, text]) => [key, text === "" ? undefined : Number(text)] as const,
  );
  return typed.length > 0 ? { ...stored, ...Object.fromEntries(typed) } : stored;
}

export function PartyDialog({ party, onSaved, onClose }: Props): JSX.Element {
  const stored: Keys = { ...party };
  const [name, setName] = useState(party?.name ?? "");
  const [lists, setLists] = useState<Edits>({});
  const [limits, setLimits] = useState<Edits>({});
  const save = async (): Promise<void> => {
    if (!party) await ensureFree("parties", name);
    const body = { ...withLists(stored, lists), limits: withLimits(party?.limits, limits) };
    await put(path`parties/${name}`, body);
    onSaved();
    onClose();
  };
  const listField = (key: string, label: string, hint: string): JSX.Element => (
    <TextField
      label={label}
      hint={hint}
      value={lists[key] ?? toText(stored[key])}
      onChange={(text) => setLists((last) => ({ ...last, [key]: text }))}
      lines={2}
      code
    />
  );
  const limitField = (key: keyof Limits, label: string): JSX.Element => (
    <TextField
      label={label}
      type="number"
      placeholder="No limit"
      value={limits[key] ?? toText(party?.limits?.[key])}
      onChange={(text) => setLimits((last) => ({ ...last, [key]: text }))}
    />
  );
  return (
    <Dialog title={party ? `Edit ${party.name}` : "New party"} onClose={onClose}>
      <Form submit="Save" onSubmit={save} onCancel={onClose}>
        {!party && <NameField value={name} onChange={setName} />}
        {listField(
          "topics",
          "Topics",
          "One on each line, such as estate/#. No two parties share a topic.",
        )}
        <div class="fields">
          {limitField("connections", "Most connections")}
          {limitField("messages_per_second", "Most messages a second")}
        </div>
        <details>
          <summary>Webhooks, and the hosts that it may reach</summary>
          <div class="stack">
            {listField("notify", "Webhooks for notices", "One web address on each line.")}
            {listField("webhook_hosts", "Hosts for alerts", "Its rules may post only to these.")}
            {listField("link_hosts", "Hosts for links", "It may link only to hubs on these.")}
          </div>
        </details>
      </Form>
    </Dialog>
  );
}
