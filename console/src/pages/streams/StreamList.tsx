import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { list } from "../../lib/api";
import { SECOND, bytes, number } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { go, href } from "../../lib/route";
import type { FullStream } from "../../lib/streams";
import { DocumentDialog } from "../../ui/DocumentDialog";
import { TextField } from "../../ui/fields";
import { Icon } from "../../ui/Icon";
import { Card, Page } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { PROMPTS } from "./fields/prompts";
import { Marks, useMakers } from "./Marks";

function columnsOf(makers?: Map<string, string>): Column<FullStream>[] {
  const rejects = ({ name, status }: FullStream): JSX.Element =>
    status.rejects > 0 ? (
      <a class="warn toned" href={href(["streams", name, "rejects"])}>
        {number(status.rejects)}
      </a>
    ) : (
      <span class="faint">0</span>
    );
  return [
    {
      title: "Stream",
      cell: (each) => (
        <span class="streams-named">
          <a href={href(["streams", each.name])}>{each.name}</a>
          <Marks stream={each} maker={makers?.get(each.name)} />
        </span>
      ),
      order: (each) => each.name,
    },
    { title: "Topic", cell: (each) => each.topic, look: "code", minor: true },
    { title: "Owner", cell: (each) => each.owner, order: (each) => each.owner, minor: true },
    {
      title: "Readings",
      cell: (each) => number(each.status.readings),
      order: (each) => each.status.readings,
      look: "number",
    },
    { title: "Rejects", cell: rejects, order: (each) => each.status.rejects, look: "number" },
    {
      title: "On disk",
      cell: (each) => bytes(each.status.bytes || undefined),
      order: (each) => each.status.bytes,
      look: "number",
      minor: true,
    },
  ];
}

function Listing({ streams }: { streams: FullStream[] }): JSX.Element {
  const [filter, setFilter] = useState("");
  const makers = useMakers();
  const wanted = filter.trim().toLowerCase();
  const matches = ({ name, owner, topic = "" }: FullStream): boolean =>
    [name, owner, topic].some((text) => text.toLowerCase().includes(wanted));
  if (streams.length === 0)
    return (
      <Card>
        <Empty title="No streams yet">
          <p>
            A stream appears when a device first publishes: the <a href={href([])}>overview</a>{" "}
            shows how. Or drop a CSV file on this page.
          </p>
        </Empty>
      </Card>
    );
  return (
    <>
      <div class="streams-filter">
        <TextField
          bare
          type="search"
          label="Filter streams"
          placeholder="Filter by name, topic or owner"
          value={filter}
          onChange={setFilter}
        />
      </div>
      <Card flush>
        <Table
          label="Streams"
          columns={columnsOf(makers)}
          rows={streams.filter(matches)}
          rowKey={(each) => each.name}
          empty={<Empty title="No stream matches" />}
        />
      </Card>
    </>
  );
}

export function StreamList(): JSX.Element {
  const streams = useLoad((signal) => list<FullStream>("streams", { signal }), [], {
    every: 3 * SECOND,
  });
  const [isAdding, setAdding] = useState(false);
  const actions = (
    <>
      <a class="button" href={href(["streams"], { import: 1 })}>
        <Icon name="upload" /> Import a file
      </a>
      <button type="button" class="primary" onClick={() => setAdding(true)}>
        <Icon name="plus" /> New stream
      </button>
    </>
  );
  return (
    <Page
      title="Streams"
      about="A stream checks the readings that devices send, and keeps them as a table."
      actions={actions}
    >
      <Loaded load={streams}>{(all) => <Listing streams={all} />}</Loaded>
      {isAdding && (
        <DocumentDialog
          kinds="streams"
          noun="stream"
          prompts={PROMPTS}
          onSaved={(name) => go(["streams", name])}
          onClose={() => setAdding(false)}
        />
      )}
    </Page>
  );
}
