/** The tables that terms come to. A consumer can see this much before it agrees. */
import type { JSX } from "preact";

import type { Contract } from "../../lib/contracts";
import { NONE } from "../../lib/format";
import type { StreamField } from "../../lib/streams";
import { Card } from "../../ui/layout";
import { Empty } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { rangeText, typeText, unitText } from "./fields";
import { keyword } from "./terms";

type Field = [string, StreamField];

export const FIELD_COLUMNS: Column<Field>[] = [
  { title: "Field", look: "code", cell: ([name]) => name },
  { title: "Type", cell: ([, field]) => typeText(field) },
  { title: "Unit", cell: ([, field]) => unitText(field) ?? NONE },
  { title: "Values", minor: true, cell: ([, field]) => rangeText(field) ?? NONE },
];

function formOf([name, { type, kind }]: Field, contract: Contract, isRaw: boolean): string {
  const { optional, anonymised } = contract.status.purpose ?? {};
  const isHidden = anonymised?.includes(name);
  const consent = optional?.includes(name) ? ", of those who agree to share it" : "";
  if (isRaw) return (isHidden ? "Pseudonyms" : "Each value") + consent;
  if (isHidden || (type !== "float" && type !== "int")) return "Nothing: it cannot be summarised";
  return `Count, sum, least, greatest, mean${kind === "counter" ? ", rise" : ""} and last${consent}`;
}

export function Columns({ contract }: { contract: Contract }): JSX.Element {
  const { name, streams, pseudonymise, status } = contract;
  if (!status.schemas)
    return <Empty title="The fields of a stream that is not on offer are not shown yet" />;
  const resolution = keyword(contract.resolution ?? "raw");
  const isRaw = resolution === "raw";
  const tableOf = (stream: string): string =>
    [name, streams && stream, !isRaw && resolution].filter(Boolean).join("_");
  const hasPseudonyms = pseudonymise === true || status.purpose?.anonymised?.includes("device");
  const about =
    `A row for each ${isRaw ? "reading" : `device and ${resolution}`}, with its time, ` +
    `the device’s ${hasPseudonyms ? "pseudonym" : "name"} and these fields.`;
  const columns: Column<Field>[] = [
    ...FIELD_COLUMNS.map((column) => ({ ...column, minor: column.title !== "Field" })),
    { title: "You get", look: "wrap", cell: (field) => formOf(field, contract, isRaw) },
  ];
  return (
    <>
      {Object.entries(status.schemas).map(([stream, { fields }]) => (
        <Card key={stream} title={`The table ${tableOf(stream)}`} about={about} flush>
          <Table
            label={`Fields of ${tableOf(stream)}`}
            columns={columns}
            rows={Object.entries(fields)}
            empty={<Empty title="No fields are shared" />}
          />
        </Card>
      ))}
    </>
  );
}
