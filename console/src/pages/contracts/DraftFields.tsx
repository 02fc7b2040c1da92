/** Ties the controls of a form to a draft. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { SelectField, TextField } from "../../ui/fields";
import { type Edits, type Kind, USUAL_PRICE, applyEdits, textOf, valueAt } from "./draft";
import { BASES, keyword } from "./terms";

interface Binding<V> {
  value: V;
  onChange: (value: V) => void;
}

export interface Draft<T> {
  value: T;
  isTouched: boolean;
  set: (path: string, kind: Kind, text: string) => void;
  text: (path: string, kind?: Kind, absent?: string) => Binding<string>;
  /** For a select: the hub takes its words in any case. */
  choice: (path: string, absent: string) => Binding<string>;
  flag: (path: string) => Binding<boolean>;
}

export function useDraft<T extends object>(original: T): Draft<T> {
  const [edits, setEdits] = useState<Edits>(new Map());
  const value = applyEdits(original, edits);
  const set: Draft<T>["set"] = (path, kind, text) =>
    setEdits((last) => new Map(last).set(path, { kind, text }));
  const text: Draft<T>["text"] = (path, kind = "text", absent = "") => ({
    value: edits.get(path)?.text ?? (textOf(kind, valueAt(original, path)) || absent),
    onChange: (typed) => set(path, kind, typed),
  });
  return {
    value,
    isTouched: edits.size > 0,
    set,
    text,
    choice: (path, absent) => {
      const binding = text(path, "text", absent);
      return { ...binding, value: keyword(binding.value) };
    },
    flag: (path) => ({
      value: valueAt(value, path) === true,
      onChange: (isOn) => set(path, "flag", String(isOn)),
    }),
  };
}

export function PriceFields(props: { draft: Draft<object>; absent: string }): JSX.Element {
  const { draft, absent } = props;
  return (
    <div class="fields contract-price">
      <TextField label="Price" placeholder={absent} {...draft.text("price.amount", "number")} />
      <TextField label="Paid in" {...draft.text("price.currency", "text", USUAL_PRICE.currency)} />
      <SelectField
        label="Charged"
        choices={[...BASES]}
        {...draft.choice("price.per", USUAL_PRICE.per)}
      />
    </div>
  );
}
