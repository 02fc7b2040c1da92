import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { get, path } from "../lib/api";
import { useLoad } from "../lib/load";
import { Consents } from "../pages/privacy/person/Consents";
import { Devices } from "../pages/privacy/person/Devices";
import { Downloads } from "../pages/privacy/person/Downloads";
import { Erasure } from "../pages/privacy/person/Erasure";
import { type Listing, unlessStale } from "../pages/privacy/person/model";
import { Readers } from "../pages/privacy/person/Readers";
import { plainly } from "../pages/privacy/person/wording";
import { Loaded } from "../ui/states";
import { Summary, Target } from "./Summary";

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
      <Loaded load={unlessStale(load)}>
        {(listing) => (
          <>
            <Summary person={person} listing={listing} />
            <Target place="choices">
              <div class="resident-part">
                <h2>What you share</h2>
                <p class="muted">
                  A yes covers your past readings as well as new ones. You can change your mind at
                  any time, and it takes effect at once.
                </p>
              </div>
            </Target>
            <Consents person={person} listing={listing} onChange={load.reload} />
            <div class="resident-part">
              <h2>Your records</h2>
            </div>
            <Devices person={person} listing={listing} />
            <Target place="readers">
              <Readers person={person} />
            </Target>
            <Target place="download">
              <Downloads person={person} listing={listing} />
            </Target>
            <Target place="erase">
              <Erasure person={person} onChange={load.reload} />
            </Target>
            <footer class="muted">
              <p>This page cannot show or stop what anyone does with a copy of your readings.</p>
              <p>Anyone who has your link can use this page, so keep it to yourself.</p>
            </footer>
          </>
        )}
      </Loaded>
    </>
  );
}
