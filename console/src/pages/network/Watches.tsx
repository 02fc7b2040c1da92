/** Every watch's last report, and the bands of the first few. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { list } from "../../lib/api";
import { number } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { amend, go, href } from "../../lib/route";
import { SpanPicker } from "../../ui/chart/SpanPicker";
import { type View, readView, writeView } from "../../ui/chart/view";
import { Icon } from "../../ui/Icon";
import { Badge, Card } from "../../ui/layout";
import { Empty, Loaded, Problem } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Ago } from "../../ui/text";
import { Frame } from "./Frame";
import type { Watch } from "./model";
import { useNotes } from "./Notes";
import { REFRESH } from "./survey";
import { notesOf } from "./view";
import { WatchBand, useView } from "./WatchBand";
import { WatchDialog } from "./WatchDialog";
import { interval, measure } from "./wording";

const LEVELS = ["network", "watches"];
const BANDS_MAX = 4;

export function WatchState({ status }: Pick<Watch, "status">): JSX.Element {
  if (status.ts === undefined) return <Badge>No report yet</Badge>;
  if (!status.complete) return <Badge tone="warn">Incomplete</Badge>;
  return status.warnings ? <Badge tone="warn">Warning</Badge> : <Badge tone="good">Complete</Badge>;
}

const COLUMNS: Column<Watch>[] = [
  {
    title: "Watch",
    cell: ({ name }) => <a href={href([...LEVELS, name])}>{name}</a>,
    order: (watch) => watch.name,
  },
  { title: "Figure", cell: measure, minor: true },
  { title: "Of", look: "code", cell: (watch) => watch.topic ?? watch.contract, minor: true },
  { title: "Now", look: "number", cell: ({ status }) => interval(status.low, status.high) },
  { title: "State", cell: ({ status }) => <WatchState status={status} /> },
  { title: "Hubs", look: "number", cell: ({ status }) => number(status.hubs), minor: true },
  { title: "Last report", cell: ({ status }) => <Ago at={status.ts} />, minor: true },
];

interface BandsProps {
  watches: Watch[];
  query: URLSearchParams;
}

function Bands({ watches, query, view }: BandsProps & { view: View }): JSX.Element {
  const notes = useNotes(view);
  return (
    <>
      <div class="row apart">
        <SpanPicker view={view} onChange={(next) => amend(LEVELS, writeView(next))} />
        {watches.length > BANDS_MAX && (
          <small class="muted">The first {BANDS_MAX} are drawn. Open any other for its band.</small>
        )}
      </div>
      <Problem error={notes.error} retry={notes.reload} />
      <div class="columns">
        {watches.slice(0, BANDS_MAX).map((watch) => (
          <Card
            key={watch.name}
            title={watch.name}
            about={measure(watch)}
            actions={<a href={href([...LEVELS, watch.name], writeView(readView(query)))}>Open</a>}
          >
            <WatchBand
              watch={watch}
              notes={notesOf(watch.name, notes.data ?? [])}
              view={view}
              height={150}
            />
          </Card>
        ))}
      </div>
    </>
  );
}

function Histories(props: BandsProps): JSX.Element | null {
  const view = useView(props.watches.slice(0, BANDS_MAX), props.query);
  return view ? <Bands {...props} view={view} /> : null;
}

export function Watches({ query }: { query: URLSearchParams }): JSX.Element {
  const load = useLoad((signal) => list<Watch>("watches", { signal }), [], { every: 3 * REFRESH });
  const [isAdding, setAdding] = useState(false);
  const add = (
    <button type="button" class="primary" onClick={() => setAdding(true)}>
      <Icon name="plus" />
      New watch
    </button>
  );
  const empty = (
    <Empty title="No watches yet">
      A watch follows one figure across all linked hubs, such as how many sensors are publishing,
      and keeps its history.
    </Empty>
  );
  return (
    <Frame tab="watches" actions={add}>
      <Loaded load={load}>
        {(watches) => (
          <>
            <Card flush>
              <Table
                label="Watches"
                columns={COLUMNS}
                rows={watches}
                rowKey={(watch) => watch.name}
                empty={empty}
                pageSize={15}
              />
            </Card>
            {watches.length > 0 && <Histories watches={watches} query={query} />}
          </>
        )}
      </Loaded>
      {isAdding && (
        <WatchDialog onSaved={(name) => go([...LEVELS, name])} onClose={() => setAdding(false)} />
      )}
    </Frame>
  );
}
