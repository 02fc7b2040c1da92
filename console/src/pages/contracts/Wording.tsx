/** Terms, and changes to them, as they are shown. */
import type { JSX } from "preact";

import type { Terms } from "../../lib/contracts";
import { number } from "../../lib/format";
import { Facts } from "../../ui/layout";
import { type Change, type Wording, clausesOf } from "./terms";

const NAMES_MAX = 30;

function Names({ text }: { text: Wording }): JSX.Element {
  if (typeof text === "string") return <span class="contract-text">{text}</span>;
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

export function TermsList({ terms }: { terms: Terms }): JSX.Element {
  const clauses = clausesOf(terms).filter((clause) => !clause.isSilent);
  return <Facts facts={clauses.map(({ label, text }) => [label, <Names key="" text={text} />])} />;
}

/** In a long list, what came and went would otherwise be hard to find. */
function Difference({ before, after }: Change): JSX.Element | null {
  if (typeof before === "string" || typeof after === "string") return null;
  const part = (verb: string, names: string[], others: Set<string>): JSX.Element | false => {
    const own = names.filter((name) => !others.has(name));
    return (
      own.length > 0 && (
        <div class="muted">
          {verb} <Names text={own} />
        </div>
      )
    );
  };
  return (
    <>
      {part("Adds", after, new Set(before))}
      {part("Drops", before, new Set(after))}
    </>
  );
}

export function Changes({ label, changes }: { label: string; changes: Change[] }): JSX.Element {
  if (changes.length === 0) return <p class="muted">The terms read the same.</p>;
  return (
    <ul class="contract-changes" aria-label={label}>
      {changes.map((change) => (
        <li key={change.label}>
          <span class="muted">{change.label}</span>
          <div>
            <del>
              <Names text={change.before} />
            </del>
            <span class="muted"> → </span>
            <ins>
              <Names text={change.after} />
            </ins>
            <Difference {...change} />
          </div>
        </li>
      ))}
    </ul>
  );
}
