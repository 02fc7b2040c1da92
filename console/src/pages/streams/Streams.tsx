import "./streams.css";

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { type Route, go } from "../../lib/route";
import { useDrop } from "../../ui/FilePicker";
import { ImportPage } from "./import/ImportPage";
import { StreamList } from "./StreamList";
import { StreamPage } from "./StreamPage";

function DropZone({ onFile }: { onFile: (file: File) => void }): JSX.Element {
  const isOver = useDrop(([file]) => {
    onFile(file);
    go(["streams"], { import: 1 });
  });
  return (
    <div class={isOver ? "streams-dropping" : ""}>
      <StreamList />
    </div>
  );
}

/** A file may be dropped on the list as well as on the page for importing. */
function Front({ query }: Pick<Route, "query">): JSX.Element {
  const [file, setFile] = useState<File>();
  if (!query.has("import")) return <DropZone onFile={setFile} />;
  return <ImportPage file={file} onFile={setFile} into={query.get("into") ?? ""} />;
}

export function Streams({ levels: [name, tab], query }: Route): JSX.Element {
  if (name === undefined) return <Front query={query} />;
  return <StreamPage name={name} tab={tab} query={query} />;
}
