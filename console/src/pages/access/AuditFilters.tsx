import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { fromLocalField, toLocalField } from "../../lib/format";
import { Checkbox, type Choice, SelectField, TextField } from "../../ui/fields";
import { ACTIONS } from "./policy";
import { type Filter, SPANS, hidesRoutine } from "./trail";

const TIMES: Choice<string>[] = [
  ...[...SPANS].map(([span, { title }]) => [span, title] as const),
  ["all", "All time"],
  ["between", "Between two times"],
];
const OWN_ACTIONS = [
  "hub.start",
  "hub.stop",
  "audit.erase",
  "audit.trim",
  "audit.loss",
  "audit.break",
  "various",
];
const ALL_ACTIONS: Choice<string>[] = [["", "Any"], ...[...ACTIONS].sort(), ...OWN_ACTIONS];
const OUTCOMES: Choice<string>[] = [
  ["", "Any"],
  ["ok", "Done"],
  ["refused", "Refused"],
  ["failed", "Failed"],
];
const ROUTINE =
  "The console makes many. Those that failed, set off an alert, or are another party's on a contract are always shown.";

function toFields(filter: Filter): Filter {
  return { ...filter, from: toLocalField(filter.from), until: toLocalField(filter.until) };
}

/** Each query of the trail adds to it, so typing waits for Enter. A choice applies at once. */
export function AuditFilters(props: {
  filter: Filter;
  onApply: (filter: Filter) => void;
}): JSX.Element {
  const { filter, onApply } = props;
  const [draft, setDraft] = useState(() => toFields(filter));
  useEffect(() => setDraft(toFields(filter)), [filter]);
  const apply = (next: Filter): void => {
    const [from = "", until = ""] =
      next.span === "between" ? [next.from, next.until].map(fromLocalField) : [];
    setDraft(next);
    onApply({ ...next, party: next.party.trim(), from, until });
  };
  const typed = (key: keyof Filter): { value: string; onChange: (text: string) => void } => ({
    value: draft[key],
    onChange: (text) => setDraft((last) => ({ ...last, [key]: text })),
  });
  const chosen = (key: keyof Filter): ReturnType<typeof typed> => ({
    value: draft[key],
    onChange: (text) => apply({ ...draft, [key]: text }),
  });
  const submit = (event: Event): void => {
    event.preventDefault();
    apply(draft);
  };
  return (
    <form class="access-filters" aria-label="Filter" onSubmit={submit}>
      <div class="fields">
        <SelectField label="When" choices={TIMES} {...chosen("span")} />
        <TextField label="Party" placeholder="Any" {...typed("party")} />
        <SelectField label="Action" choices={ALL_ACTIONS} {...chosen("action")} />
        <TextField label="Resource contains" {...typed("resource")} />
        <SelectField label="Outcome" choices={OUTCOMES} {...chosen("outcome")} />
      </div>
      {draft.span === "between" && (
        <div class="row">
          <TextField label="From" type="datetime-local" {...typed("from")} />
          <TextField label="Until" type="datetime-local" {...typed("until")} />
        </div>
      )}
      <div class="row apart">
        <Checkbox
          label="Show routine queries"
          hint={ROUTINE}
          disabled={draft.action === "query"}
          value={!hidesRoutine(draft)}
          onChange={(isOn) => apply({ ...draft, routine: isOn ? "1" : "" })}
        />
        <button>Apply</button>
      </div>
    </form>
  );
}
