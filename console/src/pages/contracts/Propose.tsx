/** A new contract for one stream: a consumer's on an offer, or a provider's to any party. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { ensureFree, path, put } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import type { Terms } from "../../lib/contracts";
import { useLoad } from "../../lib/load";
import { go, href } from "../../lib/route";
import { NameField } from "../../ui/DocumentDialog";
import { TextField } from "../../ui/fields";
import { Card, Page } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/states";
import { automaticTerms } from "../market/offers";
import { useDraft } from "./DraftFields";
import { type Source, loadSource } from "./source";
import { TermsForm } from "./TermsForm";

interface Props {
  stream: string;
  /** Where Cancel leads. */
  back: { title: string; levels: string[] };
}

function firstTerms(stream: string, party: string, { offer, provider }: Source): Terms {
  return {
    stream,
    consumer: party === provider ? "" : party,
    price: offer?.price ?? undefined,
    ...(offer && automaticTerms(offer)),
  };
}

function ProposalForm({ stream, back, source }: Props & { source: Source }): JSX.Element {
  const { party, admin } = useCaller();
  const isProvider = party === source.provider;
  const draft = useDraft(firstTerms(stream, party, source));
  const [name, setName] = useState(`${stream}_${isProvider ? "deal" : party}`);
  const propose = async (): Promise<void> => {
    await ensureFree("contracts", name);
    await put(path`contracts/${name}`, draft.value);
    go(["contracts", name]);
  };
  return (
    <TermsForm
      name={name}
      draft={draft}
      source={source}
      submit="Send proposal"
      onSubmit={propose}
      onCancel={() => go(back.levels)}
    >
      {!isProvider && source.offer?.accept && (
        <Notice>
          The form starts with terms that this offer accepts at once. Ask for more, or offer less,
          and {source.provider} decides.
        </Notice>
      )}
      <Card>
        <div class="fields">
          <NameField value={name} onChange={setName} />
          <TextField
            label="Consumer"
            hint="The party that gets the readings."
            code
            required
            disabled={!isProvider && !admin}
            {...draft.text("consumer")}
          />
        </div>
      </Card>
    </TermsForm>
  );
}

export function Propose({ stream, back }: Props): JSX.Element {
  const load = useLoad((signal) => loadSource([stream], signal), [stream]);
  return (
    <Page
      title={`Propose a contract for ${stream}`}
      about="The other side can accept your terms, reject them or answer with its own."
      parent={{ title: back.title, href: href(back.levels) }}
    >
      <Loaded load={load}>
        {(source) =>
          source.provider ? (
            <ProposalForm stream={stream} back={back} source={source} />
          ) : (
            <Empty title="That stream is neither yours nor on offer" />
          )
        }
      </Loaded>
    </Page>
  );
}
