import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { get, path } from "../lib/api";
import { useLoad } from "../lib/load";
import { Consents } from "../pages/privacy/person/Consents";
import { Devices } from "../pages/privacy/person/Devices";
import { Downloads } from "../pages/privacy/person/Downloads";
import { Erasure } from "../pages/privacy/person/Erasure";
import type { Listing } from "../pages/privacy/person/model";
import { Readers } from "../pages/privacy/person/Readers";
import { partyName, plainly } from "../pages/privacy/person/wording";
import { Loaded } from "../ui/states";

export function Home({ name, onClose }: { name: string; onClose: () => void }): JSX.Element {
  const person = useMemo(() => ({ name, isSelf: true }), [name]);
  const load = useLoad(
    (signal) => plainly(person, get<Listing>(path`subjects/${person.name}/consents`, { signal })),
    [person],
  );
  return (
    <>
      <header class="row apart">
        <h1>Your data</h1>
        <button type="button" onClick={onClose}>
          Close this page
        </button>
      </header>
      <Loaded load={load}>
        {(listing) => (
          <>
            <p>
              This page is for <strong>{name}</strong>.{" "}
              <strong>{partyName(person, listing.owner)}</strong> holds your readings. Here you
              choose what they may be shared for.
            </p>
            <Devices person={person} listing={listing} />
            <div class="resident-part">
              <h2>What you share</h2>
              <p class="muted">
                A yes covers your past readings as well as new ones. You can change your mind at any
                time, and it takes effect at once.
              </p>
            </div>
            <Consents person={person} choices={listing.items} onChange={load.reload} />
            <div class="resident-part">
              <h2>Your records</h2>
            </div>
            <Readers person={person} />
            <Downloads person={person} listing={listing} />
            <Erasure person={person} onChange={load.reload} />
            <footer class="muted">
              <p>
                Whatever you choose, the holder of your readings and this service’s operator can see
                them.
              </p>
              <p>Anyone who has your link can use this page, so keep it to yourself.</p>
            </footer>
          </>
        )}
      </Loaded>
    </>
  );
}
