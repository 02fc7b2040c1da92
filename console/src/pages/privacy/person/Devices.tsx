import type { JSX } from "preact";

import { Card } from "../../../ui/layout";
import { Empty } from "../../../ui/states";
import type { Listing, Person } from "./model";
import { named, period } from "./wording";

export function Devices({ person, listing }: { person: Person; listing: Listing }): JSX.Element {
  return (
    <Card title={person.isSelf ? "Your meters and devices" : "Devices"}>
      {listing.devices.length === 0 && <Empty title="No device has been entered yet." />}
      <ul class="privacy-entries">
        {listing.devices.map((tenancy, i) => (
          <li key={i} class="row apart">
            <span>
              <strong>{named(person, tenancy.stream)}</strong> · {tenancy.device}
            </span>
            <span class="muted">{period(tenancy)}</span>
          </li>
        ))}
      </ul>
    </Card>
  );
}
