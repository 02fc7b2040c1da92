import type { JSX } from "preact";

import { Checkbox, SelectField, TextField } from "../../../ui/fields";
import { Card } from "../../../ui/layout";
import { KEEP_KEYS, type KeepKey, type Setting } from "./edits";
import { PROMPTS } from "./prompts";

interface Props {
  textOf: (setting: Setting) => string;
  onEdit: (setting: Setting, text: string) => void;
}

export const KEPT: Record<KeepKey, string> = {
  raw: "Readings",
  minute: "Minute summaries",
  hour: "Hour summaries",
  day: "Day summaries",
  rejects: "Rejects",
};
const INVALID = [
  ["reject", "Reject the reading"],
  ["blank", "Keep it, without that value"],
] as const;

export function Settings({ textOf, onEdit }: Props): JSX.Element {
  const text = (setting: Setting) => ({
    value: textOf(setting),
    onChange: (value: string) => onEdit(setting, value),
  });
  const tick = (setting: Setting) => ({
    value: textOf(setting) !== "",
    onChange: (isOn: boolean) => onEdit(setting, isOn ? "true" : ""),
  });
  return (
    <div class="columns">
      <Card title="Settings">
        <TextField {...PROMPTS.topic} {...text("topic")} code />
        <div class="fields">
          <TextField {...PROMPTS.every} {...text("every")} code />
          <TextField
            label="Time zone"
            placeholder="UTC"
            hint="For times that name none, and for where a day begins."
            {...text("zone")}
            code
          />
        </div>
        <SelectField<string>
          label="When a value fails a check"
          choices={INVALID}
          {...text("invalid")}
        />
        <Checkbox
          label="Infer further fields"
          hint="A new key in a message gets a column of its own."
          {...tick("infer")}
        />
        <Checkbox {...PROMPTS.personal} {...tick("personal")} />
      </Card>
      <Card title="How long to keep" about="Such as 12h or 90d. What is older is deleted.">
        <div class="fields">
          {KEEP_KEYS.map((key) => (
            <TextField
              key={key}
              label={KEPT[key]}
              placeholder={key === "rejects" ? "as readings" : "forever"}
              {...text(key)}
              code
            />
          ))}
        </div>
      </Card>
    </div>
  );
}
