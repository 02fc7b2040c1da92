import type { JSX } from "preact";

import { count } from "../../lib/format";
import { href } from "../../lib/route";
import type { FullStream } from "../../lib/streams";
import { Card } from "../../ui/layout";
import { Empty } from "../../ui/states";
import { MakerLink, useMakers } from "./Marks";

export function NoReadings({
  stream: { name, topic, status },
}: {
  stream: FullStream;
}): JSX.Element {
  const maker = useMakers()?.get(name);
  return (
    <Card>
      <Empty title="No readings yet">
        {status.rejects > 0 && (
          <p>
            <a href={href(["streams", name, "rejects"])}>{count(status.rejects, "message")}</a>{" "}
            failed the stream’s checks.
          </p>
        )}
        {maker ? (
          <p>
            It is written by <MakerLink name={name} maker={maker} />.
          </p>
        ) : (
          <p>
            {topic ? "Publish to " : "Post to "}
            <code>{topic ?? `/v1/streams/${name}/readings`}</code>, or{" "}
            <a href={href(["streams"], { import: 1, into: name })}>import a file</a>. The first
            reading will show here by itself.
          </p>
        )}
      </Empty>
    </Card>
  );
}
