import type { JSX } from "preact";

import { Segments, SelectField, TextField } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { BUILTINS, type Setting } from "./builtins";
import { CodeBox, type Editing, Examples, FieldList } from "./controls";
import { engineOf } from "./draft";
import { examplePrograms } from "./examples";
import { isNumber } from "./sources";

const ENGINES = [
  ["lua", "Lua code"],
  ["builtin", "Built-in"],
  ["function", "Compute unit"],
] as const;

function BuiltinFields({ bind, fields }: Editing): JSX.Element {
  const chosen = bind("builtin");
  const builtin = BUILTINS.get(chosen.value);
  const control = ({ name, label, hint, isField, usual }: Setting): JSX.Element => {
    const common = { ...bind(`${chosen.value}.${name}`), label, hint, required: !usual };
    const numeric = fields.filter(isNumber).map((field) => field.name);
    if (!isField || numeric.length === 0)
      return <TextField key={name} {...common} placeholder={usual} code />;
    const names = [...new Set([...numeric, common.value])].filter(Boolean);
    const blank = usual ? `By default, ${usual}` : "Choose a field";
    return <SelectField key={name} {...common} choices={[["", blank], ...names]} />;
  };
  const titles = [...BUILTINS].map(([name, { title }]) => [name, title] as const);
  return (
    <>
      <SelectField
        {...chosen}
        label="Function"
        hint={builtin?.about}
        choices={[["", "Choose a function"], ...titles]}
        required
      />
      {builtin && <div class="fields">{builtin.settings.map(control)}</div>}
    </>
  );
}

export function ProcessFields(editing: Editing): JSX.Element {
  const { bind, draft } = editing;
  const engine = engineOf(draft);
  const deadline = (hint: string, usual: string): JSX.Element => (
    <TextField {...bind("deadline")} label="Deadline" hint={hint} placeholder={usual} code />
  );
  return (
    <>
      <div class="row">
        <Segments
          label="What runs"
          choices={ENGINES}
          value={engine}
          onChange={bind("engine").onChange}
        />
      </div>
      {engine === "lua" && (
        <>
          <CodeBox {...bind("lua")} label="Code" />
          {deadline("The processor time that one reading may take, up to 10s.", "1s")}
        </>
      )}
      {engine === "builtin" && <BuiltinFields {...editing} />}
      {engine === "function" && (
        <div class="fields">
          <TextField
            {...bind("function")}
            label="Function"
            hint="The name under which your own programs offer it."
            code
            required
          />
          {deadline("How long a unit may hold a task, up to 1h.", "1m")}
        </div>
      )}
    </>
  );
}

export function ProcessHelp(editing: Editing): JSX.Element {
  const code = editing.bind("lua");
  const isLua = engineOf(editing.draft) === "lua";
  const examples = examplePrograms(editing.fields);
  // One click must not replace someone's own program.
  const isUnwritten = code.value.trim() === "" || examples.some(({ text }) => text === code.value);
  return (
    <Card title="What a reading has">
      <FieldList {...editing} />
      {isLua && (
        <p class="muted">
          <code>process</code> is called for each reading. Return a table to write it, or nothing to
          write none. <code>state</code> is a table for the device, which is kept between calls.
        </p>
      )}
      {isLua && isUnwritten && <Examples examples={examples} onChoose={code.onChange} />}
    </Card>
  );
}
