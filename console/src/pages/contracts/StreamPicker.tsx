/** Asks which of the user's streams a contract or an offer is for. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { list } from "../../lib/api";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import { Dialog, Form } from "../../ui/actions";
import { SelectField } from "../../ui/fields";
import { Empty, Loaded } from "../../ui/states";
import type { OfferedStream } from "../market/offers";

interface Props {
  title: string;
  hint: string;
  fits?: (stream: OfferedStream) => boolean;
  onPick: (stream: OfferedStream) => void;
  onClose: () => void;
}

export function StreamPicker({ title, hint, fits, onPick, onClose }: Props): JSX.Element {
  const load = useLoad((signal) => list<OfferedStream>("streams", { signal }), []);
  const [name, setName] = useState<string>();
  const streams = load.data?.filter(fits ?? Boolean) ?? [];
  const chosen = streams.find((each) => each.name === name) ?? streams[0];
  return (
    <Dialog title={title} onClose={onClose}>
      <Loaded load={load}>
        {() =>
          chosen ? (
            <Form
              submit="Continue"
              onSubmit={() => Promise.resolve(chosen).then(onPick)}
              onCancel={onClose}
            >
              <SelectField
                label="Stream"
                hint={hint}
                choices={streams.map((each) => each.name)}
                value={chosen.name}
                onChange={setName}
              />
            </Form>
          ) : (
            <Empty title="You have no stream for this">
              <p>
                {hint} See <a href={href(["streams"])}>Streams</a>.
              </p>
            </Empty>
          )
        }
      </Loaded>
    </Dialog>
  );
}
