import "./contracts.css";

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { list } from "../../lib/api";
import type { Contract } from "../../lib/contracts";
import { SECOND } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { type Route, go, href } from "../../lib/route";
import { Icon } from "../../ui/Icon";
import { Card, Page } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { ContractPage } from "./ContractPage";
import { ContractTable } from "./ContractTable";
import { Propose } from "./Propose";
import { StreamPicker } from "./StreamPicker";

function ContractList(): JSX.Element {
  const load = useLoad((signal) => list<Contract>("contracts", { signal }), [], {
    every: 5 * SECOND,
  });
  const [isPicking, setPicking] = useState(false);
  const empty = (
    <Empty title="No contracts yet">
      <p>
        Find readings in the <a href={href(["market"])}>market</a> and propose a contract for them,
        or share a stream of your own with a party.
      </p>
    </Empty>
  );
  return (
    <Page
      title="Contracts"
      about="Who gets which readings, on what terms, and how well those are kept."
      actions={
        <button type="button" class="primary" onClick={() => setPicking(true)}>
          <Icon name="plus" />
          Share a stream
        </button>
      }
    >
      <Loaded load={load}>
        {(contracts) => (
          <Card flush>
            <ContractTable contracts={contracts} empty={empty} />
          </Card>
        )}
      </Loaded>
      {isPicking && (
        <StreamPicker
          title="Share a stream"
          hint="You can propose a contract for a stream of yours to any party, with no offer."
          onPick={({ name }) => go(["contracts"], { stream: name })}
          onClose={() => setPicking(false)}
        />
      )}
    </Page>
  );
}

export function Contracts({ levels: [name, level], query }: Route): JSX.Element {
  const stream = query.get("stream");
  if (name) return <ContractPage name={name} level={level} query={query} />;
  if (stream)
    return <Propose stream={stream} back={{ title: "Contracts", levels: ["contracts"] }} />;
  return <ContractList />;
}
