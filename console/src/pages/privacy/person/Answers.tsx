/** The buttons that give, change and withdraw a consent. */
import type { JSX } from "preact";

import { ActionButton, ConfirmButton, useStrayGuard } from "../../../ui/actions";
import { Notice } from "../../../ui/states";
import type { Choice, Person } from "./model";
import { whatIsShared } from "./wording";

interface AnswersProps {
  person: Person;
  choice: Choice;
  /** The optional fields that are ticked. */
  fields: string[];
  isEdited: boolean;
  give: () => Promise<void>;
  withdraw: () => Promise<void>;
}

/** Saying no is as easy as saying yes. */
export function OwnAnswers({ choice, isEdited, give, withdraw }: AnswersProps): JSX.Element {
  const isGiven = choice.state === "given";
  // The opposite answer comes in a button's place.
  const dropStray = useStrayGuard();
  return (
    <div class="row privacy-answers" onClickCapture={dropStray}>
      {(!isGiven || isEdited) && (
        <ActionButton look="primary" task={give}>
          {isGiven ? "Save my changes" : "Yes, share"}
        </ActionButton>
      )}
      {choice.state !== "withdrawn" && (
        <ActionButton task={withdraw}>{isGiven ? "Stop sharing" : "No, do not share"}</ActionButton>
      )}
    </div>
  );
}

export function AnswersOnBehalf({
  person,
  choice,
  fields,
  isEdited,
  give,
  withdraw,
}: AnswersProps): JSX.Element {
  const isGiven = choice.state === "given";
  return (
    <div class="row">
      {(!isGiven || isEdited) && (
        <ConfirmButton
          look="primary"
          verb={isGiven ? "Record the change" : "Record consent"}
          question={`Has ${person.name} agreed to this?`}
          danger={false}
          task={give}
        >
          {choice.state === "withdrawn" && choice.by === "subject" && (
            <Notice tone="warn">They said no to this themselves.</Notice>
          )}
          <p class="privacy-text">{choice.text}</p>
          <p>{whatIsShared(person, choice, fields)}</p>
          <p>Record only what they have told you. Their page will show that you recorded it.</p>
        </ConfirmButton>
      )}
      {isGiven && (
        <ConfirmButton
          verb="Withdraw"
          question={`Withdraw the consent of ${person.name}?`}
          task={withdraw}
        >
          <p>
            Everyone who reads under {choice.purpose} loses their readings at once, past ones too.
          </p>
        </ConfirmButton>
      )}
    </div>
  );
}
