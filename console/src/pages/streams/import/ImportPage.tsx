import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { list } from "../../../lib/api";
import { bytes, number } from "../../../lib/format";
import { useLoad } from "../../../lib/load";
import { href } from "../../../lib/route";
import { word } from "../../../lib/shell";
import { FilePicker } from "../../../ui/FilePicker";
import { Page, Stat } from "../../../ui/layout";
import { Loaded, Notice, Warnings } from "../../../ui/states";
import { Snippet } from "../../../ui/text";
import { Faults } from "./Findings";
import { Importer } from "./Importer";
import { FILE_BYTES_MAX, type Receipt, inPageTerms, suggestName } from "./table";

interface Props {
  file?: File;
  onFile: (file?: File) => void;
  /** The stream to offer first, or blank. */
  into: string;
}

function TooLarge({ file, into }: { file: File; into: string }): JSX.Element {
  const stream = /^\w+$/.test(into) ? into : suggestName(file.name);
  return (
    <>
      <Notice tone="warn">
        This file is larger than the {bytes(FILE_BYTES_MAX)} that a browser can send to the hub. The
        command below takes a file of any size. Add <code>--dry-run</code> for a preview.
      </Notice>
      <Snippet label="Command" text={`weir import ${stream} ${word(`./${file.name}`)}`} />
    </>
  );
}

function Outcome({ stream, receipt }: { stream: string; receipt: Receipt }): JSX.Element {
  const { stored, duplicates, rejected, warnings } = receipt;
  const link = useRef<HTMLAnchorElement>(null);
  useEffect(() => link.current?.focus(), []);
  return (
    <>
      <div class="stats">
        <Stat label="Stored" value={number(stored)} tone={stored > 0 ? "good" : "plain"} />
        <Stat label="Duplicates" value={number(duplicates)} note="Already in the stream" />
        <Stat label="Rejected" value={number(rejected)} tone={rejected > 0 ? "bad" : "plain"} />
      </div>
      <div class="row">
        <a ref={link} class="button primary" href={href(["streams", stream])}>
          Open {stream}
        </a>
      </div>
      <Warnings of={warnings?.map(inPageTerms)} />
      <Faults title="Rejected rows" receipt={receipt} />
    </>
  );
}

function Steps({ file, into }: { file: File; into: string }): JSX.Element {
  const streams = useLoad((signal) => list<{ name: string }>("streams", { signal }), []);
  const [done, setDone] = useState<{ stream: string; receipt: Receipt }>();
  if (file.size > FILE_BYTES_MAX) return <TooLarge file={file} into={into} />;
  if (done) return <Outcome {...done} />;
  return (
    <Loaded load={streams}>
      {(all) => (
        <Importer
          file={file}
          into={into}
          streams={all.map(({ name }) => name)}
          onDone={(stream, receipt) => setDone({ stream, receipt })}
        />
      )}
    </Loaded>
  );
}

export function ImportPage({ file, onFile, into }: Props): JSX.Element {
  useEffect(() => () => onFile(undefined), [onFile]);
  return (
    <Page title="Import a file" parent={{ title: "Streams", href: href(["streams"]) }}>
      <FilePicker
        title={file ? file.name : "Drop a CSV file here"}
        hint={
          file ? bytes(file.size) : `Any separator or encoding, up to ${bytes(FILE_BYTES_MAX)}.`
        }
        onFiles={([chosen]) => onFile(chosen)}
      />
      {/* With the file itself as the key, each file starts afresh. */}
      {file && <Steps key={file} file={file} into={into} />}
    </Page>
  );
}
