/** The controls of forms. Each has a label, and gives its new value to `onChange`. */
import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";

interface FieldProps<T> {
  label: string;
  /** The label is only read aloud, as in a toolbar or a table. */
  bare?: boolean;
  hint?: ComponentChildren;
  value: T;
  onChange: (value: T) => void;
  required?: boolean;
  disabled?: boolean;
}

interface Wiring {
  id: string;
  required?: boolean;
  disabled?: boolean;
  "aria-describedby"?: string;
}

function Field<T>(
  props: FieldProps<T> & { control: (wiring: Wiring) => JSX.Element },
): JSX.Element {
  const { label, bare, hint, required, disabled, control } = props;
  const id = useId();
  return (
    <div class="field">
      <label for={id} class={bare ? "aloud" : ""}>
        {label}
      </label>
      {control({ id, required, disabled, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && (
        <small id={`${id}-hint`} class="muted">
          {hint}
        </small>
      )}
    </div>
  );
}

interface TextProps extends FieldProps<string> {
  type?: "text" | "search" | "password" | "number" | "date" | "datetime-local";
  placeholder?: string;
  /** Makes it a box of so many lines. */
  lines?: number;
  /** For names, topics and programs. */
  code?: boolean;
}

export function TextField(props: TextProps): JSX.Element {
  const { value, onChange, type = "text", placeholder, lines, code } = props;
  const common = {
    value,
    placeholder,
    class: code ? "code" : "",
    spellcheck: !code && type === "text",
    autocomplete: "off",
    autocapitalize: code ? ("off" as const) : undefined,
    onInput: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  const step = type === "number" ? "any" : undefined;
  const control = (wiring: Wiring): JSX.Element =>
    lines ? (
      <textarea {...wiring} {...common} rows={lines} />
    ) : (
      <input {...wiring} {...common} type={type} step={step} />
    );
  return <Field {...props} control={control} />;
}

/** A value, or a value and the words for it. */
export type Choice<T extends string> = T | readonly [T, string];

function unpack<T extends string>(choice: Choice<T>): readonly [T, string] {
  return typeof choice === "string" ? [choice, choice] : choice;
}

interface ChoiceProps<T extends string> extends FieldProps<T> {
  choices: readonly Choice<T>[];
}

export function SelectField<T extends string>(props: ChoiceProps<T>): JSX.Element {
  const { value, onChange, choices } = props;
  const control = (wiring: Wiring): JSX.Element => (
    <select
      {...wiring}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value as T)}
    >
      {choices.map(unpack).map(([each, title]) => (
        <option key={each} value={each}>
          {title}
        </option>
      ))}
    </select>
  );
  return <Field {...props} control={control} />;
}

/** A few choices side by side, as for a view or a span of time. None need be chosen. */
export function Segments<T extends string>(
  props: Pick<ChoiceProps<T>, "label" | "choices" | "onChange"> & { value?: T },
): JSX.Element {
  const { label, choices, value, onChange } = props;
  return (
    <div class="segments" role="group" aria-label={label}>
      {choices.map(unpack).map(([each, title]) => (
        <button
          key={each}
          type="button"
          aria-pressed={each === value}
          onClick={() => onChange(each)}
        >
          {title}
        </button>
      ))}
    </div>
  );
}

export function Checkbox(props: FieldProps<boolean>): JSX.Element {
  const { label, bare, hint, value, onChange, required, disabled } = props;
  return (
    <label class="checkbox">
      <input
        type="checkbox"
        checked={value}
        required={required}
        disabled={disabled}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      <span class={bare ? "aloud" : ""}>
        {label}
        {hint && <small class="muted">{hint}</small>}
      </span>
    </label>
  );
}

/** Any number of the choices. The value keeps their order. */
export function Checklist(props: FieldProps<string[]> & { choices: string[] }): JSX.Element {
  const { label, hint, value, onChange, choices, disabled } = props;
  const toggle = (choice: string, isOn: boolean): void =>
    onChange(choices.filter((each) => (each === choice ? isOn : value.includes(each))));
  return (
    <fieldset class="field">
      <legend>{label}</legend>
      <div class="row checklist">
        {choices.map((each) => (
          <Checkbox
            key={each}
            label={each}
            disabled={disabled}
            value={value.includes(each)}
            onChange={(isOn) => toggle(each, isOn)}
          />
        ))}
      </div>
      {hint && <small class="muted">{hint}</small>}
    </fieldset>
  );
}
