import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { get, path, remove } from "../../lib/api";
import { useLoad } from "../../lib/load";
import { go, href } from "../../lib/route";
import { ConfirmButton } from "../../ui/actions";
import { Page } from "../../ui/layout";
import { Loaded, Notice, Warnings } from "../../ui/states";
import { Consents } from "./person/Consents";
import { Devices } from "./person/Devices";
import { Downloads } from "./person/Downloads";
import { Erasure } from "./person/Erasure";
import { type Listing, unlessStale } from "./person/model";
import { Readers } from "./person/Readers";
import { PrivateLink } from "./PrivateLink";
import { SubjectDialog } from "./SubjectDialog";
import type { Subject } from "./tenancies";

const LIST = ["privacy", "subjects"];

function Controls({ name, onSaved }: { name: string; onSaved: () => void }): JSX.Element {
  const [isEditing, setEditing] = useState(false);
  return (
    <>
      <button type="button" onClick={() => setEditing(true)}>
        Edit devices
      </button>
      <ConfirmButton
        verb="Delete"
        question={`Delete ${name}?`}
        task={() => remove(path`subjects/${name}`).then(() => go(LIST))}
      >
        <p>Their consents and links end.</p>
        <Notice tone="warn">
          Their readings stay, and nothing will say whose they are. If those should go, erase them
          first.
        </Notice>
      </ConfirmButton>
      {isEditing && (
        <SubjectDialog name={name} onSaved={onSaved} onClose={() => setEditing(false)} />
      )}
    </>
  );
}

export function SubjectPage({ name }: { name: string }): JSX.Element {
  const person = useMemo(() => ({ name, isSelf: false }), [name]);
  const load = useLoad(
    (signal) =>
      Promise.all([
        get<Subject>(path`subjects/${name}`, { signal }),
        get<Listing>(path`subjects/${name}/consents`, { signal }),
      ]),
    [name],
  );
  return (
    <Page
      title={name}
      parent={{ title: "Subjects", href: href(LIST) }}
      about={load.data && `A subject of ${load.data[0].owner}.`}
      actions={load.data && <Controls name={name} onSaved={load.reload} />}
    >
      <Loaded load={unlessStale(load)}>
        {([subject, listing]) => (
          <>
            <Warnings of={subject.status.warnings} />
            <div class="columns">
              <div class="stack">
                <Devices person={person} listing={listing} />
                <Consents person={person} listing={listing} onChange={load.reload} />
              </div>
              <div class="stack">
                <PrivateLink name={name} />
                <Readers key={JSON.stringify(listing.devices)} person={person} />
                <Downloads person={person} listing={listing} />
                <Erasure person={person} onChange={load.reload} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
