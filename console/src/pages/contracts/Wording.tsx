/** Terms, and changes to them, as they are shown. */
import type { JSX } from "preact";

import type { Terms } from "../../lib/contracts";
import { number } from "../../lib/format";
import { Facts } from "../../ui/layout";
import type { Change } from "./changes";
import { type Clause, type Wording, clausesOf } from "./terms";

const NAMES_MAX = 30;

function Names({ text }: { text: Wording }): JSX.Element {
  if (typeof text === "string") return <span class="contract-text">{text}</span>;
  if (text.length === 0) return <>None</>;
  const rest = text.slice(NAMES_MAX);
  return (
    <>
      <span class="contract-text">{text.slice(0, NAMES_MAX).join(", ")}</span>
      {rest.length > 0 && (
        <details>
          <summary>and {number(rest.length)} more</summary>
          {rest.join(", ")}
        </details>
      )}
    </>
  );
}

/** `more` is what the terms come to. */
export function TermsList(props: { terms: Partial<Terms>; more?: Clause[] }): JSX.Element {
  const clauses = [...clausesOf(props.terms), ...(props.more ?? [])].filter(
    (each) => !each.isSilent,
  );
  return (
    <div class="contract-terms">
      <Facts facts={clauses.map(({ label, text }) => [label, <Names key="" text={text} />])} />
    </div>
  );
}

/** Of two lists, only what comes and goes, which would be hard to find in long ones. */
function Difference({ before, after }: Change): JSX.Element {
  if (typeof before === "string" || typeof after === "string")
    return (
      <div>
        <del>
          <Names text={before} />
        </del>
        <span class="muted"> → </span>
        <ins>
          <Names text={after} />
        </ins>
      </div>
    );
  const [was, is] = [new Set(before), new Set(after)];
  const part = (verb: string, Mark: "ins" | "del" | "span", names: string[]): JSX.Element | false =>
    names.length > 0 && (
      <div>
        <span class="muted">{verb} </span>
        <Mark>
          <Names text={names} />
        </Mark>
      </div>
    );
  const [added, kept] = [
    after.filter((name) => !was.has(name)),
    after.filter((name) => was.has(name)),
  ];
  const removed = before.filter((name) => !is.has(name));
  return (
    <div class="contract-parts">
      {part("Adds", "ins", added)}
      {part("Removes", "del", removed)}
      {part("Keeps", "span", kept)}
    </div>
  );
}

export function Changes({ label, changes }: { label: string; changes: Change[] }): JSX.Element {
  if (changes.length === 0) return <p class="muted">The terms read the same.</p>;
  return (
    <ul class="contract-changes" aria-label={label}>
      {changes.map((change) => (
        <li key={change.label}>
          <span class="muted">{change.label}</span>
          <Difference {...change} />
        </li>
      ))}
    </ul>
  );
}
