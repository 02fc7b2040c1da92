/** A bucket's objects by prefix, a page at a time. */
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { ApiError, get } from "../../lib/api";
import { NONE, bytes, count, time } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { go, href } from "../../lib/route";
import { Icon } from "../../ui/Icon";
import { type Column, Table } from "../../ui/Table";
import { TextField } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { KeyLinks } from "./KeyLinks";
import { UploadDialog } from "./UploadDialog";
import { type Item, type Listing, bucketRoute, folderOf, levelsOf, metaInWords } from "./object";

const PAGE_SIZE = 50;

interface Place {
  bucket: string;
  prefix: string;
  after: string;
}

function columnsOf(prefix: string): Column<Item>[] {
  return [
    { title: "Key", cell: (item) => <KeyLinks item={item} prefix={prefix} />, look: "wrap" },
    {
      title: "Metadata",
      cell: (item) => <span class="muted">{metaInWords(item) || NONE}</span>,
      look: "wrap",
      minor: true,
    },
    { title: "Type", cell: (item) => item.media_type, minor: true },
    { title: "Stored", cell: (item) => time(item.modified), minor: true },
    { title: "Size", cell: (item) => bytes(item.bytes), look: "number" },
  ];
}

function Items({ listing, bucket, prefix, after }: Place & { listing: Listing }): JSX.Element {
  const { items, next } = listing;
  const empty = prefix ? "No key starts like that." : "No objects here yet.";
  return (
    <>
      <Table
        label="Objects"
        columns={columnsOf(prefix)}
        rows={items}
        pageSize={PAGE_SIZE}
        empty={<Empty title={after ? "No more objects." : empty} />}
      />
      {(after || next) && (
        <div class="pager">
          <span class="muted">{count(items.length, "object")} on this page, in order of key</span>
          {after && (
            <a class="button small" href={href(["objects", bucket], { prefix })}>
              First
            </a>
          )}
          {next && (
            <a class="button small" href={href(["objects", bucket], { prefix, after: next })}>
              Next
            </a>
          )}
        </div>
      )}
    </>
  );
}

function Whereabouts({ bucket, prefix }: Omit<Place, "after">): JSX.Element {
  const [typed, setTyped] = useState(prefix);
  useEffect(() => setTyped(prefix), [prefix]);
  const submit = (event: Event): void => {
    event.preventDefault();
    go(["objects", bucket], { prefix: typed });
  };
  return (
    <>
      <nav class="objects-path" aria-label="Folders">
        <a href={href(["objects", bucket])}>{bucket}/</a>
        {levelsOf(folderOf(prefix)).map((level) => (
          <a key={level.prefix} href={href(["objects", bucket], { prefix: level.prefix })}>
            {level.text}
          </a>
        ))}
      </nav>
      <form class="row objects-prefix" onSubmit={submit}>
        <TextField
          label="Keys that start with"
          placeholder="Keys that start with…"
          type="search"
          value={typed}
          onChange={setTyped}
          bare
        />
      </form>
    </>
  );
}

export function Browser(
  props: Place & { types?: Record<string, string>; onChange: () => void },
): JSX.Element {
  const { bucket, prefix, after, types, onChange } = props;
  const [isUploading, setUploading] = useState(false);
  const listing = useLoad(
    (signal) =>
      get<Listing>(bucketRoute(bucket), { query: { prefix, after, limit: PAGE_SIZE }, signal }),
    [bucket, prefix, after],
  );
  // A writer may be refused the listing. One that is limited to a storlet is never a writer.
  const mayWrite = listing.data
    ? listing.data.items.every((item) => item.bytes !== undefined)
    : listing.error instanceof ApiError && listing.error.status === 403;
  const refresh = (): void => {
    listing.reload();
    onChange();
  };
  return (
    <Card flush>
      <div class="row objects-inset">
        <Whereabouts bucket={bucket} prefix={prefix} />
        {mayWrite && (
          <button class="primary" onClick={() => setUploading(true)}>
            <Icon name="upload" />
            Upload
          </button>
        )}
      </div>
      <Loaded load={listing}>{(page) => <Items {...props} listing={page} />}</Loaded>
      {isUploading && (
        <UploadDialog
          bucket={bucket}
          folder={folderOf(prefix)}
          names={Object.keys(types ?? {})}
          onStored={refresh}
          onClose={() => setUploading(false)}
        />
      )}
    </Card>
  );
}
