import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { list } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import { NONE, bytes, number } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { go, href } from "../../lib/route";
import { type Column, Table } from "../../ui/Table";
import { TextField } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { BucketDialog } from "./BucketDialog";
import { type Bucket, sharingInWords } from "./bucket";
import { findShared } from "./requests";

const COLUMNS: Column<Bucket>[] = [
  {
    title: "Bucket",
    cell: ({ name }) => <a href={href(["objects", name])}>{name}</a>,
    order: ({ name }) => name,
  },
  { title: "Owner", cell: ({ owner }) => owner, order: ({ owner }) => owner, minor: true },
  {
    title: "Who else has access",
    cell: (bucket) => sharingInWords(bucket) || <span class="muted">Nobody</span>,
    look: "wrap",
    minor: true,
  },
  {
    title: "Objects",
    cell: ({ status }) => number(status.objects),
    order: ({ status }) => status.objects,
    look: "number",
  },
  {
    title: "Size",
    cell: ({ status }) => bytes(status.bytes),
    order: ({ status }) => status.bytes,
    look: "number",
  },
  { title: "Quota", cell: ({ quota }) => quota ?? NONE, look: "number", minor: true },
];

function Shared({ own }: { own: Bucket[] }): JSX.Element {
  const [name, setName] = useState("");
  const shared = useLoad(
    (signal) =>
      findShared(
        own.map((bucket) => bucket.name),
        signal,
      ),
    [own],
  );
  const open = (event: Event): void => {
    event.preventDefault();
    go(["objects", name.trim()]);
  };
  return (
    <Card
      title="Shared with you"
      about="Other parties' buckets in which you can read something. Open any other by its name."
    >
      <Loaded load={shared}>
        {({ names, isCut }) => (
          <div class="row">
            {names.map((each) => (
              <a key={each} class="button" href={href(["objects", each])}>
                {each}
              </a>
            ))}
            {isCut && <span class="muted">There may be more.</span>}
            {!isCut && names.length === 0 && <span class="muted">None so far.</span>}
          </div>
        )}
      </Loaded>
      <form class="row" onSubmit={open}>
        <TextField
          label="A bucket's name"
          placeholder="A bucket's name"
          value={name}
          onChange={setName}
          bare
          required
        />
        <button>Open</button>
      </form>
    </Card>
  );
}

export function Buckets(): JSX.Element {
  const { admin } = useCaller();
  const buckets = useLoad((signal) => list<Bucket>("buckets", { signal }), []);
  const [isMaking, setMaking] = useState(false);
  return (
    <>
      <Card
        title={admin ? "Buckets" : "Your buckets"}
        about="Each object lies in a bucket, whose owner says who may have what."
        actions={
          <button class="primary" onClick={() => setMaking(true)}>
            New bucket
          </button>
        }
        flush
      >
        <Loaded load={buckets}>
          {(all) => (
            <Table
              label="Buckets"
              columns={COLUMNS}
              rows={all}
              empty={<Empty title="No buckets yet.">Make one, and then upload files to it.</Empty>}
            />
          )}
        </Loaded>
      </Card>
      {!admin && buckets.data && <Shared own={buckets.data} />}
      {isMaking && (
        <BucketDialog onSaved={(name) => go(["objects", name])} onClose={() => setMaking(false)} />
      )}
    </>
  );
}
