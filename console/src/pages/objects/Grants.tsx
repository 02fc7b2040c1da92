/** The part of a bucket's form that says who may have what. */
import type { JSX } from "preact";

import { Checkbox, type Choice, SelectField, TextField } from "../../ui/fields";
import { Pairs } from "./Pairs";
import { type Grant, type Level, type UseDraft, draftOfUse } from "./bucket";

const LEVELS: Choice<Level>[] = [
  ["raw", "The originals"],
  ["storlet", "Only through a storlet"],
  ["none", "Nothing"],
];

interface Bound<T> {
  value: T;
  onChange: (value: T) => void;
}

export function ParameterFields({ value, onChange }: Bound<UseDraft>): JSX.Element {
  return (
    <>
      <Pairs
        label="Fixed parameters"
        noun="parameter"
        value={value.parameters}
        onChange={(parameters) => onChange({ ...value, parameters })}
      />
      <TextField
        label="Parameters that it may choose"
        hint="Names, with commas between."
        value={value.choose}
        onChange={(choose) => onChange({ ...value, choose })}
        code
      />
    </>
  );
}

function StorletFields({ value, onChange }: Bound<UseDraft>): JSX.Element {
  return (
    <>
      <div class="fields">
        <TextField
          label="Storlet"
          hint="A program, of the owner's or admin's, whose result it gets in place of each object."
          value={value.storlet}
          onChange={(storlet) => onChange({ ...value, storlet })}
          code
          required
        />
        <TextField
          label="Metadata that it sees"
          hint="Names, with commas between. It sees no other."
          value={value.meta}
          onChange={(meta) => onChange({ ...value, meta })}
          code
        />
      </div>
      <ParameterFields value={value} onChange={onChange} />
    </>
  );
}

function GrantFields(props: Bound<Grant> & { label: string; onRemove: () => void }): JSX.Element {
  const { label, value: grant, onChange, onRemove } = props;
  const isLimited = grant.level === "storlet";
  return (
    <div class="stack objects-grant" role="group" aria-label={label}>
      <div class="fields">
        <TextField
          label="Party"
          value={grant.party}
          onChange={(party) => onChange({ ...grant, party })}
          code
          required
        />
        <SelectField
          label="May read"
          choices={LEVELS}
          value={grant.level}
          onChange={(level) =>
            onChange({ ...grant, level, writes: grant.writes && level !== "storlet" })
          }
        />
      </div>
      {isLimited && (
        <StorletFields value={grant.use} onChange={(use) => onChange({ ...grant, use })} />
      )}
      <div class="row apart">
        <Checkbox
          label="May add, replace and delete objects"
          hint={isLimited && "Not with a storlet: what fits would tell it the originals' sizes."}
          disabled={isLimited}
          value={grant.writes}
          onChange={(writes) => onChange({ ...grant, writes })}
        />
        <button type="button" class="small" onClick={onRemove}>
          Remove
        </button>
      </div>
    </div>
  );
}

export function Grants({ value: grants, onChange }: Bound<Grant[]>): JSX.Element {
  const blank: Grant = { party: "", level: "raw", writes: false, use: draftOfUse() };
  return (
    <fieldset class="objects-pairs">
      <legend>Who else has access</legend>
      <small class="muted">
        The owner and admin always read and write. Others need a row here.
      </small>
      {grants.map((grant, i) => (
        <GrantFields
          key={i}
          label={`Access ${i + 1}`}
          value={grant}
          onChange={(next) => onChange(grants.with(i, next))}
          onRemove={() => onChange(grants.toSpliced(i, 1))}
        />
      ))}
      <div>
        <button type="button" class="small" onClick={() => onChange([...grants, blank])}>
          Add a party
        </button>
      </div>
    </fieldset>
  );
}
