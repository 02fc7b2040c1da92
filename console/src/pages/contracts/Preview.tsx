/** What the consumer would see under some terms, and how the past scores against them. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { path, post } from "../../lib/api";
import type { QualityReport, Terms } from "../../lib/contracts";
import { count, number, time } from "../../lib/format";
import { useLoad } from "../../lib/load";
import type { Result } from "../../lib/sql";
import { Segments } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { Rows } from "../../ui/Rows";
import { Empty, Loaded, Notice } from "../../ui/states";
import { measuresUnder } from "./quality";
import { Scores } from "./Scores";

const ROWS = 50;

interface Reply {
  stream: string;
  streams: string[];
  table: string;
  total: number;
  notes: string[];
  quality: (QualityReport & { from: string; until: string; violation_count: number }) | null;
  result: Result;
  recent?: Result;
}

interface Props {
  name: string;
  terms: Terms;
  /** They are the contract's own, so the hub has them already. */
  isSent: boolean;
}

function Readings({ reply }: { reply: Reply }): JSX.Element {
  const { table, total, result, recent } = reply;
  const cut =
    total > result.rows.length
      ? `, of which these are the newest ${number(result.rows.length)}`
      : "";
  const empty = (
    <Empty title="No rows yet">Readings appear as they arrive within the period.</Empty>
  );
  return (
    <>
      <Card
        title="What the consumer will see"
        about={`If these terms were agreed now, the table ${table} would have ${count(total, "row")}${cut}.`}
        flush
      >
        <Rows label="The consumer’s rows" result={result} pageSize={10} empty={empty} />
      </Card>
      {recent && recent.rows.length > 0 && (
        <Card
          title="How readings will look"
          about="Recent ones through the same terms. These are not shared."
          flush
        >
          <Rows label="Recent rows, not shared" result={recent} pageSize={10} />
        </Card>
      )}
    </>
  );
}

export function Preview(props: Props): JSX.Element {
  const { name, isSent } = props;
  // A preview reads the stream, so it is made once and not whenever the contract is polled.
  const [terms] = useState(props.terms);
  const [stream, setStream] = useState<string>();
  const load = useLoad(
    (signal) => {
      const body = { terms: isSent ? undefined : terms, stream, limit: ROWS };
      return post<Reply>(path`contracts/${name}/preview`, body, { signal });
    },
    [name, terms, isSent, stream],
  );
  return (
    <Loaded load={load}>
      {({ quality, ...reply }) => (
        <>
          {reply.streams.length > 1 && (
            <div class="row">
              <Segments
                label="Stream"
                choices={reply.streams}
                value={reply.stream}
                onChange={setStream}
              />
            </div>
          )}
          {reply.notes.map((note) => (
            <Notice key={note}>{note}</Notice>
          ))}
          <Readings reply={{ quality, ...reply }} />
          {quality && (
            <Card
              title="How the past scores"
              about={`From ${time(quality.from)} to ${time(quality.until)} there would have been ${count(quality.violation_count, "violation")}.`}
              flush
            >
              <Scores
                label="Past quality by device"
                figures={quality.total}
                measures={measuresUnder(terms.quality)}
              />
            </Card>
          )}
        </>
      )}
    </Loaded>
  );
}
