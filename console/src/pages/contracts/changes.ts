/** What differs between two sets of terms. */
import type { Contract, Scope, Terms } from "../../lib/contracts";
import { rangeText, typeText, unitText } from "./fields";
import {
  type Clause,
  NOT_STATED,
  type Wording,
  clausesOf,
  parseTime,
  sharedFields,
  termsOf,
} from "./terms";

export interface Change {
  label: string;
  before: Wording;
  after: Wording;
}

function changeOf(label: string, before?: Clause, after?: Clause): Change[] {
  const key = (text: Wording): string =>
    JSON.stringify(Array.isArray(text) ? [...text].sort() : text);
  const [was, is] = [before?.text ?? NOT_STATED, after?.text ?? NOT_STATED];
  if (key(was) !== key(is)) return [{ label, before: was, after: is }];
  if (!before?.exact || !after?.exact || parseTime(before.exact) === parseTime(after.exact))
    return [];
  return [{ label, before: before.exact, after: after.exact }];
}

function compare(before: Clause[], after: Clause[]): Change[] {
  const byLabel = (all: Clause[]): Map<string, Clause> =>
    new Map(all.map((clause) => [clause.label, clause]));
  const [was, is] = [byLabel(before), byLabel(after)];
  return [...new Set([...is.keys(), ...was.keys()])].flatMap((label) =>
    changeOf(label, was.get(label), is.get(label)),
  );
}

/** Writing out a default, or the same names in another order, is no change. */
export function changesBetween(before: Terms, after: Terms): Change[] {
  return compare(clausesOf(before), clausesOf(after));
}

/** What quality is measured against. */
function copyClauses({ schemas = {} }: Scope): Clause[] {
  return Object.entries(schemas).flatMap(([stream, { fields, every, zone }]) => [
    { label: `Schedule of ${stream}`, text: every ? `Every ${every}` : "None" },
    { label: `Time zone of ${stream}`, text: zone ?? "UTC" },
    ...Object.entries(fields).map(([name, field]) => ({
      label: `Field ${name} of ${stream}`,
      text: [typeText(field), unitText(field), rangeText(field)].filter(Boolean).join(", "),
    })),
  ]);
}

/** Agreeing takes a new copy of each stream, which may have other fields, limits or schedules. */
export function amendmentChanges(contract: Contract): Change[] {
  const { status } = contract;
  const { agreed } = status;
  if (!agreed) return [];
  const isListed = agreed.terms.fields && contract.fields;
  const copies = compare(copyClauses(agreed), copyClauses(status));
  return [
    ...changesBetween(agreed.terms, termsOf(contract)),
    ...(isListed ? [] : compare(sharedFields(agreed), sharedFields(status))),
    ...copies.filter(({ before, after }) => before !== NOT_STATED && after !== NOT_STATED),
  ];
}
