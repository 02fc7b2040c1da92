/** Other terms for a contract that exists. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { get, path, put } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import type { Contract } from "../../lib/contracts";
import { useLoad } from "../../lib/load";
import { go } from "../../lib/route";
import { Loaded } from "../../ui/states";
import { changesBetween } from "./changes";
import { useDraft } from "./DraftFields";
import { type Source, loadSource } from "./source";
import { isInForce, overtakenText, roleIn } from "./standing";
import { streamsOf, termsOf } from "./terms";
import { TermsForm } from "./TermsForm";

interface Props {
  contract: Contract;
  /** Reloads the contract. */
  onDone: () => void;
  onSent: () => void;
}

function RevisionForm(props: Props & { source: Source }): JSX.Element {
  const { contract, source, onDone, onSent } = props;
  const { name, status } = contract;
  const isCounter = status.awaiting === roleIn(contract, useCaller()).side;
  const answers = termsOf(contract);
  const draft = useDraft(answers);
  const send = async (): Promise<void> => {
    // The hub takes the other side's own terms as an acceptance, and the agreed ones as nothing.
    const isSame = changesBetween(answers, draft.value).length === 0;
    if (isSame && isCounter)
      throw new Error("you have changed nothing. To agree to these terms, go back and accept them");
    if (isSame && !status.awaiting && isInForce(status))
      throw new Error("you have changed nothing");
    if (isCounter && status.agreed && changesBetween(status.agreed.terms, draft.value).length === 0)
      throw new Error("these are the terms in force. To keep them, reject the amendment");
    const latest = await get<Contract>(path`contracts/${name}`);
    if (latest.status.revision !== status.revision) {
      onDone();
      throw new Error(overtakenText(latest));
    }
    await put(path`contracts/${name}`, draft.value);
    onSent();
    go(["contracts", name]);
  };
  const noun = isInForce(status) ? "amendment" : "proposal";
  return (
    <TermsForm
      name={name}
      draft={draft}
      source={{ ...source, fields: [...new Set([...source.fields, ...(status.fields ?? [])])] }}
      answers={answers}
      submit={`Send ${isCounter ? "counter-offer" : noun}`}
      onSubmit={send}
      onCancel={() => go(["contracts", name])}
    />
  );
}

/** It keeps to the contract as it was when the form opened. */
export function Revise(props: Props): JSX.Element {
  const [contract] = useState(props.contract);
  const load = useLoad((signal) => loadSource(streamsOf(contract), signal), [contract]);
  return (
    <Loaded load={load}>
      {(source) => <RevisionForm {...props} contract={contract} source={source} />}
    </Loaded>
  );
}
