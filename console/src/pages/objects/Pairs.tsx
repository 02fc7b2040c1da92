import type { JSX } from "preact";

import { Icon } from "../../ui/Icon";
import { SelectField, TextField } from "../../ui/fields";
import type { Scalar } from "./bucket";
import type { Pair } from "./object";

interface Props<T> {
  label: string;
  /** What one row is, such as "parameter". */
  noun: string;
  hint?: string;
  /** The values that there can be. */
  choices?: string[];
  value: Pair<T>[];
  onChange: (pairs: Pair<T | string>[]) => void;
}

/** Rows of a name and a value. A value keeps its type until it is typed over. */
export function Pairs<T extends Scalar>(props: Props<T>): JSX.Element {
  const { label, noun, hint, choices, value: pairs, onChange } = props;
  const row = ([name, value]: Pair<T>, i: number): JSX.Element => {
    const set = (pair: Pair<T | string>): void =>
      onChange(pairs.map((each, k) => (k === i ? pair : each)));
    const second = {
      label: `${choices ? "Type" : "Value"} of ${noun} ${i + 1}`,
      bare: true,
      value: String(value),
      onChange: (text: string) => set([name, text]),
    };
    return (
      <div key={i} class="objects-pair">
        <TextField
          label={`Name of ${noun} ${i + 1}`}
          placeholder="Name"
          value={name}
          onChange={(text) => set([text, value])}
          bare
          code
        />
        {choices ? (
          <SelectField {...second} choices={choices} />
        ) : (
          <TextField {...second} placeholder="Value" code />
        )}
        <button
          type="button"
          class="quiet"
          aria-label={`Remove ${noun} ${i + 1}`}
          onClick={() => onChange(pairs.filter((_, k) => k !== i))}
        >
          <Icon name="close" />
        </button>
      </div>
    );
  };
  return (
    <fieldset class="objects-pairs">
      <legend>{label}</legend>
      {hint && <small class="muted">{hint}</small>}
      {pairs.map(row)}
      <div>
        <button
          type="button"
          class="small"
          onClick={() => onChange([...pairs, ["", choices?.[0] ?? ""]])}
        >
          <Icon name="plus" />
          Add {noun}
        </button>
      </div>
    </fieldset>
  );
}
