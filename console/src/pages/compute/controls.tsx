/** The controls that the editors of rules and processes are made of. */
import type { JSX } from "preact";
import { useId } from "preact/hooks";

import { symbol } from "../../lib/format";
import { TYPE_NAMES } from "../../lib/streams";
import { SelectField } from "../../ui/fields";
import { Icon } from "../../ui/Icon";
import { Facts } from "../../ui/layout";
import type { Draft } from "./draft";
import type { Source, SourceField } from "./sources";

export interface Binding {
  value: string;
  onChange: (text: string) => void;
}

export interface Editing {
  draft: Draft;
  /** One that is yet to be chosen is empty. */
  inputs: string[];
  owner?: string;
  fields: SourceField[];
  bind: (key: string) => Binding;
}

const INPUTS_MAX = 8;
const LINES_MIN = 10;
const LISTED_MAX = 12;

export function Inputs(props: {
  editing: Editing;
  sources: Source[];
  isNew: boolean;
}): JSX.Element {
  const { inputs, owner, bind } = props.editing;
  const change = (names: string[]): void => bind("input").onChange(names.join("\n"));
  const choicesAt = (place: number): string[] => {
    const isFree = props.isNew && inputs.length === 1;
    const fitting = props.sources.filter((source) => isFree || source.owner === (owner ?? ""));
    const others = inputs.filter((_, i) => i !== place);
    const names = fitting.map(({ name }) => name).filter((name) => !others.includes(name));
    return [...new Set([...names, inputs[place] ?? ""])].filter(Boolean);
  };
  return (
    <div class="field">
      {inputs.map((input, place) => (
        <div key={place} class="compute-input">
          <SelectField
            label={place === 0 ? "Input" : `Input ${place + 1}`}
            bare={place > 0}
            required
            choices={[["", "Choose a stream"], ...choicesAt(place)]}
            value={input}
            onChange={(name) => change(inputs.map((each, i) => (i === place ? name : each)))}
          />
          {place > 0 && (
            <button
              type="button"
              class="quiet"
              aria-label={`Remove input ${place + 1}`}
              onClick={() => change(inputs.filter((_, i) => i !== place))}
            >
              <Icon name="close" />
            </button>
          )}
          {place === 0 && (
            <button
              type="button"
              aria-label="Add another input"
              title="Add another input"
              disabled={inputs.length >= INPUTS_MAX || inputs.includes("")}
              onClick={() => change([...inputs, ""])}
            >
              <Icon name="plus" />
            </button>
          )}
        </div>
      ))}
    </div>
  );
}

/** Its lines are numbered, as errors name them. It grows with them, so the two never slip. */
export function CodeBox({ label, value, onChange }: Binding & { label: string }): JSX.Element {
  const id = useId();
  const lines = value.split("\n");
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <div class="compute-code">
        <pre aria-hidden="true">{lines.map((_, i) => i + 1).join("\n")}</pre>
        <textarea
          id={id}
          class="code"
          rows={Math.max(lines.length + 1, LINES_MIN)}
          wrap="off"
          required
          spellcheck={false}
          autocapitalize="off"
          placeholder={"function process(reading, state)\n  …\nend"}
          value={value}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      </div>
    </div>
  );
}

export function FieldList({ fields, inputs }: Editing): JSX.Element {
  const describe = ({ name, type, unit }: SourceField): [string, string] => [
    name,
    [TYPE_NAMES.get(type ?? "")?.toLowerCase() ?? "any value", unit && symbol(unit)]
      .filter(Boolean)
      .join(", "),
  ];
  if (!inputs.some(Boolean)) return <p class="muted">Choose an input to see its fields.</p>;
  const facts = fields.map(describe);
  const more = facts.splice(LISTED_MAX);
  return (
    <div class="compute-fields stack" role="group" aria-label="Fields of the input">
      <Facts facts={[...facts, ["device", "text"], ["ts", "time"]]} />
      {more.length > 0 && (
        <details>
          <summary>{more.length} more</summary>
          <Facts facts={more} />
        </details>
      )}
    </div>
  );
}

interface ExampleProps {
  examples: { text: string; about: string }[];
  onChoose: (text: string) => void;
}

export function Examples({ examples, onChoose }: ExampleProps): JSX.Element {
  return (
    <div class="compute-examples" role="group" aria-label="Examples">
      <h3>Start from an example</h3>
      {examples.map(({ text, about }) => (
        <button key={about} type="button" onClick={() => onChoose(text)}>
          {!text.includes("\n") && <code>{text}</code>}
          <small class="muted">{about}</small>
        </button>
      ))}
    </div>
  );
}
