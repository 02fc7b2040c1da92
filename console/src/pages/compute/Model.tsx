import type { JSX } from "preact";

import { count, number } from "../../lib/format";
import { literal } from "../../lib/sql";
import { DocumentDialog, type Prompt } from "../../ui/DocumentDialog";
import { Card, Facts } from "../../ui/layout";
import { Empty } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Ago, Snippet } from "../../ui/text";
import type { Computation, FitGroup } from "./computations";

const PROMPTS: Record<string, Prompt> = {
  method: {
    choices: [
      ["kmeans", "Usual levels, as thresholds for rules (k-means)"],
      ["regression", "A forecast (regression)"],
    ],
  },
  query: {
    hint: "The SQL whose rows it learns from.",
    placeholder: "SELECT ts, device, temp FROM trucks WHERE ts > now() - INTERVAL 7 DAY",
    lines: 3,
  },
  field: { hint: "The numeric column to learn." },
  clusters: { label: "Levels", hint: "For k-means: how many, or a name a line, lowest first." },
  input: { hint: "For a forecast: the stream whose readings it is made from." },
  ahead: { hint: "For a forecast: how far.", placeholder: "15m" },
  every: { label: "Learn again every", placeholder: "1d" },
};

interface DialogProps {
  model?: Computation;
  onSaved: (name: string) => void;
  onClose: () => void;
}

export function ModelDialog({ model, ...rest }: DialogProps): JSX.Element {
  return (
    <DocumentDialog {...rest} kinds="models" noun="model" document={model} prompts={PROMPTS} />
  );
}

function levelNames({ clusters = 2 }: Computation): string[] {
  return Array.isArray(clusters)
    ? clusters
    : Array.from({ length: clusters }, (_, i) => `${i + 1}`);
}

function figure(title: string, of: (group: FitGroup) => number | undefined): Column<FitGroup> {
  return { title, look: "number", cell: (group) => number(of(group)), order: of };
}

function columnsOf(model: Computation, groups: FitGroup[]): Column<FitGroup>[] {
  const levels = levelNames(model).flatMap((name, i) => [
    ...(i > 0 ? [figure("Boundary", (group) => group.boundaries?.[i - 1])] : []),
    figure(`Level ${name}`, (group) => group.centres?.[i]),
  ]);
  const weights = (groups[0]?.lags ?? []).map((_, i) =>
    figure(i > 0 ? `${count(i, "step")} before` : "Newest value", (group) => group.lags?.[i]),
  );
  const hours: Column<FitGroup> = { title: "Hours", cell: (group) => group.hours ?? "All day" };
  return [
    { title: "Device", cell: ({ device }) => device ?? <em>All devices</em> },
    ...(groups.some((group) => group.hours) ? [hours] : []),
    figure("Rows", (group) => group.rows),
    ...(model.method === "kmeans"
      ? levels
      : [figure("Constant", (group) => group.intercept), ...weights]),
  ];
}

function accuracy({ status }: Computation): string | undefined {
  const { rows = 0, forecast, last_value: plain } = status.held_out ?? {};
  if (!forecast || !plain) return undefined;
  return (
    `On ${count(rows, "row")} that it had not seen, it was out by ${number(forecast.mae)} on ` +
    `average. Repeating the last value was out by ${number(plain.mae)}, so the forecast is ` +
    (forecast.mae < plain.mae ? "the better guess." : "of no use.")
  );
}

function Usage({ model }: { model: Computation }): JSX.Element {
  const [one = "", other] = levelNames(model).map(literal);
  const call = other
    ? `boundary('${model.name}', ${one}, ${other})`
    : `centre('${model.name}', ${one})`;
  return <Snippet label="A threshold for a rule" text={call} />;
}

export function Learned({ model }: { model: Computation }): JSX.Element {
  const { fitted, next_fit: next, rows = 0, skipped, tables = [], groups = [] } = model.status;
  const { group_count: total = 0 } = model.status;
  const isLevels = model.method === "kmeans";
  if (!fitted)
    return (
      <Card>
        <Empty title="It has learned nothing yet">The hub keeps trying its query.</Empty>
      </Card>
    );
  const about = isLevels
    ? "Each level is the mean of a cluster of values, and a boundary lies halfway between two."
    : "The forecast is the constant, plus each recent value times its weight.";
  return (
    <>
      <Card title="The last fit">
        <Facts
          facts={[
            ["Fitted", <Ago key="fitted" at={fitted} />],
            ["Next fit", next && <Ago at={next} />],
            ["Learned from", [count(rows, "row"), tables.join(", ")].filter(Boolean).join(" of ")],
            ["Skipped", skipped ? count(skipped, "row") : undefined],
            ["How good it is", accuracy(model)],
            ["Use in a rule", isLevels && <Usage model={model} />],
          ]}
        />
      </Card>
      <Card
        title={isLevels ? "Levels" : "Weights"}
        about={`${about}${total > groups.length ? ` The first ${groups.length} of ${number(total)}.` : ""}`}
        flush
      >
        <Table label="What it learned" columns={columnsOf(model, groups)} rows={groups} />
      </Card>
    </>
  );
}
