import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { type Choice, SelectField, TextField } from "../../../ui/fields";
import { LABELS, type Option, type Options } from "./table";

interface Props {
  options: Options;
  /** The file's, if the hub has been able to read it. */
  headings: string[];
  onChange: (options: Options) => void;
}

interface Control {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

const FOUND = "Found by itself";
const TYPED = "\0";
const ORDERS = [
  ["", FOUND],
  ["dmy", "Day, month, year"],
  ["mdy", "Month, day, year"],
  ["ymd", "Year, month, day"],
] as const;
const DECIMALS = [
  ["", FOUND],
  ["point", "Point, as in 1.5"],
  ["comma", "Comma, as in 1,5"],
] as const;

/** A column is chosen by its number, since a heading may be blank, or hold a comma. */
function ColumnField(
  props: Control & { headings: string[]; hint: string; more?: Choice<string>[] },
): JSX.Element {
  const { headings, hint, more = [], ...control } = props;
  const [isTyped, setTyped] = useState(false);
  const type = (value: string): void => {
    setTyped(true);
    control.onChange(value);
  };
  if (isTyped || headings.length === 0)
    return <TextField {...control} onChange={type} placeholder={FOUND} hint={hint} />;
  const columns = headings.map(
    (heading, i) => [String(i + 1), heading || `Column ${i + 1}`] as const,
  );
  return (
    <SelectField
      {...control}
      choices={[["", FOUND], ...columns, ...more]}
      onChange={(value) => (value === TYPED ? type("") : control.onChange(value))}
    />
  );
}

export function OptionFields({ options, headings, onChange }: Props): JSX.Element {
  const control = (option: Option, excludes?: Option): Control => ({
    label: LABELS[option],
    value: options[option] ?? "",
    onChange: (value) =>
      onChange({ ...options, ...(excludes && { [excludes]: "" }), [option]: value }),
  });
  return (
    <>
      <div class="fields streams-options">
        <ColumnField
          {...control("time-column")}
          headings={headings}
          hint="Headings or numbers, with commas between; or none."
          more={[
            [TYPED, "Several columns…"],
            ["none", "None: the time of import"],
          ]}
        />
        <TextField
          {...control("time-format")}
          placeholder={FOUND}
          hint="Such as %d/%m/%Y %H:%M, or ms."
        />
        <SelectField<string> {...control("date-order")} choices={ORDERS} />
        <TextField
          {...control("zone")}
          placeholder={FOUND}
          hint="Such as Europe/Oslo, or +01:00."
        />
        <ColumnField
          {...control("device-column", "device")}
          headings={headings}
          hint="Its heading or number."
        />
        <TextField {...control("device", "device-column")} hint="If all rows are of one device." />
      </div>
      <details>
        <summary>More options</summary>
        <div class="fields streams-options">
          <TextField {...control("missing")} hint="Such as -999,ERR." />
          <SelectField<string> {...control("decimal")} choices={DECIMALS} />
          <TextField {...control("separator")} placeholder={FOUND} hint="A mark, tab or space." />
          <TextField {...control("encoding")} placeholder={FOUND} hint="Such as Windows-1251." />
          <TextField {...control("header")} placeholder={FOUND} hint="Its number, or none." />
          <TextField
            {...control("columns")}
            hint="In place of the header’s, with commas between."
          />
          <TextField {...control("records")} hint="In a JSON file, such as result.rows." />
        </div>
      </details>
    </>
  );
}
