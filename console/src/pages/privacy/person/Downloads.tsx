import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { path } from "../../../lib/api";
import { download } from "../../../lib/save";
import { ActionButton } from "../../../ui/actions";
import { SelectField, TextField } from "../../../ui/fields";
import { Icon } from "../../../ui/Icon";
import { Card } from "../../../ui/layout";
import { wholeDays } from "../tenancies";
import type { Listing, Person } from "./model";
import { named, plainly } from "./wording";

const RESOLUTIONS = [
  ["raw", "Every reading"],
  ["hour", "A summary of each hour"],
  ["day", "A summary of each day"],
] as const;

export function Downloads({ person, listing }: { person: Person; listing: Listing }): JSX.Element {
  const [resolution, setResolution] = useState<string>("raw");
  const [first, setFirst] = useState("");
  const [last, setLast] = useState("");
  // A choice that is out of sight must not cut a download short.
  const reset = (): void => {
    setResolution("raw");
    setFirst("");
    setLast("");
  };
  const fetchFile = (stream: string): Promise<void> =>
    plainly(
      person,
      download(`${person.name}-${stream}.csv`, "GET", path`subjects/${person.name}/readings`, {
        query: { stream, resolution, ...wholeDays(first, last) },
        headers: { Accept: "text/csv" },
      }),
    );
  return (
    <Card
      title={person.isSelf ? "Download your data" : "Download"}
      about="A CSV file, which opens in a spreadsheet. Its times are in UTC."
    >
      <div class="row privacy-answers">
        {listing.streams.map(({ stream }) => (
          <ActionButton key={stream} task={() => fetchFile(stream)}>
            <Icon name="download" />
            Download {named(person, stream)}
          </ActionButton>
        ))}
      </div>
      {listing.streams.length === 0 ? (
        <p class="muted">With no device, there is nothing to download.</p>
      ) : (
        <details onToggle={(event) => !event.currentTarget.open && reset()}>
          <summary>Only a part, or a summary</summary>
          <div class="fields">
            <SelectField
              label="Detail"
              choices={RESOLUTIONS}
              value={resolution}
              onChange={setResolution}
            />
            <TextField label="First day" type="date" value={first} onChange={setFirst} />
            <TextField label="Last day" type="date" value={last} onChange={setLast} />
          </div>
        </details>
      )}
    </Card>
  );
}
