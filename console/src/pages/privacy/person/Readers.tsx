import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { list, path } from "../../../lib/api";
import { useLoad } from "../../../lib/load";
import { Card } from "../../../ui/layout";
import { Empty, Loaded } from "../../../ui/states";
import type { Person, Reader } from "./model";
import { deeds, named, partyName, plainly } from "./wording";

const AT_A_TIME = 20;

function grounds(person: Person, { purpose, contract, stream }: Reader): string {
  return [
    purpose && `for ${named(person, purpose)}`,
    contract && !person.isSelf && `under ${contract}`,
    stream && `in ${named(person, stream)}`,
  ]
    .filter(Boolean)
    .join(" ");
}

function Entries({ person, readers }: { person: Person; readers: Reader[] }): JSX.Element {
  const [most, setMost] = useState(AT_A_TIME);
  const latest = [...readers].sort((a, b) => Date.parse(b.last) - Date.parse(a.last));
  if (readers.length === 0) return <Empty title="Nobody, as far back as the record goes." />;
  return (
    <>
      <ul class="privacy-entries">
        {latest.slice(0, most).map((reader, i) => (
          <li key={i}>
            <strong>{partyName(person, reader.party)}</strong> {grounds(person, reader)}
            <p class="muted">{deeds(reader)}</p>
          </li>
        ))}
      </ul>
      {readers.length > most && (
        <button type="button" onClick={() => setMost(most + AT_A_TIME)}>
          Show earlier ones
        </button>
      )}
    </>
  );
}

export function Readers({ person }: { person: Person }): JSX.Element {
  const readers = useLoad(
    (signal) => plainly(person, list<Reader>(path`subjects/${person.name}/readers`, { signal })),
    [person],
  );
  const whose = person.isSelf ? "your" : "their";
  return (
    <Card
      title={`Who has read ${whose} data`}
      about={`It counts whenever ${whose} readings were among those that someone could see.`}
    >
      <Loaded load={readers}>{(all) => <Entries person={person} readers={all} />}</Loaded>
      {readers.data && (
        <div class="row privacy-answers">
          <button type="button" onClick={readers.reload}>
            Check again
          </button>
        </div>
      )}
    </Card>
  );
}
