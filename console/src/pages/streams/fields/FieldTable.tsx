import type { JSX } from "preact";

import { type DeclaredField, type FullStream, TYPE_NAMES, inLongForm } from "../../../lib/streams";
import { Checkbox, SelectField, TextField } from "../../../ui/fields";
import { Icon } from "../../../ui/Icon";
import { Badge, Facts } from "../../../ui/layout";
import { Empty } from "../../../ui/states";
import { type Column, Table } from "../../../ui/Table";
import { type Edits, type FieldEdit, type FieldKey, fieldText } from "./edits";

interface Row {
  name: string;
  field: DeclaredField;
  edit?: FieldEdit;
}

interface Props {
  stream: FullStream;
  edits: Edits["fields"];
  onEdit: (name: string, edit: FieldEdit | null) => void;
}

const FOR_NUMBERS: FieldKey[] = ["unit", "convert", "min", "max", "kind"];

const HELP: [string, string][] = [
  [
    "Path",
    "Where the value is in a message, such as radio.rssi. Of several, the first that is there counts.",
  ],
  ["Stored unit", "Values are converted to this from the unit sent. Write si for the SI unit."],
  ["Minimum, maximum", "In the unit sent. A value outside them fails the check."],
  ["Allowed values", "With commas between. Any other value fails the check."],
  ["Counter", "A number that only rises, as on a meter. It is charted as use."],
  ["Optional", "A reading without it still counts as complete."],
];

export function rowsOf(stream: FullStream, edits: Edits["fields"]): Row[] {
  const declared = new Map(Object.entries(stream.fields ?? {}));
  return [...new Set([...declared.keys(), ...edits.keys()])].flatMap((name) => {
    const edit = edits.get(name);
    return edit === null ? [] : [{ name, field: inLongForm(declared.get(name)), edit }];
  });
}

function columnsOf(onEdit: Props["onEdit"]): Column<Row>[] {
  const text = ({ field, edit }: Row, key: FieldKey): string =>
    edit?.[key] ?? fieldText(field, key);
  const control = (row: Row, key: FieldKey, title: string) => ({
    bare: true,
    label: `${title} of ${row.name}`,
    value: text(row, key),
    onChange: (value: string) => onEdit(row.name, { ...row.edit, [key]: value }),
    disabled:
      FOR_NUMBERS.includes(key) && !["float", "int"].includes(text(row, "type")) && !text(row, key),
  });
  const typed = (key: FieldKey, title: string): Column<Row> => ({
    title,
    cell: (row) => (
      <div class={FOR_NUMBERS.includes(key) ? "streams-short" : "streams-long"}>
        <TextField {...control(row, key, title)} code />
      </div>
    ),
  });
  const ticked = (key: FieldKey, title: string, word: string): Column<Row> => ({
    title,
    cell: (row) => {
      const { value, onChange, ...rest } = control(row, key, title);
      return (
        <Checkbox {...rest} value={value === word} onChange={(on) => onChange(on ? word : "")} />
      );
    },
  });
  const named = ({ name, field, edit }: Row): JSX.Element => (
    <span class="streams-named">
      <strong>{name}</strong>
      {edit ? <Badge tone="accent">Edited</Badge> : field.inferred && <Badge>Inferred</Badge>}
    </span>
  );
  const remover = ({ name, field }: Row): JSX.Element | false =>
    !field.inferred && (
      <button
        type="button"
        class="quiet small"
        aria-label={`Remove ${name}`}
        onClick={() => onEdit(name, null)}
      >
        <Icon name="close" />
      </button>
    );
  return [
    { title: "Field", cell: named },
    {
      title: "Type",
      cell: (row) => (
        <SelectField<string> {...control(row, "type", "Type")} choices={[...TYPE_NAMES]} />
      ),
    },
    typed("from", "Path"),
    typed("unit", "Unit"),
    typed("convert", "Stored unit"),
    typed("min", "Minimum"),
    typed("max", "Maximum"),
    typed("values", "Allowed values"),
    ticked("kind", "Counter", "counter"),
    ticked("optional", "Optional", "true"),
    { title: "Remove", cell: remover, look: "actions" },
  ];
}

export function FieldTable({ stream, edits, onEdit }: Props): JSX.Element {
  return (
    <div class="streams-fields">
      <Table
        label="Fields"
        columns={columnsOf(onEdit)}
        rows={rowsOf(stream, edits)}
        rowKey={({ name }) => name}
        empty={
          <Empty title="No fields yet">
            <p>They are inferred from the first readings, or you can add them now.</p>
          </Empty>
        }
      />
      <details class="streams-help">
        <summary>What the columns mean</summary>
        <Facts facts={HELP} />
      </details>
    </div>
  );
}
