/** One file, from its preview to its import. */
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { ensureFree } from "../../../lib/api";
import { count } from "../../../lib/format";
import { type Load, useLoad } from "../../../lib/load";
import { Form } from "../../../ui/actions";
import { NameField } from "../../../ui/DocumentDialog";
import { SelectField } from "../../../ui/fields";
import { Card } from "../../../ui/layout";
import { Loaded } from "../../../ui/states";
import { Contents, Understood } from "./Findings";
import { OptionFields } from "./OptionFields";
import { type Options, type Receipt, type Rehearsal, postTable, suggestName } from "./table";

interface Props {
  file: File;
  streams: string[];
  into: string;
  onDone: (stream: string, receipt: Receipt) => void;
}

interface Plan {
  /** A stream that exists, or blank for a new one with this name. */
  existing: string;
  name: string;
  options: Options;
}

/** Each preview sends the whole file, so it waits for typing to stop. */
const TYPING_PAUSE = 400;

/** It has data only for the plan as it now is, so what is imported is what was shown. */
function useRehearsal(file: File, plan: Plan): Load<Rehearsal> {
  return useLoad(
    async (signal) => {
      const { existing, name, options } = plan;
      await new Promise((done) => setTimeout(done, TYPING_PAUSE));
      if (!existing && !name) throw new Error("give the new stream a name");
      if (!existing && !signal.aborted) await ensureFree("streams", name);
      return postTable<Rehearsal>(
        existing || name,
        file,
        { ...options, "dry-run": "true" },
        signal,
      );
    },
    [file, plan],
  );
}

export function Importer({ file, streams, into, onDone }: Props): JSX.Element {
  const [plan, setPlan] = useState<Plan>(() => ({
    existing: streams.includes(into) ? into : "",
    name: suggestName(file.name),
    options: {},
  }));
  const { existing, name, options } = plan;
  const change = (changes: Partial<Plan>): void => setPlan({ ...plan, ...changes });
  const load = useRehearsal(file, plan);
  const [headings, setHeadings] = useState<string[]>([]);
  useEffect(() => {
    if (load.data) setHeadings(load.data.preview.columns.map(({ heading }) => heading));
  }, [load.data]);
  const stream = existing || name;
  const store = async (): Promise<void> => {
    if (!existing) await ensureFree("streams", name);
    onDone(stream, await postTable(stream, file, options));
  };
  return (
    <>
      <div class="columns">
        <Card title="Where and how">
          <div class="fields streams-options">
            <SelectField
              label="Into"
              choices={[["", "A new stream"], ...streams]}
              value={existing}
              onChange={(chosen) => change({ existing: chosen })}
            />
            {!existing && <NameField value={name} onChange={(typed) => change({ name: typed })} />}
          </div>
          <OptionFields
            options={options}
            headings={headings}
            onChange={(given) => change({ options: given })}
          />
        </Card>
        <Card title="What the hub understood" about="Nothing is stored until you import it.">
          <Loaded load={load}>
            {(rehearsal) => (
              <Form submit={`Import ${count(rehearsal.preview.readable, "row")}`} onSubmit={store}>
                <Understood rehearsal={rehearsal} />
                <p class="muted">
                  They go into <strong>{stream}</strong>, and cannot be taken out again, short of
                  deleting the stream.
                  {existing && " Its checks apply then, and rows that it already has are skipped."}
                </p>
              </Form>
            )}
          </Loaded>
        </Card>
      </div>
      {load.data && <Contents rehearsal={load.data} />}
    </>
  );
}
