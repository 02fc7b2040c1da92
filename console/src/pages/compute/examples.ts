/** Conditions and code to start from, written for the input's own fields. */
import { type SourceField, isNumber } from "./sources";

const KEYWORDS = /^(and|or|not|in|is|between|like|null|true|false)$/;

/** As an expression must have it. */
export function nameInCondition(name: string): string {
  return /^[\p{L}_][\p{L}\d_]*$/u.test(name) && !KEYWORDS.test(name) ? name : `"${name}"`;
}

function firstNumber(fields: SourceField[]): string {
  const measured = fields.filter(isNumber).find(({ name }) => !["lat", "lon"].includes(name));
  return measured?.name ?? "value";
}

export function exampleConditions(fields: SourceField[]): { text: string; about: string }[] {
  const name = nameInCondition(firstNumber(fields));
  return [
    { text: `${name} > 8`, about: "Above a limit" },
    { text: `${name} not between 2 and 8`, about: "Outside a range" },
    { text: `avg(${name}, 5m) > 8`, about: "High on average, over five minutes" },
    { text: `change(${name}, 10m) > 3`, about: "Rising fast" },
    { text: "silent(10m)", about: "No reading for ten minutes" },
  ];
}

export function examplePrograms(fields: SourceField[]): { text: string; about: string }[] {
  const name = firstNumber(fields);
  const value = /^[a-z]\w*$/.test(name) ? `reading.${name}` : `reading[${JSON.stringify(name)}]`;
  const program = (...lines: string[]): string =>
    `function process(reading, state)\n${lines.map((line) => `  ${line}\n`).join("")}end\n`;
  return [
    { text: program(`return {double = ${value} * 2}`), about: "Work out a new field" },
    {
      text: program(
        "local before = state.last",
        `state.last = ${value}`,
        `if before then return {change = ${value} - before} end`,
      ),
      about: "Compare with the reading before",
    },
  ];
}
