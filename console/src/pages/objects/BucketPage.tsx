import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { list, path, remove } from "../../lib/api";
import { bytes, count } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { go, href } from "../../lib/route";
import { ConfirmButton } from "../../ui/actions";
import { Page } from "../../ui/layout";
import { Problem } from "../../ui/states";
import { Browser } from "./Browser";
import { BucketDialog } from "./BucketDialog";
import { ObjectPage } from "./ObjectPage";
import { type Bucket, sharingInWords } from "./bucket";

function usage({ status }: Bucket): string {
  return `${count(status.objects ?? 0, "object")}, ${bytes(status.bytes)}`;
}

function about(bucket: Bucket): string {
  const quota = bucket.quota ? ` of ${bucket.quota}` : "";
  return `${usage(bucket)}${quota}. Owned by ${bucket.owner}; ${sharingInWords(bucket) || "not shared"}.`;
}

function Manage({ bucket, onSaved }: { bucket: Bucket; onSaved: () => void }): JSX.Element {
  const [isEditing, setEditing] = useState(false);
  return (
    <>
      <button onClick={() => setEditing(true)}>Edit</button>
      <ConfirmButton
        verb="Delete"
        question={`Delete the bucket ${bucket.name}?`}
        task={() => remove(path`buckets/${bucket.name}`).then(() => go(["objects"]))}
      >
        <p>All that is in it goes too: {usage(bucket)}. This cannot be undone.</p>
      </ConfirmButton>
      {isEditing && (
        <BucketDialog bucket={bucket} onSaved={onSaved} onClose={() => setEditing(false)} />
      )}
    </>
  );
}

interface Props {
  name: string;
  query: URLSearchParams;
}

/** Asking for another party's document by name would be a refusal in that party's audit trail. */
async function findOwn(name: string, signal: AbortSignal): Promise<Bucket | undefined> {
  return (await list<Bucket>("buckets", { signal })).find((each) => each.name === name);
}

function Contents({ name, query }: Props): JSX.Element {
  const own = useLoad((signal) => findOwn(name, signal), [name]);
  const bucket = own.data;
  return (
    <Page
      title={name}
      parent={{ title: "Objects", href: href(["objects"]) }}
      about={bucket && about(bucket)}
      actions={bucket && <Manage bucket={bucket} onSaved={own.reload} />}
    >
      <Problem error={own.error} retry={own.reload} />
      <Browser
        bucket={name}
        prefix={query.get("prefix") ?? ""}
        after={query.get("after") ?? ""}
        types={bucket?.meta}
        onChange={own.reload}
      />
    </Page>
  );
}

/** A key is in the address's query, where its slashes and dots mean nothing. */
export function BucketPage({ name, query }: Props): JSX.Element {
  const key = query.get("key");
  if (key) return <ObjectPage key={key} bucket={name} objectKey={key} />;
  return <Contents name={name} query={query} />;
}
