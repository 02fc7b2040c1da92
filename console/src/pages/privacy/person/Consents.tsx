/** Each purpose, the subject's answer to it, and the way to change that. */
import "./person.css";

import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";

import { ApiError, path, put, remove } from "../../../lib/api";
import { count } from "../../../lib/format";
import { Checkbox } from "../../../ui/fields";
import { Badge, Card, type Tone } from "../../../ui/layout";
import { Empty, Notice } from "../../../ui/states";
import { AnswersOnBehalf, OwnAnswers } from "./Answers";
import {
  type Choice,
  type Listing,
  type Person,
  consumers,
  foremost,
  haveSame,
  necessary,
  uncovered,
} from "./model";
import { named, partyNames, plainly, standing } from "./wording";

const AT_A_TIME = 10;
const STATES: Record<Choice["state"], [Tone, string]> = {
  given: ["good", "Sharing"],
  withdrawn: ["plain", "Not sharing"],
  lapsed: ["warn", "Changed"],
  unanswered: ["accent", "Not answered"],
};

interface ChoiceProps {
  person: Person;
  choice: Choice;
}

function Terms({ person, choice }: ChoiceProps): JSX.Element {
  const coded = (field: string): string =>
    choice.anonymised.includes(field) ? ", replaced by a code" : "";
  return (
    <>
      <p class="privacy-text">{choice.text}</p>
      <div>
        <h3>Who gets it</h3>
        <p>{partyNames(person, consumers(choice)) || "No organisation at present"}</p>
        <small class="muted">
          A yes also covers organisations that later join for this purpose.
        </small>
      </div>
      <div>
        <h3>Necessary for this</h3>
        <ul class="privacy-list">
          {necessary(choice).map((field) => (
            <li key={field}>{named(person, field) + coded(field)}</li>
          ))}
          <li>The time of each reading</li>
          <li>Which device it came from{coded("device")}</li>
        </ul>
        {choice.anonymised.length > 0 && (
          <small class="muted">
            A code hides the real value. Readings can sometimes still show whose they are.
          </small>
        )}
      </div>
    </>
  );
}

/** The owner has written them, and sees them for every subject. */
function FoldedTerms(props: ChoiceProps): JSX.Element {
  return (
    <details>
      <summary>What a yes means</summary>
      <div class="stack">
        <Terms {...props} />
      </div>
    </details>
  );
}

interface ExtrasProps extends ChoiceProps {
  value: string[];
  onChange: (fields: string[]) => void;
}

function Extras({ person, choice, value, onChange }: ExtrasProps): JSX.Element | null {
  if (choice.optional.length === 0) return null;
  return (
    <fieldset class="privacy-extras">
      <legend>Optional: only if ticked</legend>
      {choice.optional.map((field) => (
        <Checkbox
          key={field}
          label={named(person, field)}
          hint={choice.anonymised.includes(field) && "Replaced by a code"}
          value={value.includes(field)}
          onChange={(isOn) =>
            onChange(isOn ? [...value, field] : value.filter((each) => each !== field))
          }
        />
      ))}
    </fieldset>
  );
}

interface ConsentsProps {
  person: Person;
  listing: Listing;
  onChange: () => void;
}

function ConsentCard({
  person,
  listing,
  choice,
  onChange,
}: ConsentsProps & ChoiceProps): JSX.Element {
  // Ticks belong to the answer and the text that they were made on.
  const basis = JSON.stringify([choice.edition, choice.state, choice.fields]);
  const [draft, setDraft] = useState<{ basis: string; fields: string[] }>();
  const [wasOvertaken, setOvertaken] = useState(false);
  const outcome = useRef<HTMLDivElement>(null);
  const fields = draft?.basis === basis ? draft.fields : choice.fields;
  if (draft && draft.basis !== basis) setDraft(undefined);
  const route = path`subjects/${person.name}/consents/${choice.purpose}`;
  const answer = async (request: Promise<unknown>): Promise<void> => {
    try {
      await plainly(person, request);
      setOvertaken(false);
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409)) throw error;
      setOvertaken(true);
    } finally {
      onChange();
    }
    // The button that had the focus may now go.
    outcome.current?.focus();
  };
  const [tone, state] = STATES[choice.state];
  const [headline, detail] = standing(person, choice, uncovered(listing));
  const isEdited = !haveSame(fields, choice.fields);
  const [About, Answers] = person.isSelf ? [Terms, OwnAnswers] : [FoldedTerms, AnswersOnBehalf];
  return (
    <Card title={named(person, choice.purpose)} actions={<Badge tone={tone}>{state}</Badge>}>
      <About person={person} choice={choice} />
      <Extras
        person={person}
        choice={choice}
        value={fields}
        onChange={(next) => setDraft({ basis, fields: next })}
      />
      <div class="stack privacy-outcome" ref={outcome} tabIndex={-1}>
        {wasOvertaken && (
          <Notice tone="warn">
            This changed while the page was open, so the answer was not saved. Please read it again.
          </Notice>
        )}
        <Notice tone={tone}>
          <strong>{headline}</strong>
          <p>{detail}</p>
        </Notice>
      </div>
      {isEdited && choice.state === "given" && <p class="muted">The ticks are not saved yet.</p>}
      <Answers
        person={person}
        choice={choice}
        fields={fields}
        isEdited={isEdited}
        give={() => answer(put(route, { fields, edition: choice.edition }))}
        withdraw={() => answer(remove(route))}
      />
    </Card>
  );
}

export function Consents(props: ConsentsProps): JSX.Element {
  const {
    person,
    listing: { items: choices },
  } = props;
  // A card stays where it is once shown, whatever is answered on it.
  const [opened, setOpened] = useState(() => foremost(choices, AT_A_TIME));
  const names = [...new Set([...opened, ...foremost(choices, 0)])];
  const shown = names.flatMap((name) => choices.filter(({ purpose }) => purpose === name));
  const rest = choices.map(({ purpose }) => purpose).filter((name) => !names.includes(name));
  if (choices.length === 0)
    return (
      <Card>
        <Empty title="There is nothing to decide yet.">
          {person.isSelf
            ? "You have not been asked to agree to anything."
            : "Make a purpose first."}
        </Empty>
      </Card>
    );
  return (
    <>
      <div class="stack">
        {shown.map((choice) => (
          <ConsentCard key={choice.purpose} {...props} choice={choice} />
        ))}
      </div>
      {rest.length > 0 && (
        <div class="row">
          <span class="muted">Nothing is shared for {count(rest.length, "other purpose")}.</span>
          <button type="button" onClick={() => setOpened([...names, ...rest.slice(0, AT_A_TIME)])}>
            Show more
          </button>
        </div>
      )}
    </>
  );
}
