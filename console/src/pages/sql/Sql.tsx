import "./sql.css";

import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { recall, remember } from "../../lib/memory";
import { type Route, amend } from "../../lib/route";
import { Card, Page } from "../../ui/layout";
import { Empty } from "../../ui/states";
import { Editor } from "./Editor";
import { Outcome, type Run } from "./Outcome";
import { Tables } from "./Tables";

/** A query in the address is only put in the editor, for a link must not run one in its reader's name. */
function useDraft(given: string | null): [string, (sql: string) => void] {
  const [sql, setSql] = useState(() => given ?? recall("sessionStorage", "draft") ?? "");
  useEffect(() => {
    if (given === null) return;
    setSql(given);
    amend(["sql"]);
  }, [given]);
  useEffect(() => remember("sessionStorage", "draft", sql), [sql]);
  return [sql, setSql];
}

export function Sql({ query }: Route): JSX.Element {
  const [sql, setSql] = useDraft(query.get("q"));
  const [run, setRun] = useState<Run>();
  const box = useRef<HTMLTextAreaElement>(null);
  const start = (text: string): void => {
    setSql(text);
    if (text.trim() === "") box.current?.focus();
    else setRun({ sql: text });
  };
  const insert = (text: string): void => {
    if (!box.current) return;
    box.current.setRangeText(text, box.current.selectionStart, box.current.selectionEnd, "end");
    box.current.focus();
    setSql(box.current.value);
  };
  return (
    <Page
      title="SQL"
      about="One SELECT, in DuckDB's dialect. It sees all that has been acknowledged. Rows give times in UTC."
    >
      <div class="sql">
        <div class="stack">
          <Card>
            <Editor value={sql} onChange={setSql} onRun={() => start(sql)} box={box} />
            <div class="row">
              <button type="button" class="primary" onClick={() => start(sql)}>
                Run
              </button>
              <small class="faint minor">or Ctrl+Enter</small>
            </div>
          </Card>
          {run ? (
            <Outcome run={run} onStop={() => setRun(undefined)} />
          ) : (
            <Empty title="The result will be here">
              Write a query, or open a table and show its newest rows.
            </Empty>
          )}
        </div>
        <Tables onInsert={insert} onRun={start} />
      </div>
    </Page>
  );
}
