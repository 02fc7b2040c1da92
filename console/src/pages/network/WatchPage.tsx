import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { get, path, remove } from "../../lib/api";
import { number, series } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { amend, go, href } from "../../lib/route";
import { ConfirmButton } from "../../ui/actions";
import { SpanPicker } from "../../ui/chart/SpanPicker";
import { type View, spanOf, writeView } from "../../ui/chart/view";
import { Card, Facts, Page, Stat } from "../../ui/layout";
import { Loaded, Notice, Warnings } from "../../ui/states";
import { Ago } from "../../ui/text";
import type { Note, Watch } from "./model";
import { NoteList, PinDialog, useNotes } from "./Notes";
import { REFRESH } from "./survey";
import { around, notesOf } from "./view";
import { WatchBand, useView } from "./WatchBand";
import { WatchDialog } from "./WatchDialog";
import { WatchState } from "./Watches";
import { interval, measure, shortfalls } from "./wording";

const LEVELS = ["network", "watches"];

function LastReport({ watch }: { watch: Watch }): JSX.Element {
  const { low, high, ts, hubs, complete, unreachable = 0, warnings } = watch.status;
  const blamed = watch.status.unreachable_links ?? [];
  return (
    <>
      <Warnings of={warnings} />
      {complete === false && (
        <Notice tone="warn">
          {shortfalls([{ complete, unreachable }])[0]} The band is only of what is counted.
          {blamed.length > 0 && ` Links to check: ${series(blamed)}.`}
        </Notice>
      )}
      <div class="stats">
        <Stat label="Now" value={interval(low, high)} note={measure(watch)} />
        <Stat label="Hubs counted" value={number(hubs)} note={`${unreachable} unreachable`} />
        <Stat label="Last report" value={<Ago at={ts} />} note="It holds until the next" />
      </div>
    </>
  );
}

function Settings({ watch }: { watch: Watch }): JSX.Element {
  const { name, topic, contract, where, imprecision, owner } = watch;
  return (
    <Card title="Settings">
      <Facts
        facts={[
          ["Figure", measure(watch)],
          ["Topic filter", topic && <code>{topic}</code>],
          ["Contract", contract],
          ["Only where", where && <code>{where}</code>],
          ["Imprecision", imprecision ? `±${number(imprecision)}` : "None: it is exact"],
          ["Window", watch.window],
          ["Owner", owner],
          ["Reports on", <code key="topic">$weir/watch/{name}</code>],
          [
            "Stream",
            <a key="stream" href={href(["streams", name])}>
              {name}
            </a>,
          ],
        ]}
      />
    </Card>
  );
}

function History({ watch, view }: { watch: Watch; view: View }): JSX.Element {
  const load = useNotes(view);
  const [isPinning, setPinning] = useState(false);
  const notes = notesOf(watch.name, load.data ?? []);
  const show = (next: View): void => amend([...LEVELS, watch.name], writeView(next));
  const reveal = (note: Note): void => {
    const [at, { from, until }] = [Date.parse(note.at), spanOf(view)];
    if (at < from || at > until + REFRESH) show(around(note));
    load.reload();
  };
  const pin = (
    <button type="button" onClick={() => setPinning(true)}>
      Pin a note
    </button>
  );
  return (
    <>
      <Card title="History" actions={<SpanPicker view={view} onChange={show} />}>
        <WatchBand watch={watch} notes={notes} view={view} height={280} onView={show} />
      </Card>
      <div class="columns">
        <Card title="Notes" actions={pin} flush>
          <Loaded load={load}>
            {() => (
              <NoteList
                notes={notes}
                onShow={(note) => show(around(note))}
                onDeleted={load.reload}
              />
            )}
          </Loaded>
        </Card>
        <Settings watch={watch} />
      </div>
      {isPinning && (
        <PinDialog watch={watch.name} onPinned={reveal} onClose={() => setPinning(false)} />
      )}
    </>
  );
}

function Body({ watch, query }: { watch: Watch; query: URLSearchParams }): JSX.Element {
  const view = useView([watch], query);
  return (
    <>
      <LastReport watch={watch} />
      {view && <History watch={watch} view={view} />}
    </>
  );
}

export function WatchPage({ name, query }: { name: string; query: URLSearchParams }): JSX.Element {
  const load = useLoad((signal) => get<Watch>(path`watches/${name}`, { signal }), [name], {
    every: REFRESH,
  });
  const [isEditing, setEditing] = useState(false);
  const watch = load.data;
  const actions = (
    <>
      <button type="button" onClick={() => setEditing(true)}>
        Edit
      </button>
      <ConfirmButton
        verb="Delete"
        question={`Delete the watch ${name}?`}
        task={() => remove(path`watches/${name}`).then(() => go(LEVELS))}
      >
        <p>It stops reporting. Its history stays as the stream {name}, and its notes stay too.</p>
      </ConfirmButton>
    </>
  );
  return (
    <Page
      title={name}
      parent={{ title: "Watches", href: href(LEVELS) }}
      badges={watch && <WatchState status={watch.status} />}
      actions={watch && actions}
    >
      <Loaded load={load}>{(loaded) => <Body watch={loaded} query={query} />}</Loaded>
      {isEditing && watch && (
        <WatchDialog watch={watch} onSaved={load.reload} onClose={() => setEditing(false)} />
      )}
    </Page>
  );
}
