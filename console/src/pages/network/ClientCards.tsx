/** The indicators of one publisher, or one subscriber. */
import type { JSX } from "preact";

import { count, number } from "../../lib/format";
import { Badge, Card, Facts } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import { Filters } from "./Frame";
import type { Publisher, Subscriber, Topic } from "./model";
import { Share } from "./Share";
import { interval } from "./wording";

function Topics(props: { topics: Topic[]; side: "supply" | "demand" }): JSX.Element {
  const { topics, side } = props;
  const columns: Column<Topic>[] = [
    {
      title: "Topic",
      look: "wrap",
      cell: ({ topic, publishers, subscribers }) => (
        <>
          <code>{topic}</code>
          <br />
          <small class="muted">
            {count(publishers, "publisher")}, {count(subscribers, "subscriber")}
          </small>
        </>
      ),
    },
    {
      title: `Share of ${side}`,
      cell: (row) => <Share share={row[`share_of_${side}`]} isUnmet={row.publishers === 0} />,
    },
  ];
  return <Table label="Its topics" columns={columns} rows={topics} pageSize={6} />;
}

export function PublisherCard({ publisher }: { publisher: Publisher }): JSX.Element {
  const { client, party, subscribers, topics } = publisher;
  return (
    <Card title={client} actions={<Badge>Publisher</Badge>} flush>
      <div class="network-inset">
        <Facts
          facts={[
            ["Party", party],
            ["Serves", `${count(subscribers, "subscriber")} in the network`],
            ["Topics", number(topics.length)],
          ]}
        />
      </div>
      <Topics topics={topics} side="supply" />
    </Card>
  );
}

export function SubscriberCard({ subscriber }: { subscriber: Subscriber }): JSX.Element {
  const { client, party, connected, filters, topics, publishers_low, publishers_high } = subscriber;
  const noun = publishers_high === 1 ? "publisher" : "publishers";
  return (
    <Card title={client} actions={<Badge>Subscriber</Badge>} flush>
      <div class="network-inset">
        <Facts
          facts={[
            ["Party", party],
            ["State", connected ? "Connected" : "Away, with its session kept"],
            ["Served by", `${interval(publishers_low, publishers_high)} ${noun} in the network`],
            ["Filters", <Filters key="filters" of={filters} />],
          ]}
        />
      </div>
      <Topics topics={topics} side="demand" />
    </Card>
  );
}
