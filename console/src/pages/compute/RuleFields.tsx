import type { JSX } from "preact";

import { Checkbox, TextField } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { type Editing, Examples, FieldList } from "./controls";
import { exampleConditions } from "./examples";

function MoreSettings({ bind }: Editing): JSX.Element {
  const each = bind("each");
  return (
    <details>
      <summary>More settings</summary>
      <div class="stack">
        <TextField
          {...bind("where")}
          label="Only readings where"
          hint="Others never reach the rule."
          code
        />
        <TextField
          {...bind("group")}
          label="Judge together by"
          hint="A field on each line, for one alert for each value; or all. By default, each device."
          placeholder="device"
          lines={2}
          code
        />
        <Checkbox
          label="Raise an alert for every matching reading"
          hint="None is then cleared."
          value={each.value === "true"}
          onChange={(isOn) => each.onChange(isOn ? "true" : "")}
        />
        <TextField
          {...bind("fields")}
          label="More fields for each alert"
          hint="Names and expressions, as JSON."
          placeholder={'{"mean": "avg(temp, 5m)"}'}
          lines={3}
          code
        />
        <TextField
          {...bind("areas")}
          label="Areas"
          hint="Places for inside('depot'), as JSON. A radius is in metres."
          placeholder={'{"depot": {"lat": 53.41, "lon": -2.98, "radius": 250}}'}
          lines={3}
          code
        />
      </div>
    </details>
  );
}

export function RuleFields(editing: Editing): JSX.Element {
  const { bind } = editing;
  return (
    <>
      <TextField
        {...bind("when")}
        label="Raise when"
        hint="A condition, written as in SQL. Join several with and, or."
        lines={2}
        code
        required
      />
      <div class="fields">
        <TextField
          {...bind("for")}
          label="Has held for"
          hint="Such as 30s, 15m or 2h. By default, at once."
          code
        />
        <TextField
          {...bind("clear")}
          label="Clear when"
          hint="By default, when the condition stops holding."
          disabled={bind("each").value === "true"}
          code
        />
      </div>
      <TextField
        {...bind("notify")}
        label="Notify"
        hint="Up to four web addresses, one on each line. Every alert is posted to them."
        lines={2}
        code
      />
      <MoreSettings {...editing} />
    </>
  );
}

export function RuleHelp(editing: Editing): JSX.Element {
  return (
    <Card title="What a condition can use">
      <FieldList {...editing} />
      <Examples
        examples={exampleConditions(editing.fields)}
        onChoose={editing.bind("when").onChange}
      />
    </Card>
  );
}
