import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { type Contract, type QualityReport, measureText } from "../../lib/contracts";
import { count } from "../../lib/format";
import { href } from "../../lib/route";
import { Chart } from "../../ui/chart/Chart";
import type { Level } from "../../ui/chart/model";
import { Segments } from "../../ui/fields";
import { Badge, Card } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { type Measure, linesOf, marksOf, measuresUnder, stepsOf } from "./quality";
import { WindowLinks, useReport, windowsText } from "./report";
import { Scores } from "./Scores";
import { termsInForce } from "./terms";

const WINDOWS = 100;

interface Shown {
  report: QualityReport;
  measures: Measure[];
}

function levelsOf({ term, least, most }: Measure): Level[] {
  const level = (words: string, value?: number): Level[] =>
    typeof value === "number" ? [{ value, label: `${words} ${measureText(term, value)}` }] : [];
  return [...level("Agreed: at least", least), ...level("Agreed: at most", most)];
}

function Charts({
  report: { windows },
  measures,
  device,
}: Shown & { device?: string }): JSX.Element {
  const steps = stepsOf(windows, Date.now());
  const seen = new Set(steps.figures.flatMap((figures) => [...figures.keys()]));
  const devices = device === undefined ? [...seen].sort() : [device];
  const card = (measure: Measure): JSX.Element => {
    const { term, title, about, isShare } = measure;
    const lines = linesOf(steps, measure, devices);
    const [levels, marks] = [levelsOf(measure), marksOf(windows, term, device)];
    const verdict =
      marks.length > 0 ? (
        <Badge tone="bad">Missed in {count(marks.length, "window")}</Badge>
      ) : (
        levels.length === 0 && <Badge>No promise</Badge>
      );
    return (
      <Card key={term} title={title} about={about} actions={verdict}>
        {lines.some((line) => line.values?.some((value) => value !== null)) ? (
          <Chart
            label={`${title} over time`}
            x={steps.x}
            lines={lines}
            levels={levels}
            marks={marks}
            floor={isShare ? 90 : 0}
            ceiling={isShare ? 100 : undefined}
            format={(value) => measureText(term, value)}
            height={170}
            legend
          />
        ) : (
          <Empty title="Nothing measured in these windows" />
        )}
      </Card>
    );
  };
  return <div class="columns contract-even contract-charts">{measures.map(card)}</div>;
}

const EXTENTS = [
  ["total", "Whole contract"],
  ["last", "Last closed window"],
] as const;

function Devices(props: Shown & { hrefOf: (device: string) => string }): JSX.Element {
  const { report, measures, hrefOf } = props;
  const [extent, setExtent] = useState<"total" | "last">("total");
  const last = report.windows.findLast((window) => !window.open);
  return (
    <Card
      title="Devices"
      about="Against the levels now in force, with those that miss one first. Choose a device to chart it alone."
      actions={
        last && (
          <Segments label="Figures of" choices={EXTENTS} value={extent} onChange={setExtent} />
        )
      }
      flush
    >
      <Scores
        label="Quality by device"
        figures={extent === "last" && last ? last : report.total}
        measures={measures}
        hrefOf={hrefOf}
      />
    </Card>
  );
}

export function QualityTab(props: { contract: Contract; query: URLSearchParams }): JSX.Element {
  const { contract, query } = props;
  const [device, until] = [query.get("device") ?? undefined, query.get("until") ?? undefined];
  const load = useReport(contract.name, WINDOWS, until);
  const measures = measuresUnder(termsInForce(contract).quality);
  const link = (change: { device?: string; until?: string }): string =>
    href(["contracts", contract.name, "quality"], { device, until, ...change });
  return (
    <Loaded load={load}>
      {(report) => (
        <>
          <Devices report={report} measures={measures} hrefOf={(name) => link({ device: name })} />
          <div class="row apart">
            <p class="muted">{windowsText(report)} Those with a violation are shaded red.</p>
            <div class="row">
              {device !== undefined && (
                <a class="button small" href={link({ device: undefined })}>
                  Chart all devices
                </a>
              )}
              <WindowLinks report={report} until={until} hrefOf={(at) => link({ until: at })} />
            </div>
          </div>
          <Charts report={report} measures={measures} device={device} />
        </>
      )}
    </Loaded>
  );
}
