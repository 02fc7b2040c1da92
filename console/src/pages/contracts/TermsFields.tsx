/** The parts of the form for terms. */
import type { JSX } from "preact";

import type { Terms } from "../../lib/contracts";
import { words } from "../../lib/format";
import { Checkbox, Checklist, SelectField, TextField } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { type Draft, PriceFields } from "./DraftFields";
import { MEASURES } from "./quality";
import type { Source } from "./source";
import { CLOCKS, RESOLUTIONS, RIGHTS, SMALL_PRINT } from "./terms";

interface Props {
  draft: Draft<Terms>;
  source: Source;
}

function FieldsChoice({ draft, source }: Props): JSX.Element {
  const { fields, purpose } = draft.value;
  if (source.fields.length === 0) {
    const hint = "One on each line. Leave it empty for all.";
    return (
      <TextField label="Fields" hint={hint} lines={2} code {...draft.text("fields", "lines")} />
    );
  }
  const chosen = source.purposes?.find((each) => each.name === purpose);
  const allowed = chosen
    ? [chosen.mandatory, chosen.optional, chosen.anonymised].flat()
    : undefined;
  const usable = source.fields.filter((name) => allowed?.includes(name) ?? true);
  const pick = (names: string[]): void => draft.set("fields", "names", names.join("\n"));
  return (
    <>
      <Checklist
        label="Fields"
        choices={[...new Set([...usable, ...(fields ?? [])])]}
        value={fields ?? usable}
        onChange={pick}
      />
      <Checkbox
        label="Every field that there is when it is agreed"
        value={!fields}
        onChange={(isAll) => (isAll ? draft.set("fields", "lines", "") : pick(usable))}
      />
    </>
  );
}

function PurposeField({ draft, source: { purposes } }: Props): JSX.Element {
  const binding = draft.text("purpose");
  if (!purposes) return <TextField label="Purpose" placeholder="What it is for" {...binding} />;
  const names = new Set(["", ...purposes.map((each) => each.name), binding.value]);
  const hint =
    purposes.find((each) => each.name === binding.value)?.text ??
    "These readings are personal. They are shared only for a purpose that people consent to.";
  return <SelectField label="Purpose" choices={[...names]} hint={hint} required {...binding} />;
}

export function ScopeFields({ draft, source }: Props): JSX.Element {
  return (
    <Card title="What is shared">
      <PurposeField draft={draft} source={source} />
      <FieldsChoice draft={draft} source={source} />
      <TextField
        label="Devices"
        hint="One on each line. Leave it empty for all."
        lines={2}
        code
        {...draft.text("devices", "lines")}
      />
      <TextField
        label="Only readings where"
        hint="A condition on ts, device and the shared fields, such as speed > 0."
        code
        {...draft.text("where")}
      />
      <SelectField
        label="Resolution"
        choices={[...RESOLUTIONS]}
        {...draft.choice("resolution", "raw")}
      />
      <Checkbox
        label="Pseudonyms for devices"
        hint="They get names that only this contract has."
        {...draft.flag("pseudonymise")}
      />
    </Card>
  );
}

const HISTORIES = [
  ["none", "Not shared"],
  ["all", "All are shared"],
  ["since", "Shared since a time"],
] as const;

function HistoryFields({ draft }: Pick<Props, "draft">): JSX.Element {
  const { value } = draft.choice("history", "none");
  const extent = value === "none" || value === "all" ? value : "since";
  const choose = (choice: string): void =>
    choice === "since" ? draft.set("history", "time", "") : draft.set("history", "text", choice);
  return (
    <div class="fields">
      <SelectField label="Earlier readings" choices={HISTORIES} value={extent} onChange={choose} />
      {extent === "since" && (
        <TextField
          label="Since"
          type="datetime-local"
          required
          {...draft.text("history", "time")}
        />
      )}
    </div>
  );
}

export function DealFields({ draft }: Pick<Props, "draft">): JSX.Element {
  const moment = (label: string, path: string, hint: string): JSX.Element => (
    <TextField label={label} hint={hint} type="datetime-local" {...draft.text(path, "time")} />
  );
  return (
    <Card title="Period, price and rights">
      <div class="fields">
        {moment("Starts", "period.from", "If empty, when it is agreed.")}
        {moment("Ends", "period.until", "If empty, when a side ends it.")}
      </div>
      <HistoryFields draft={draft} />
      <PriceFields draft={draft} absent="Free" />
      <fieldset class="field">
        <legend>Allowed besides reading</legend>
        {[...RIGHTS].map(([key, label]) => (
          <Checkbox key={key} label={label} {...draft.flag(`rights.${key}`)} />
        ))}
      </fieldset>
    </Card>
  );
}

export function QualityFields({ draft }: Pick<Props, "draft">): JSX.Element {
  const about = "The hub measures each device, and tells both sides when one misses a level.";
  return (
    <Card title="Quality levels" about={about}>
      <div class="contract-levels">
        {MEASURES.map(({ term, title, about: hint, isShare }) => (
          <TextField
            key={term}
            label={`${title}, ${isShare ? "least %" : "at most"}`}
            hint={isShare ? hint : `${hint} Such as 10s.`}
            placeholder="No promise"
            {...draft.text(`quality.${term}`, isShare ? "number" : "text")}
          />
        ))}
        <TextField
          label="Window"
          hint="Levels are judged over each stretch of this length, from 100ms to 366d."
          placeholder={draft.value.resolution === "day" ? "1d" : "1h"}
          {...draft.text("quality.window")}
        />
      </div>
    </Card>
  );
}

export function RareFields({
  draft,
  metrics,
}: {
  draft: Draft<Terms>;
  metrics: string[];
}): JSX.Element {
  const field = (label: string, path: string, kind?: "number"): JSX.Element => (
    <TextField key={path} label={label} {...draft.text(path, kind)} />
  );
  return (
    <details>
      <summary>Sampling, purchasing and legal terms</summary>
      <Card>
        <div class="contract-levels">
          <SelectField
            label="Availability goes by"
            choices={[...CLOCKS]}
            {...draft.choice("quality.clock", "arrival")}
          />
          {field("Measure only the first (such as 1m)", "quality.sample.for")}
          {field("Of each (such as 10m)", "quality.sample.every")}
          {metrics.flatMap((name) => [
            field(`Metric ${name}`, `quality.metrics.${name}.value`),
            field(`Least ${name}`, `quality.metrics.${name}.min`, "number"),
            field(`Greatest ${name}`, `quality.metrics.${name}.max`, "number"),
          ])}
        </div>
        <p class="muted">The hub only records the terms below.</p>
        <div class="contract-levels">
          {Object.entries(SMALL_PRINT).flatMap(([section, keys]) =>
            keys.map((key) => (
              <TextField
                key={key}
                label={words(key)}
                lines={2}
                {...draft.text(`${section}.${key}`)}
              />
            )),
          )}
        </div>
      </Card>
    </details>
  );
}
