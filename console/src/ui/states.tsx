/** What a page shows when there is nothing yet, nothing at all, or something wrong. */
import type { ComponentChildren, JSX } from "preact";

import { sentence } from "../lib/format";
import type { Load } from "../lib/load";
import type { Tone } from "./layout";

/** Says what would be here, and how to get it. */
export function Empty(props: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <strong>{props.title}</strong>
      {props.children}
    </div>
  );
}

export function Notice(props: { tone?: Tone; children: ComponentChildren }): JSX.Element {
  return (
    <div class={`notice ${props.tone ?? "accent"}`} role="status">
      {props.children}
    </div>
  );
}

/** The hub's own, as in a document's status. */
export function Warnings({ of = [] }: { of?: string[] }): JSX.Element | null {
  if (of.length === 0) return null;
  return (
    <Notice tone="warn">
      {of.map((warning, i) => (
        <p key={i}>{sentence(warning)}</p>
      ))}
    </Notice>
  );
}

/** Nothing, if there is no error. */
export function Problem(props: { error: unknown; retry?: () => void }): JSX.Element | null {
  const { error, retry } = props;
  if (error === undefined) return null;
  return (
    <div class="notice bad problem" role="alert">
      <span>{sentence(error instanceof Error ? error.message : "something went wrong")}</span>
      {retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

interface LoadedProps<T> {
  load: Load<T>;
  /** It may call no hooks: put those in a component. */
  children: (data: T) => ComponentChildren;
}

export function Loaded<T>({ load, children }: LoadedProps<T>): JSX.Element {
  const { data, error, reload } = load;
  return (
    <>
      <Problem error={error} retry={reload} />
      {data !== undefined && children(data)}
      {data === undefined && error === undefined && (
        <div class="loading" role="progressbar" aria-label="Loading" />
      )}
    </>
  );
}
