import type { JSX } from "preact";

import { get, path, remove } from "../../lib/api";
import { SECOND, count, number } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { go, href } from "../../lib/route";
import { identifier } from "../../lib/sql";
import type { FullStream } from "../../lib/streams";
import { ConfirmButton } from "../../ui/actions";
import { Page, Tabs } from "../../ui/layout";
import { Loaded, Warnings } from "../../ui/states";
import { Charts } from "./charts/Charts";
import { Devices } from "./devices/Devices";
import { Fields } from "./fields/Fields";
import { MakerLink, Marks, useMakers } from "./Marks";
import { Rejects } from "./rejects/Rejects";

interface Props {
  name: string;
  tab?: string;
  query: URLSearchParams;
}

function Actions({ stream, maker }: { stream: FullStream; maker?: string }): JSX.Element {
  const { name, status } = stream;
  const sql = `SELECT * FROM ${identifier(name)} ORDER BY ts DESC LIMIT 100`;
  return (
    <>
      <a class="button" href={href(["sql"], { q: sql })}>
        Query
      </a>
      {!maker && (
        <a class="button" href={href(["streams"], { import: 1, into: name })}>
          Import a file
        </a>
      )}
      <ConfirmButton
        verb="Delete"
        question={`Delete ${name}?`}
        task={() => remove(path`streams/${name}`).then(() => go(["streams"]))}
      >
        <p>
          This deletes its {count(status.readings, "reading")} and {count(status.rejects, "reject")}
          , its minute, hour and day summaries, and what is noted about its devices. It cannot be
          undone.
        </p>
      </ConfirmButton>
    </>
  );
}

function About({ stream, maker }: { stream: FullStream; maker?: string }): JSX.Element {
  const { name, topic, owner, every, status } = stream;
  return (
    <>
      {count(status.readings, "reading")}
      {topic && (
        <>
          {" from "}
          <code>{topic}</code>
        </>
      )}
      {maker && (
        <>
          {" from "}
          <MakerLink name={name} maker={maker} />
        </>
      )}
      {every && ` · expected every ${every}`} · owned by {owner}
    </>
  );
}

interface BodyProps extends Props {
  stream: FullStream;
  isStale: boolean;
  onChange: () => void;
}

function Body(props: BodyProps): JSX.Element {
  const { name, tab, query, stream, isStale, onChange } = props;
  const { rejects, warnings } = stream.status;
  const charts = {
    id: "charts",
    title: "Charts",
    body: <Charts {...{ stream, query, isStale }} />,
  };
  const tabs = [
    charts,
    { id: "devices", title: "Devices", body: <Devices stream={stream} /> },
    {
      id: "rejects",
      title: rejects > 0 ? `Rejects (${number(rejects)})` : "Rejects",
      body: <Rejects stream={stream} />,
    },
    { id: "fields", title: "Fields", body: <Fields stream={stream} onChange={onChange} /> },
  ];
  const current = tabs.find(({ id }) => id === tab) ?? charts;
  const linked = tabs.map((each) => ({
    ...each,
    href: href(each === charts ? ["streams", name] : ["streams", name, each.id]),
  }));
  return (
    <>
      <Tabs label="Stream" tabs={linked} current={current.id} />
      <Warnings of={warnings} />
      {stream.personal && current.id !== "fields" && (
        <small class="muted">
          Looking here counts as a read: the people behind these readings can see who has read them,
          and how often.
        </small>
      )}
      {current.body}
    </>
  );
}

export function StreamPage(props: Props): JSX.Element {
  const { name } = props;
  const load = useLoad((signal) => get<FullStream>(path`streams/${name}`, { signal }), [name], {
    every: 2 * SECOND,
  });
  const stream = load.data;
  const maker = useMakers()?.get(name);
  return (
    <Page
      title={name}
      parent={{ title: "Streams", href: href(["streams"]) }}
      badges={stream && <Marks stream={stream} maker={maker} />}
      about={stream && <About stream={stream} maker={maker} />}
      actions={stream && <Actions stream={stream} maker={maker} />}
    >
      <Loaded load={load}>
        {(loaded) => (
          <Body
            {...props}
            stream={loaded}
            isStale={load.error !== undefined}
            onChange={load.reload}
          />
        )}
      </Loaded>
    </Page>
  );
}
