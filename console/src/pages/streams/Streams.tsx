import "./streams.css";

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { type Route, go } from "../../lib/route";
import { useDrop } from "./import/drop";
import { ImportPage } from "./import/ImportPage";
import { StreamList } from "./StreamList";
import { StreamPage } from "./StreamPage";

/** A file may be dropped on the list as well as on the page for importing. */
function Front({ query }: Pick<Route, "query">): JSX.Element {
  const [file, setFile] = useState<File>();
  const isImporting = query.has("import");
  const isOver = useDrop((dropped) => {
    setFile(dropped);
    if (!isImporting) go(["streams"], { import: 1 });
  });
  return (
    <div class={isOver ? "streams-dropping" : ""}>
      {isImporting ? (
        <ImportPage file={file} onFile={setFile} into={query.get("into") ?? ""} />
      ) : (
        <StreamList />
      )}
    </div>
  );
}

export function Streams({ levels: [name, tab], query }: Route): JSX.Element {
  if (name === undefined) return <Front query={query} />;
  return <StreamPage name={name} tab={tab} query={query} />;
}
