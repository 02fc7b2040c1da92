import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { hasGroups } from "../../lib/alerts";
import { count, number, sentence } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { Checkbox, Segments, TextField } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { Empty, Loaded, Notice, Warnings } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/text";
import { EpisodeTable } from "./Alerts";
import { type Draft, engineOf } from "./draft";
import { episodesOf } from "./episodes";
import { OutputChart, OutputTable } from "./Outputs";
import { RuleChart } from "./RuleChart";
import type { Source } from "./sources";
import { type Choices, type Outcome, type TrialError, runTrial } from "./trials";

const LENGTHS = [
  ["1h", "1 h"],
  ["24h", "24 h"],
  ["7d", "7 d"],
  ["30d", "30 d"],
  ["all", "All"],
  ["between", "Between…"],
] as const;
const USUAL: Choices = { length: "24h", from: "", until: "", device: "", isByTime: false };
const STOPS = { readings: "too many readings", outputs: "too many outputs", time: "no time left" };

const ERROR_COLUMNS: Column<TrialError>[] = [
  { title: "Time", minor: true, cell: (row) => <Time at={row.ts} /> },
  { title: "Device", cell: (row) => row.device },
  { title: "Error", look: "wrap", cell: (row) => sentence(row.reason) },
];

function RuleOutcome({ outcome, sources }: { outcome: Outcome; sources: Source[] }): JSX.Element {
  const { outputs, tried } = outcome;
  const episodes = useMemo(
    () => episodesOf(outputs, { each: tried.each, grouped: hasGroups(tried) }),
    [outputs, tried],
  );
  return (
    <>
      <RuleChart outcome={outcome} episodes={episodes} sources={sources} />
      <EpisodeTable label="Alerts that it would have raised" rows={episodes} />
      {tried.fields && outputs.length > 0 && <OutputTable outputs={outputs} />}
    </>
  );
}

function Result({ outcome, sources }: { outcome: Outcome; sources: Source[] }): JSX.Element {
  const { counts, outputs, errors, stopped, tried } = outcome;
  const isRule = tried.kind === "rule";
  const isCut = outputs.length < counts.outputs || errors.length < counts.errors;
  return (
    <>
      <div class="compute-inset stack">
        <p role="status">
          <strong>
            {count(counts.readings, "reading")} gave {count(counts.outputs, "output")} and{" "}
            <span class={counts.errors ? "toned bad" : ""}>{count(counts.errors, "error")}</span>.
          </strong>
          {isCut && ` Only the first ${number(Math.max(outputs.length, errors.length))} are shown.`}
        </p>
        {stopped && (
          <Notice tone="warn">It stopped early, with {STOPS[stopped]}. Try a shorter time.</Notice>
        )}
        <Warnings of={outcome.warnings} />
      </div>
      {errors.length > 0 && (
        <Table label="Errors of the trial" columns={ERROR_COLUMNS} rows={errors} pageSize={5} />
      )}
      {counts.readings === 0 && (
        <Empty title="No readings in that time">Choose a longer time, or another device.</Empty>
      )}
      {counts.readings > 0 && isRule && <RuleOutcome outcome={outcome} sources={sources} />}
      {outputs.length > 0 && !isRule && (
        <>
          <OutputChart outputs={outputs} />
          <OutputTable outputs={outputs} />
        </>
      )}
    </>
  );
}

interface Request {
  draft: Draft;
  choices: Choices;
}

function Run({ request, sources }: { request: Request; sources: Source[] }): JSX.Element {
  const load = useLoad((signal) => runTrial(request.draft, request.choices, signal), [request]);
  return <Loaded load={load}>{(outcome) => <Result outcome={outcome} sources={sources} />}</Loaded>;
}

function Chooser(props: { choices: Choices; onChange: (choices: Choices) => void }): JSX.Element {
  const { choices, onChange } = props;
  const bind = <K extends keyof Choices>(
    key: K,
  ): { value: Choices[K]; onChange: (value: Choices[K]) => void } => ({
    value: choices[key],
    onChange: (value) => onChange({ ...choices, [key]: value }),
  });
  return (
    <>
      <Segments {...bind("length")} label="Time to try" choices={LENGTHS} />
      {choices.length === "between" && (
        <>
          <TextField {...bind("from")} label="From" type="datetime-local" bare />
          <span class="muted">to</span>
          <TextField {...bind("until")} label="Until" type="datetime-local" bare />
        </>
      )}
      <TextField {...bind("device")} label="Only the device" placeholder="Every device" bare />
      <Checkbox {...bind("isByTime")} label="Sort imported readings by time" />
    </>
  );
}

interface Props {
  draft: Draft;
  sources: Source[];
  onTry: () => void;
}

export function Trial({ draft, sources, onTry }: Props): JSX.Element {
  const [choices, setChoices] = useState(USUAL);
  const [request, setRequest] = useState<Request>();
  const title = "Try on history";
  if (draft.stored.kind === "process" && engineOf(draft) === "function")
    return (
      <Card title={title} about="A process that runs on compute units cannot be tried." flush />
    );
  const begin = (event: Event): void => {
    event.preventDefault();
    setRequest({ draft, choices });
    onTry();
  };
  const isStale = request && (request.draft.edits !== draft.edits || request.choices !== choices);
  return (
    <Card
      title={title}
      about="Runs the form as it stands on stored readings. Nothing is saved, and no one is notified."
      flush
    >
      <form class="compute-inset row" onSubmit={begin}>
        <Chooser choices={choices} onChange={setChoices} />
        <button class="primary compute-last">Try</button>
      </form>
      {isStale && (
        <Notice>This is from before your last change. Try again to see its effect.</Notice>
      )}
      {request && <Run request={request} sources={sources} />}
    </Card>
  );
}
