import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { path, post, remove } from "../../lib/api";
import { date } from "../../lib/format";
import { ActionButton, ConfirmButton } from "../../ui/actions";
import { SelectField } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { Notice } from "../../ui/states";
import { Snippet } from "../../ui/text";

/** With no life given, the hub takes 30 days, or less if the caller's token ends sooner. */
const LIVES = [
  ["1d", "For a day"],
  ["7d", "For a week"],
  ["", "For 30 days"],
  ["365d", "For a year"],
] as const;
const LOCAL_HOST = /^(localhost|127\.[\d.]+|\[::1\])$/;

interface Link {
  token: string;
  expires: string;
}

function Made({ link }: { link: Link }): JSX.Element {
  // Behind a proxy, only the browser knows the hub's public address.
  const url = new URL(`me#${link.token}`, location.href);
  return (
    <>
      <Snippet label="The link" text={url.href} />
      <Notice>
        Copy it now: it cannot be shown again. It works until {date(link.expires)}.
        {LOCAL_HOST.test(url.hostname) &&
          " This address works only on your own computer: put the hub’s public one in its place."}
      </Notice>
    </>
  );
}

export function PrivateLink({ name }: { name: string }): JSX.Element {
  const [life, setLife] = useState<string>("");
  const [outcome, setOutcome] = useState<Link | "revoked">();
  const route = path`subjects/${name}/link`;
  return (
    <Card
      title="Private link"
      about="It opens their own page, with no sign-in. Whoever has it can change their consents, download and erase."
    >
      <div class="row">
        <SelectField
          bare
          label="How long it lasts"
          choices={LIVES}
          value={life}
          onChange={setLife}
        />
        <ActionButton
          task={() => post<Link>(route, { expires: life || undefined }).then(setOutcome)}
        >
          Make a link
        </ActionButton>
        <ConfirmButton
          verb="Revoke all"
          question={`Revoke every link of ${name}?`}
          task={() => remove(route).then(() => setOutcome("revoked"))}
        >
          <p>They stop working at once. Consents stay as they are.</p>
        </ConfirmButton>
      </div>
      {outcome === "revoked" ? (
        <Notice tone="good">No earlier link works any more.</Notice>
      ) : (
        outcome && <Made link={outcome} />
      )}
    </Card>
  );
}
