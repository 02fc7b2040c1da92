import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { get, path, remove } from "../../lib/api";
import { count } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { go, href } from "../../lib/route";
import { ConfirmButton } from "../../ui/actions";
import { Card, Facts, Page } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { Filters } from "./Frame";
import { LinkDialog } from "./LinkDialog";
import { LinkState, LinkTraffic } from "./LinkStatus";
import type { Link } from "./model";
import { REFRESH } from "./survey";

const LEVELS = ["network", "links"];

function Settings({ link }: { link: Link }): JSX.Element {
  const { url, username, owner, out = [], in: taken = [], prefix, local_prefix, status } = link;
  return (
    <Facts
      facts={[
        ["Address", <code key="url">{url}</code>],
        ["Far hub", status.hub],
        ["Protocol", status.protocol],
        ["User name", username],
        ["Password", status.secrets?.includes("password") ? "Stored" : "None"],
        ["Sends", out.length > 0 && <Filters of={out} />],
        ["Takes", taken.length > 0 && <Filters of={taken} />],
        ["Prefix there", prefix && <code>{prefix}</code>],
        ["Prefix here", local_prefix && <code>{local_prefix}</code>],
        ["Owner", owner],
      ]}
    />
  );
}

export function LinkPage({ name }: { name: string }): JSX.Element {
  const load = useLoad((signal) => get<Link>(path`links/${name}`, { signal }), [name], {
    every: REFRESH,
  });
  const [isEditing, setEditing] = useState(false);
  const link = load.data;
  const actions = link && (
    <>
      <button type="button" onClick={() => setEditing(true)}>
        Edit
      </button>
      <ConfirmButton
        verb="Delete"
        question={`Delete the link ${name}?`}
        task={() => remove(path`links/${name}`).then(() => go(LEVELS))}
      >
        <p>
          Nothing more will cross it. It gives up {count(link.status.lag ?? 0, "message")} waiting
          to go out, and all that waits at the far end to come in.
        </p>
      </ConfirmButton>
    </>
  );
  return (
    <Page
      title={name}
      parent={{ title: "Links", href: href(LEVELS) }}
      badges={link && <LinkState state={link.status.state} />}
      actions={actions}
    >
      <Loaded load={load}>
        {(loaded) => (
          <div class="columns">
            <Card title="Traffic" about="Messages are counted from this hub’s last start.">
              <LinkTraffic link={loaded} />
            </Card>
            <Card title="Settings">
              <Settings link={loaded} />
            </Card>
          </div>
        )}
      </Loaded>
      {isEditing && link && (
        <LinkDialog link={link} onSaved={load.reload} onClose={() => setEditing(false)} />
      )}
    </Page>
  );
}
