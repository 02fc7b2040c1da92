import type { JSX } from "preact";
import { useRef } from "preact/hooks";

import { useCaller } from "../../lib/caller";
import { SECOND, bytes, number } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import type { Stream } from "../../lib/streams";
import { Card, Page } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Activity } from "./Activity";
import { Alerts } from "./Alerts";
import { Received, Violations, Waiting, surveyDeals } from "./Deals";
import { Figures, Troubles, perSecond } from "./Figures";
import { FirstReading } from "./FirstReading";
import { type Pulse, type Rates, ratesBetween, sum, takePulse } from "./pulse";

interface State {
  pulse: Pulse;
  /** Absent until there have been two pulses. */
  rates?: Rates;
}

const EVERY = 2 * SECOND;
/** Rates are taken over so many pulses, or slow devices would make them jump. */
const PULSES = 15;
const STREAMS_SHOWN = 8;

function Largest({ pulse, rates }: State): JSX.Element {
  const columns: Column<Stream>[] = [
    { title: "Stream", cell: ({ name }) => <a href={href(["streams", name])}>{name}</a> },
    { title: "Owner", minor: true, cell: ({ owner }) => owner },
    { title: "Now", look: "number", cell: ({ name }) => perSecond(rates?.byStream.get(name)) },
    { title: "Readings", look: "number", cell: ({ status }) => number(status.readings) },
    {
      title: "Rejects",
      look: "number",
      cell: ({ name, status: { rejects } }) =>
        rejects > 0 ? <a href={href(["streams", name, "rejects"])}>{number(rejects)}</a> : 0,
    },
    { title: "In files", look: "number", minor: true, cell: ({ status }) => bytes(status.bytes) },
  ];
  const rows = [...pulse.streams].sort((a, b) => b.status.readings - a.status.readings);
  return (
    <Card title="Largest streams" actions={<a href={href(["streams"])}>All streams</a>} flush>
      <Table label="Largest streams" columns={columns} rows={rows.slice(0, STREAMS_SHOWN)} />
    </Card>
  );
}

function Board(state: State): JSX.Element {
  const { streams, metrics } = state.pulse;
  // A party with no readings may be here only for others', so its contracts come first.
  const { admin } = useCaller();
  const deals = useLoad(surveyDeals, [], { every: 15 * SECOND });
  const contracts = deals.data?.contracts ?? [];
  const isEmpty =
    sum(streams, ({ status }) => status.readings + status.rejects + status.bytes) === 0;
  return (
    <>
      <Troubles metrics={metrics} />
      <Waiting contracts={contracts} />
      {isEmpty ? admin && <FirstReading /> : <Figures {...state} />}
      <div class="columns even">
        <Alerts streams={streams} />
        <Violations load={deals} />
      </div>
      <Received contracts={contracts} />
      {!isEmpty && <Activity streams={streams} />}
      {isEmpty ? !admin && <FirstReading /> : <Largest {...state} />}
    </>
  );
}

export function Overview(): JSX.Element {
  const { party, admin } = useCaller();
  const recent = useRef<Pulse[]>([]);
  const load = useLoad(
    async (signal): Promise<State> => {
      const pulse = await takePulse(admin, signal);
      const earlier = recent.current.find(({ at }) => pulse.at - at < 4 * PULSES * EVERY);
      recent.current = [...recent.current, pulse].slice(-PULSES);
      return { pulse, rates: earlier && ratesBetween(earlier, pulse) };
    },
    [admin],
    { every: EVERY },
  );
  return (
    <Page
      title="Overview"
      about={admin ? "The whole hub, as it is now." : `What ${party} has on this hub.`}
    >
      <Loaded load={load}>{(state) => <Board {...state} />}</Loaded>
    </Page>
  );
}
