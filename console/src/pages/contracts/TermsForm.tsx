/** The one form for terms, by either side: a first proposal, a counter-offer or an amendment. */
import "./contracts.css";

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

import { useCaller } from "../../lib/caller";
import type { Terms } from "../../lib/contracts";
import { Dialog, Form } from "../../ui/actions";
import { Card } from "../../ui/layout";
import { Unsaved } from "../../ui/Unsaved";
import { changesBetween } from "./changes";
import type { Draft } from "./DraftFields";
import { Preview } from "./Preview";
import type { Source } from "./source";
import { DealFields, QualityFields, RareFields, ScopeFields } from "./TermsFields";
import { Changes, TermsList } from "./Wording";

interface Props {
  name: string;
  draft: Draft<Terms>;
  source: Source;
  /** The terms that these answer. */
  answers?: Terms;
  submit: string;
  onSubmit: () => Promise<unknown>;
  onCancel: () => void;
  /** It comes before the terms. */
  children?: ComponentChildren;
}

export function TermsForm(props: Props): JSX.Element {
  const { name, draft, source, answers, children, ...form } = props;
  const { party, admin } = useCaller();
  const [previewed, setPreviewed] = useState<Terms>();
  const [metrics] = useState(Object.keys(draft.value.quality?.metrics ?? {}));
  const changes = answers ? changesBetween(answers, draft.value) : [];
  const preview = (event: { currentTarget: HTMLButtonElement }): void => {
    if (event.currentTarget.form?.reportValidity()) setPreviewed(draft.value);
  };
  const actions = (admin || party === source.provider) && (
    <button type="button" onClick={preview}>
      Preview
    </button>
  );
  return (
    <>
      <Form {...form} actions={actions}>
        {children}
        <div class="columns contract-even">
          <ScopeFields draft={draft} source={source} />
          <DealFields draft={draft} />
        </div>
        <QualityFields draft={draft} />
        <RareFields draft={draft} metrics={metrics} />
        <div class="columns">
          <Card
            title="The terms that you send"
            about="Sending them counts as accepting all of them."
          >
            <TermsList terms={draft.value} />
          </Card>
          {changes.length > 0 && (
            <Card title="What you are changing">
              <Changes label="Your changes" changes={changes} />
            </Card>
          )}
        </div>
      </Form>
      {draft.isTouched && <Unsaved />}
      {previewed && (
        <Dialog title="Preview of these terms" wide onClose={() => setPreviewed(undefined)}>
          <Preview name={name} terms={previewed} isSent={false} />
        </Dialog>
      )}
    </>
  );
}
