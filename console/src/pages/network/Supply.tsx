/** Supply and demand for each topic, and the clients behind it. */
import type { JSX } from "preact";

import { count, number } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { amend, href } from "../../lib/route";
import { Segments } from "../../ui/fields";
import { Badge, Card, Stat } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { type Role, addressOf, clientChoice, topicOf } from "./choice";
import { Frame, Shortfall, TopicFilter } from "./Frame";
import type { Client, Publisher, Subscriber, Topic } from "./model";
import { Share } from "./Share";
import { type Balance, REFRESH, loadBalance } from "./survey";
import { interval } from "./wording";

const LEVELS = ["network", "topics"];
const LISTS = [
  ["topics", "Topics"],
  ["publishers", "Publishers"],
  ["subscribers", "Subscribers"],
] as const;

function figure<T>(title: string, of: (row: T) => number, minor = false): Column<T> {
  return { title, look: "number", cell: (row) => number(of(row)), order: of, minor };
}

function TopicName({ topic, publishers, subscribers }: Topic): JSX.Element {
  return (
    <>
      <span class="row">
        <a class="code" href={href(["network"], { topic })}>
          {topic}
        </a>
        {publishers === 0 && <Badge tone="warn">No supply</Badge>}
      </span>
      <small class="muted network-narrow">
        {count(publishers, "publisher")}, {count(subscribers, "subscriber")}
      </small>
    </>
  );
}

function Topics({ topics }: { topics: Topic[] }): JSX.Element {
  const most = topics.reduce((top, row) => Math.max(top, row.share_of_all_demand ?? 0), 0);
  const rows = topics.toSorted(
    (a, b) => Math.sign(a.publishers) - Math.sign(b.publishers) || b.subscribers - a.subscribers,
  );
  const columns: Column<Topic>[] = [
    {
      title: "Topic",
      look: "wrap",
      cell: (row) => <TopicName {...row} />,
      order: (row) => row.topic,
    },
    figure("Publishers", (row) => row.publishers, true),
    figure("Subscribers", (row) => row.subscribers, true),
    {
      title: "Share of demand",
      cell: (row) => (
        <Share share={row.share_of_all_demand} most={most} isUnmet={row.publishers === 0} />
      ),
      order: (row) => row.share_of_all_demand,
    },
  ];
  const empty = (
    <Empty title="Nobody publishes or subscribes to these topics">
      A publisher counts from its first message until it disconnects, and a subscriber for as long
      as it has a session.
    </Empty>
  );
  return <Table label="Topics" columns={columns} rows={rows} empty={empty} />;
}

function clientColumns<T extends Client>(role: Role, query: URLSearchParams): Column<T>[] {
  return [
    {
      title: "Client",
      look: "wrap",
      cell: (row) => <a href={addressOf(clientChoice(role, row), query)}>{row.client}</a>,
      order: (row) => row.client,
    },
    { title: "Party", cell: (row) => row.party, order: (row) => row.party, minor: true },
    figure("Topics", (row) => row.topics.length, true),
  ];
}

function Publishers(props: { rows: Publisher[]; query: URLSearchParams }): JSX.Element {
  const columns = [
    ...clientColumns<Publisher>("publisher", props.query),
    figure<Publisher>("Subscribers served", (row) => row.subscribers),
  ];
  const empty = <Empty title="No client of this hub publishes on these topics" />;
  return <Table label="Publishers" columns={columns} rows={props.rows} empty={empty} />;
}

function Subscribers(props: { rows: Subscriber[]; query: URLSearchParams }): JSX.Element {
  const columns: Column<Subscriber>[] = [
    ...clientColumns<Subscriber>("subscriber", props.query),
    { title: "Filters", look: "code", cell: (row) => row.filters.join(", "), minor: true },
    { title: "State", cell: (row) => (row.connected ? "Connected" : "Away"), minor: true },
    {
      title: "Its publishers",
      look: "number",
      cell: ({ publishers_low: low, publishers_high: high }) =>
        high === 0 ? <Badge tone="warn">No supply</Badge> : interval(low, high),
      order: (row) => row.publishers_high,
    },
  ];
  const empty = <Empty title="No client of this hub subscribes to these topics" />;
  return <Table label="Subscribers" columns={columns} rows={props.rows} empty={empty} />;
}

function Lists({ balance, query }: { balance: Balance; query: URLSearchParams }): JSX.Element {
  const { topics, publishers, subscribers } = balance;
  const [list, title] = LISTS.find(([id]) => id === query.get("list")) ?? LISTS[0];
  const unmet = topics.items.filter((topic) => topic.publishers === 0).length;
  const choose = (id: string): void => amend(LEVELS, { topic: topicOf(query), list: id });
  const about =
    list === "topics"
      ? "A topic’s share is its part of all the subscribers in this list."
      : "Clients of this hub, with counts from the whole network.";
  return (
    <>
      <Shortfall replies={[topics, publishers, subscribers]} />
      <div class="stats">
        <Stat
          label="Topics"
          value={number(topics.items.length)}
          note={`on ${count(topics.hubs, "hub")}`}
        />
        <Stat
          label="With no supply"
          value={number(unmet)}
          note="wanted, not published"
          tone={unmet > 0 ? "warn" : "plain"}
        />
        <Stat label="Publishers" value={number(publishers.items.length)} note="on this hub" />
        <Stat label="Subscribers" value={number(subscribers.items.length)} note="on this hub" />
      </div>
      <Card
        title={title}
        about={about}
        actions={<Segments label="List" choices={LISTS} value={list} onChange={choose} />}
        flush
      >
        {list === "topics" && <Topics topics={topics.items} />}
        {list === "publishers" && <Publishers rows={publishers.items} query={query} />}
        {list === "subscribers" && <Subscribers rows={subscribers.items} query={query} />}
      </Card>
    </>
  );
}

export function Supply({ query }: { query: URLSearchParams }): JSX.Element {
  const topic = topicOf(query);
  const load = useLoad((signal) => loadBalance(topic, signal), [topic], { every: REFRESH });
  return (
    <Frame tab="topics" topic={topic}>
      <TopicFilter levels={LEVELS} topic={topic} />
      <Loaded load={load}>{(balance) => <Lists balance={balance} query={query} />}</Loaded>
    </Frame>
  );
}
