import type { JSX } from "preact";
import { useState } from "preact/hooks";

import type { Query } from "../../lib/api";
import { Dialog, Form } from "../../ui/actions";
import { TextField } from "../../ui/fields";
import { Pairs } from "./Pairs";
import { type Pair, storletQuery } from "./object";

interface Props {
  /** The bucket has chosen the storlet, so only parameters can be. */
  isLimited: boolean;
  query: Query;
  onChoose: (query: Query) => void;
  onClose: () => void;
}

export function StorletDialog({ isLimited, query, onChoose, onClose }: Props): JSX.Element {
  const { storlet: chosen = "", ...given } = query;
  const [storlet, setStorlet] = useState(String(chosen));
  const [parameters, setParameters] = useState(
    Object.entries(given).map(([name, value]): Pair => [name, String(value)]),
  );
  const run = (): Promise<void> => {
    onChoose(storletQuery(storlet.trim(), parameters));
    return Promise.resolve().then(onClose);
  };
  return (
    <Dialog title={isLimited ? "Set parameters" : "Run a storlet"} onClose={onClose}>
      <Form submit="Run" onSubmit={run} onCancel={onClose}>
        {!isLimited && (
          <TextField
            label="Storlet"
            hint="A program that the hub runs on the object: one of yours, or one that the bucket names. The stored object does not change."
            value={storlet}
            onChange={setStorlet}
            code
            required
          />
        )}
        <Pairs
          label="Parameters"
          noun="parameter"
          hint={isLimited ? "The bucket's owner says which you may give." : undefined}
          value={parameters}
          onChange={setParameters}
        />
      </Form>
    </Dialog>
  );
}
