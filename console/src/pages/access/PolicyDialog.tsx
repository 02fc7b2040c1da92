import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { ensureFree, path, put } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import { toLines, toText } from "../../lib/schema";
import { NameField } from "../../ui/DocumentDialog";
import { Dialog, Form } from "../../ui/actions";
import { Checklist, type Choice, SelectField, TextField } from "../../ui/fields";
import { Notice } from "../../ui/states";
import { OwnerField } from "../../ui/OwnerField";
import {
  ACTIONS,
  type Clause,
  type Condition,
  type Draft,
  type Policy,
  draftOf,
  policyInWords,
  policyOf,
} from "./policy";

const EFFECTS: Choice<string>[] = [
  ["deny", "Deny the access"],
  ["alert", "Allow it, and send a notice"],
];
const LISTS: [Condition, string, string][] = [
  ["parties", "Parties", "university, subject/*"],
  ["resources", "Resources", "stream/heat, contract/*"],
  ["addresses", "Addresses", "192.0.2.0/24"],
  ["days", "Days", "sat, mon-fri"],
  ["hours", "Hours", "08:00-18:00"],
];

function ClauseFields(props: { clause: Clause; onChange: (clause: Clause) => void }): JSX.Element {
  const { stored, edits } = props.clause;
  const textOf = (key: Condition): string => edits[key] ?? toText(stored[key]);
  const edit = (key: Condition, text: string): void =>
    props.onChange({ stored, edits: { ...edits, [key]: text } });
  const actions = toLines(textOf("actions"));
  return (
    <>
      <div class="fields access-conditions">
        {LISTS.map(([key, label, examples]) => (
          <TextField
            key={key}
            label={label}
            hint={`Such as ${examples.replace(", ", " or ")}`}
            placeholder="Any"
            value={textOf(key)}
            onChange={(text) => edit(key, text)}
            lines={2}
            code
          />
        ))}
      </div>
      <div class="access-actions">
        <Checklist
          label="Actions"
          hint="With none ticked, any. Read covers the five after it, and write covers publish."
          choices={[...new Set([...ACTIONS, ...actions])]}
          value={actions}
          onChange={(chosen) => edit("actions", chosen.join("\n"))}
        />
      </div>
    </>
  );
}

function Exceptions(props: { all: Clause[]; onChange: (all: Clause[]) => void }): JSX.Element {
  const { all, onChange } = props;
  return (
    <>
      {all.map((clause, i) => (
        <div key={i} class="stack access-exception" role="group" aria-label={`Exception ${i + 1}`}>
          <div class="row apart">
            <h3>Except when all of these are met</h3>
            <button
              type="button"
              class="small"
              onClick={() => onChange(all.filter((each) => each !== clause))}
            >
              Remove
            </button>
          </div>
          <ClauseFields
            clause={clause}
            onChange={(next) => onChange(all.map((each) => (each === clause ? next : each)))}
          />
        </div>
      ))}
      <div>
        <button type="button" onClick={() => onChange([...all, { stored: {}, edits: {} }])}>
          Add an exception
        </button>
      </div>
    </>
  );
}

interface Props {
  policy?: Policy;
  onSaved: () => void;
  onClose: () => void;
}

export function PolicyDialog({ policy, onSaved, onClose }: Props): JSX.Element {
  const { party } = useCaller();
  const [name, setName] = useState(policy?.name ?? "");
  const [draft, setDraft] = useState(() => draftOf(policy, party));
  const change = (part: Partial<Draft>): void => setDraft((last) => ({ ...last, ...part }));
  const save = async (): Promise<void> => {
    if (!policy) await ensureFree("policies", name);
    await put(path`policies/${name}`, policyOf(draft));
    onSaved();
    onClose();
  };
  return (
    <Dialog title={policy ? `Edit ${policy.name}` : "New policy"} onClose={onClose} wide>
      <Form submit="Save" onSubmit={save} onCancel={onClose}>
        <div class="fields">
          {!policy && <NameField value={name} onChange={setName} />}
          {!policy && (
            <OwnerField
              hint="It governs what its owner has. Admin's govern everything."
              value={draft.owner}
              onChange={(owner) => change({ owner })}
            />
          )}
          <SelectField
            label="Effect"
            choices={EFFECTS}
            value={draft.effect}
            onChange={(effect) => change({ effect })}
          />
          <TextField
            label="Time zone"
            hint="Of days and hours, such as Europe/London."
            placeholder="UTC"
            value={draft.zone}
            onChange={(zone) => change({ zone })}
            code
          />
        </div>
        <div>
          <h3>When all of these are met</h3>
          <p class="muted">Give one item on each line. Any one of them is enough.</p>
        </div>
        <ClauseFields clause={draft.rule} onChange={(rule) => change({ rule })} />
        <Exceptions all={draft.exceptions} onChange={(exceptions) => change({ exceptions })} />
        <Notice>
          {policyInWords(policyOf(draft))}
          {!policyOf(draft).parties && " That includes your own."}
        </Notice>
      </Form>
    </Dialog>
  );
}
