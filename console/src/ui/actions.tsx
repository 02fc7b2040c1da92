/** Forms, dialogs and buttons that ask the hub to do something, and show why it would not. */
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

import { useAction } from "../lib/load";
import { Icon } from "./Icon";
import { Problem } from "./states";

/** A handler that drops the second click of a double one if the first was on something else: a
 * button that has just come under the pointer was not meant. */
export function useStrayGuard(): (event: MouseEvent) => void {
  const meant = useRef<string | null>(null);
  return (event) => {
    const { textContent } = event.target as Element;
    if (event.detail <= 1) meant.current = textContent;
    if (meant.current === textContent) return;
    event.preventDefault();
    event.stopPropagation();
  };
}

interface FormProps {
  /** The words on its button. */
  submit: string;
  onSubmit: () => Promise<unknown>;
  onCancel?: () => void;
  danger?: boolean;
  /** More buttons, beside that one. */
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Form(props: FormProps): JSX.Element {
  const { submit, onSubmit, onCancel, danger, actions, children } = props;
  const { isBusy, error, run } = useAction();
  const dropStray = useStrayGuard();
  const begin = (event: Event): void => {
    event.preventDefault();
    run(onSubmit);
  };
  return (
    <form class="stack" onSubmit={begin}>
      {children}
      <div class="form-foot stack">
        <Problem error={error} />
        <div class="row">
          <button class={danger ? "danger" : "primary"} aria-busy={isBusy} onClick={dropStray}>
            {submit}
          </button>
          {actions}
          {onCancel && (
            <button type="button" onClick={onCancel}>
              Cancel
            </button>
          )}
        </div>
      </div>
    </form>
  );
}

interface DialogProps {
  title: string;
  onClose: () => void;
  wide?: boolean;
  children?: ComponentChildren;
}

/** It is open for as long as it is rendered. */
export function Dialog({ title, onClose, wide, children }: DialogProps): JSX.Element {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>(":is(input, select, textarea):enabled")?.focus();
    // Closing, unlike removing, gives the focus back.
    return () => dialog?.close();
  }, []);
  return (
    <dialog ref={element} class={wide ? "wide" : ""} aria-labelledby={id} onCancel={onClose}>
      <header>
        <h2 id={id}>{title}</h2>
        <button type="button" class="quiet" aria-label="Close" onClick={onClose}>
          <Icon name="close" />
        </button>
      </header>
      <div class="dialog-body stack">{children}</div>
    </dialog>
  );
}

interface ButtonProps {
  /** Any of primary, danger, quiet and small. */
  look?: string;
  task: () => Promise<unknown>;
  children: ComponentChildren;
}

/** A failure is shown in a dialog, so that it fits wherever the button stands. */
export function ActionButton({ look, task, children }: ButtonProps): JSX.Element {
  const { isBusy, error, run } = useAction();
  const [dismissed, setDismissed] = useState<unknown>();
  return (
    <>
      <button type="button" class={look} aria-busy={isBusy} onClick={() => run(task)}>
        {children}
      </button>
      {error !== undefined && error !== dismissed && (
        <Dialog title="That did not work" onClose={() => setDismissed(() => error)}>
          <Problem error={error} />
        </Dialog>
      )}
    </>
  );
}

interface ConfirmProps extends ButtonProps {
  /** On both the button and the one that confirms. */
  verb: string;
  question: string;
  /** False for a step that is weighty, but destroys nothing. */
  danger?: boolean;
}

/** A button that first asks. Its children say what will happen. */
export function ConfirmButton(props: ConfirmProps): JSX.Element {
  const { look, verb, question, danger = true, task, children } = props;
  const [isAsking, setAsking] = useState(false);
  const close = (): void => setAsking(false);
  return (
    <>
      <button type="button" class={look} onClick={() => setAsking(true)}>
        {verb}
      </button>
      {isAsking && (
        <Dialog title={question} onClose={close}>
          <Form submit={verb} danger={danger} onSubmit={() => task().then(close)} onCancel={close}>
            {children}
          </Form>
        </Dialog>
      )}
    </>
  );
}
