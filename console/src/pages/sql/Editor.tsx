import type { JSX, Ref } from "preact";

import { highlight } from "./highlight";

interface Props {
  value: string;
  onChange: (sql: string) => void;
  onRun: () => void;
  box: Ref<HTMLTextAreaElement>;
}

/** A plain box, with unseen text, over a coloured copy. So selecting and undoing are the browser's. */
export function Editor({ value, onChange, onRun, box }: Props): JSX.Element {
  const press = (event: KeyboardEvent): void => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    onRun();
  };
  return (
    <div class="sql-editor">
      <div>
        <pre aria-hidden="true">
          {highlight(value).map(({ text, kind }) =>
            kind ? <span class={`sql-${kind}`}>{text}</span> : text,
          )}
          {"\n"}
        </pre>
        <textarea
          ref={box}
          aria-label="Query"
          placeholder="SELECT ts, device FROM … LIMIT 100"
          spellcheck={false}
          autocapitalize="off"
          value={value}
          onInput={(event) => onChange(event.currentTarget.value)}
          onKeyDown={press}
        />
      </div>
    </div>
  );
}
