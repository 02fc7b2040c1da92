import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { type Query, remove } from "../../lib/api";
import { bytes } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { amend, href } from "../../lib/route";
import { download } from "../../lib/save";
import { Icon } from "../../ui/Icon";
import { ActionButton, ConfirmButton } from "../../ui/actions";
import { Card, Facts, Page } from "../../ui/layout";
import { Loaded, Notice } from "../../ui/states";
import { Time } from "../../ui/text";
import { Preview } from "./Preview";
import { StorletDialog } from "./StorletDialog";
import { type Item, fileName, folderOf, objectRoute, valueInWords } from "./object";
import { describe } from "./requests";

function Particulars({ item }: { item: Item }): JSX.Element {
  const meta = Object.entries(item.meta);
  return (
    <div class="stack">
      <Card title="Details">
        <Facts
          facts={[
            ["Key", <pre>{item.key}</pre>],
            ["Type", item.media_type],
            ["Size", item.bytes !== undefined && bytes(item.bytes)],
            ["Stored", item.modified && <Time at={item.modified} />],
            ["SHA-256", item.sha256 && <pre>{item.sha256}</pre>],
          ]}
        />
      </Card>
      <Card title="Metadata">
        {meta.length > 0 ? (
          <Facts facts={meta.map(([name, value]) => [name, valueInWords(value) || " "])} />
        ) : (
          <p class="muted">None.</p>
        )}
      </Card>
    </div>
  );
}

function Content({ item }: { item: Item }): JSX.Element {
  const [query, setQuery] = useState<Query>({});
  const [isChoosing, setChoosing] = useState(false);
  const isLimited = item.bytes === undefined;
  const save = (): Promise<void> =>
    download(fileName(item.key), "GET", objectRoute(item.bucket, item.key), { query });
  const actions = (
    <>
      {query.storlet && <button onClick={() => setQuery({})}>Show the original</button>}
      <button onClick={() => setChoosing(true)}>
        {isLimited ? "Set parameters" : "Run a storlet"}
      </button>
      <ActionButton look="primary" task={save}>
        <Icon name="download" />
        Download
      </ActionButton>
    </>
  );
  return (
    <Card
      title="Content"
      about={query.storlet && `As ${query.storlet} gives it.`}
      actions={actions}
    >
      {isLimited && (
        <Notice>
          You get what a program of the owner's choosing (a storlet) makes of this object, and not
          the original.
        </Notice>
      )}
      <Preview item={item} query={query} />
      {isChoosing && (
        <StorletDialog
          isLimited={isLimited}
          query={query}
          onChoose={setQuery}
          onClose={() => setChoosing(false)}
        />
      )}
    </Card>
  );
}

export function ObjectPage(props: { bucket: string; objectKey: string }): JSX.Element {
  const { bucket, objectKey: key } = props;
  const item = useLoad((signal) => describe(bucket, key, signal), [bucket, key]);
  const prefix = folderOf(key);
  const erase = async (): Promise<void> => {
    await remove(objectRoute(bucket, key));
    amend(["objects", bucket], { prefix });
  };
  return (
    <Page
      title={fileName(key)}
      parent={{ title: `${bucket}/${prefix}`, href: href(["objects", bucket], { prefix }) }}
      actions={
        item.data?.bytes !== undefined && (
          <ConfirmButton verb="Delete" question="Delete this object?" task={erase}>
            <p>
              <code>{key}</code> and its metadata go from {bucket}. This cannot be undone.
            </p>
          </ConfirmButton>
        )
      }
    >
      <Loaded load={item}>
        {(found) => (
          <div class="columns">
            <Content item={found} />
            <Particulars item={found} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}
