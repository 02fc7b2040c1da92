import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { get } from "../../lib/api";
import { NONE, count } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { go, href } from "../../lib/route";
import { type Column, Table } from "../../ui/Table";
import { TextField } from "../../ui/fields";
import { Badge, Card } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { KeyLinks } from "./KeyLinks";
import { type Item, LAKE, type Listing, SEARCH, metaInWords } from "./object";

const HERE = ["objects", SEARCH];
const PAGE_SIZE = 50;
const EXAMPLES: [string, string][] = [
  ["camera = 'gate' and faces > 0", "By metadata. Text goes in single quotes"],
  ["taken between '2027-01-01' and '2027-02-01'", "Between two times"],
  ["within(place, 53.3, -3.1, 53.5, -2.8)", "In an area: south, west, north, east"],
  ["key like 'north/%' and _bytes > 1000000", "By key and size"],
  ["_media_type like 'image/%' and reviewed is null", "Pictures that lack an item"],
  ["stream = 'heat' and flow_temp > 80", "Files of the lake that may hold such a reading"],
];

interface Asked {
  q: string;
  bucket: string;
}

function Source({ item }: { item: Item }): JSX.Element {
  const { bucket, meta } = item;
  if (bucket !== LAKE) return <a href={href(["objects", bucket])}>{bucket}</a>;
  return (
    <>
      <Badge>Lake</Badge>{" "}
      {typeof meta.stream === "string" && (
        <a href={href(["streams", meta.stream])}>{meta.stream}</a>
      )}
    </>
  );
}

const COLUMNS: Column<Item>[] = [
  { title: "Bucket", cell: (item) => <Source item={item} /> },
  {
    title: "Key",
    cell: (item) => (item.bucket === LAKE ? <code>{item.key}</code> : <KeyLinks item={item} />),
    look: "wrap",
  },
  {
    title: "Metadata",
    cell: (item) => <span class="muted">{metaInWords(item) || NONE}</span>,
    look: "wrap",
    minor: true,
  },
];

function Found({
  listing,
  asked,
  after,
}: {
  listing: Listing;
  asked: Asked;
  after: string;
}): JSX.Element {
  const { items, next } = listing;
  const empty = next ? (
    <Empty title="Nothing so far.">
      The hub looks through only so many at a time. Go on with Next.
    </Empty>
  ) : (
    <Empty title={after ? "Nothing more matches." : "Nothing matches."}>
      A word with no quotes is the name of an item, so write camera = 'gate' for text.
    </Empty>
  );
  return (
    <>
      <Table label="Results" columns={COLUMNS} rows={items} pageSize={PAGE_SIZE} empty={empty} />
      <div class="pager">
        <span class="muted">
          {count(items.length, "result")}
          {(after || next) && " on this page"}.
          {items.some(({ bucket }) => bucket === LAKE) &&
            " The lake's files hold a stream's readings, and are found if they may have one that matches."}
        </span>
        {after && (
          <a class="button small" href={href(HERE, { ...asked })}>
            First
          </a>
        )}
        {next && (
          <a class="button small" href={href(HERE, { ...asked, after: next })}>
            Next
          </a>
        )}
      </div>
    </>
  );
}

function Examples(): JSX.Element {
  return (
    <Card
      title="Examples"
      about="Use the names of your own metadata. To find everything, write true."
    >
      <ul class="objects-examples">
        {EXAMPLES.map(([q, about]) => (
          <li key={q}>
            <a class="code" href={href(HERE, { q })}>
              {q}
            </a>
            <small class="muted">{about}</small>
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function Search({ query }: { query: URLSearchParams }): JSX.Element {
  const [q = "", bucket = "", after = ""] = ["q", "bucket", "after"].map(
    (key) => query.get(key) ?? "",
  );
  const [typed, setTyped] = useState<Asked>({ q, bucket });
  useEffect(() => setTyped({ q, bucket }), [q, bucket]);
  const found = useLoad(
    async (signal) =>
      q ? get<Listing>("search", { query: { q, bucket, after, limit: PAGE_SIZE }, signal }) : null,
    [q, bucket, after],
  );
  const submit = (event: Event): void => {
    event.preventDefault();
    const asked = { q: typed.q, bucket: typed.bucket.trim() };
    if (asked.q === q && asked.bucket === bucket && !after) found.reload();
    go(HERE, asked);
  };
  return (
    <>
      <Card flush>
        <form class="objects-bar objects-inset" role="search" onSubmit={submit}>
          <TextField
            label="Condition"
            value={typed.q}
            onChange={(text) => setTyped((last) => ({ ...last, q: text }))}
            code
            required
          />
          <TextField
            label="Only in the bucket"
            placeholder="Any; _lake for the lake"
            value={typed.bucket}
            onChange={(text) => setTyped((last) => ({ ...last, bucket: text }))}
          />
          <button class="primary">Search</button>
        </form>
        {q && (
          <Loaded load={found}>
            {(listing) =>
              listing && <Found listing={listing} asked={{ q, bucket }} after={after} />
            }
          </Loaded>
        )}
      </Card>
      <Examples />
    </>
  );
}
