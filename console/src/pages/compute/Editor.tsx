import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { ensureFree, put } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import { useLoad } from "../../lib/load";
import { href } from "../../lib/route";
import { Form } from "../../ui/actions";
import { NameField } from "../../ui/DocumentDialog";
import { Card } from "../../ui/layout";
import { Empty, Loaded, Notice, Problem } from "../../ui/states";
import { Unsaved } from "../../ui/Unsaved";
import { type Computation, KINDS, addressOf, routeOf } from "./computations";
import { type Editing, Inputs } from "./controls";
import { type Document, type Draft, documentOf, forgetsAlerts, textOf } from "./draft";
import { ProcessFields, ProcessHelp } from "./ProcessFields";
import { RuleFields, RuleHelp } from "./RuleFields";
import { type Source, fieldsOf, listSources } from "./sources";
import { Trial } from "./Trial";

interface Props {
  kind: "rule" | "process";
  /** The one to change. Without it, a new one is made. */
  item?: Computation;
  /** Another of its tabs is shown. */
  isHidden?: boolean;
  onSaved: (name: string) => void;
}

function useEditing({ kind, item }: Props, sources: Source[]): Editing {
  const [edits, setEdits] = useState<Draft["edits"]>({});
  const typed = { stored: (item ?? { kind }) as unknown as Document, edits };
  const inputs = textOf(typed, "input").split("\n");
  // Only the owner of its inputs can own it, whoever writes it.
  const owner = item?.owner ?? sources.find(({ name }) => name === inputs[0])?.owner;
  const draft = { stored: { ...typed.stored, owner }, edits };
  return {
    draft,
    inputs,
    owner,
    fields: fieldsOf(sources, inputs),
    bind: (key) => ({
      value: textOf(draft, key),
      onChange: (text) => setEdits((last) => ({ ...last, [key]: text })),
    }),
  };
}

function Workbench(props: Props & { sources: Source[] }): JSX.Element {
  const { kind, item, isHidden, onSaved } = props;
  const { party } = useCaller();
  const sources = props.sources.filter(({ name }) => name !== item?.name);
  const editing = useEditing(props, sources);
  const { draft, owner = party } = editing;
  const [saved, setSaved] = useState<Draft["edits"]>();
  // Not left to the form, for a trial of the corrected text must take it away.
  const [refusal, setRefusal] = useState<unknown>();
  const save = async (): Promise<void> => {
    const name = textOf(draft, "name");
    setRefusal(undefined);
    if (!item) await ensureFree(KINDS[kind], name);
    await put(routeOf({ kind, name }), documentOf(draft));
    setSaved(draft.edits);
    onSaved(name);
  };
  const outcome = (
    <span class="toned good" role="status">
      {saved === draft.edits && "Saved. It runs like this from now on."}
    </span>
  );
  const isUnsaved = Object.keys(draft.edits).length > 0 && saved !== draft.edits;
  const isOwnTab = (hash: string): boolean => !!item && hash.startsWith(`${addressOf(item)}/`);
  return (
    <>
      {isUnsaved && <Unsaved isSafe={isOwnTab} />}
      <div hidden={isHidden}>
        <div class="stack">
          <div class="compute-editor">
            <Card>
              <Form submit="Save" onSubmit={() => save().catch(setRefusal)} actions={outcome}>
                <div class="fields">
                  {!item && <NameField {...editing.bind("name")} />}
                  <Inputs editing={editing} sources={sources} isNew={!item} />
                </div>
                {kind === "rule" ? <RuleFields {...editing} /> : <ProcessFields {...editing} />}
                {!item && owner !== party && <p class="muted">It will belong to {owner}.</p>}
                {item?.kind === "rule" && !item.each && forgetsAlerts(draft) && (
                  <Notice tone="warn">
                    With this change the rule starts afresh. Alerts that are open now will not be
                    cleared.
                  </Notice>
                )}
                <Problem error={refusal} />
              </Form>
            </Card>
            {kind === "rule" ? <RuleHelp {...editing} /> : <ProcessHelp {...editing} />}
          </div>
          <Trial draft={draft} sources={sources} onTry={() => setRefusal(undefined)} />
        </div>
      </div>
    </>
  );
}

export function Editor(props: Props): JSX.Element {
  const { party, admin } = useCaller();
  const load = useLoad(
    async (signal) => (await listSources(signal)).filter(({ owner }) => admin || owner === party),
    [admin, party],
  );
  const nothing = (
    <Card>
      <Empty title="There is nothing to read yet">
        <p>
          A {props.kind} reads one of your streams, or a contract that allows you to derive data.
        </p>
        <a href={href(["streams"])}>Go to the streams</a>
      </Empty>
    </Card>
  );
  return (
    <Loaded load={load}>
      {(sources) =>
        sources.length > 0 || props.item ? <Workbench {...props} sources={sources} /> : nothing
      }
    </Loaded>
  );
}
