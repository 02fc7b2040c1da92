/** The revision that awaits an answer, and the answers to it. */
import type { JSX } from "preact";

import { useCaller } from "../../lib/caller";
import { sentence } from "../../lib/format";
import { href } from "../../lib/route";
import { ConfirmButton } from "../../ui/actions";
import { Card } from "../../ui/layout";
import { Warnings } from "../../ui/states";
import { amendmentChanges, changesBetween } from "./changes";
import { type Deal, answered, deedOf, roleIn } from "./standing";
import { ReasonedStep, type StepProps, takeStep } from "./Steps";
import { sharedFields, termsOf } from "./terms";
import { Changes, TermsList } from "./Wording";

function Answers(props: StepProps & { isStale: boolean }): JSX.Element {
  const { contract, isStale } = props;
  const { name, status } = contract;
  const caller = useCaller();
  const { side, mayAnswer, mayPreview } = roleIn(contract, caller);
  const verb = mayAnswer ? "Reject" : "Withdraw";
  const behalf = status.awaiting === caller.party ? "" : ` for ${status.awaiting ?? ""}`;
  const link = (level: string, text: string): JSX.Element | false =>
    !isStale && (
      <a class="button" href={href(["contracts", name, level])}>
        {text}
      </a>
    );
  return (
    <div class="row">
      {mayAnswer && (
        <ConfirmButton
          look="primary"
          verb="Accept"
          question={`Accept revision ${status.revision}${behalf}?`}
          danger={false}
          task={() => takeStep(props, "accept")}
        >
          <p>These terms then bind both sides.</p>
          <Warnings of={status.warnings} />
          {status.agreed && <Changes label="What changes" changes={amendmentChanges(contract)} />}
          <TermsList terms={termsOf(contract)} more={sharedFields(status)} />
        </ConfirmButton>
      )}
      {link("revise", status.awaiting === side ? "Make a counter-offer" : "Change the proposal")}
      {link("preview", mayPreview ? "See what the consumer will see" : "See what you will get")}
      <ReasonedStep
        {...props}
        step="reject"
        verb={verb}
        question={`${verb} revision ${status.revision}?`}
      >
        {status.agreed ? "The terms in force stay as they are." : "Either side can propose again."}
      </ReasonedStep>
    </div>
  );
}

export function Decision(props: { deal: Deal; isStale: boolean; onDone: () => void }): JSX.Element {
  const { deal, ...rest } = props;
  const { contract, revisions } = deal;
  const { revision, awaiting = "", agreed, not_automatic } = contract.status;
  const { party } = useCaller();
  const pending = revisions.find((each) => each.revision === revision);
  const before = agreed ?? (pending && answered(revisions, pending));
  const against = agreed ? "the terms in force" : `revision ${before?.revision ?? 0}`;
  return (
    <Card
      title={awaiting === party ? "Your answer is awaited" : `Waiting for ${awaiting}`}
      about={
        pending &&
        `Revision ${revision}: ${pending.by} ${deedOf(revisions, pending)}.` +
          (before ? ` This is what differs from ${against}.` : " Its terms are below.")
      }
    >
      {before && (
        <Changes
          label="What changed"
          changes={
            agreed ? amendmentChanges(contract) : changesBetween(before.terms, termsOf(contract))
          }
        />
      )}
      {not_automatic && (
        <p class="muted">{sentence(`The offer did not accept it by itself: ${not_automatic}`)}</p>
      )}
      <Answers key={revision} contract={contract} {...rest} />
    </Card>
  );
}
