import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { list } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import { count, series } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { amend, go, href } from "../../lib/route";
import { SelectField, TextField } from "../../ui/fields";
import { Icon } from "../../ui/Icon";
import { Badge, Card } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Frame } from "./Frame";
import { LoadDialog } from "./LoadDialog";
import { unique } from "./person/model";
import { SubjectDialog } from "./SubjectDialog";
import { type Subject, search } from "./tenancies";

const DEVICES_MAX = 4;
const collator = new Intl.Collator("en-GB", { numeric: true });

function deviceSummary({ devices = [] }: Subject): string {
  return series(
    devices.map(({ stream, device }) => `${device} (${stream})`),
    "and",
    DEVICES_MAX,
  );
}

const COLUMNS: Column<Subject>[] = [
  {
    title: "Subject",
    order: ({ name }) => name,
    cell: ({ name, status }) => (
      <>
        <a href={href(["privacy", "subjects", name])}>{name}</a>{" "}
        {status.warnings && <Badge tone="warn">Not protected</Badge>}
      </>
    ),
  },
  { title: "Devices", cell: deviceSummary, minor: true },
  {
    title: "Consents to",
    order: ({ status }) => status.consented.join(),
    cell: ({ status }) => status.consented.join(", ") || <span class="faint">Nothing</span>,
  },
];
const OWNER: Column<Subject> = {
  title: "Owner",
  cell: ({ owner }) => owner,
  order: ({ owner }) => owner,
  minor: true,
};

function Directory({
  subjects,
  query,
}: {
  subjects: Subject[];
  query: URLSearchParams;
}): JSX.Element {
  const { admin } = useCaller();
  // The address follows a moment later, which is too late for a text box.
  const [text, setText] = useState(query.get("q") ?? "");
  const purpose = query.get("purpose") ?? "";
  const found = useMemo(() => search(subjects, text, purpose), [subjects, text, purpose]);
  const purposes = unique([purpose, ...subjects.flatMap(({ status }) => status.consented)])
    .filter(Boolean)
    .sort();
  const find = (q: string, wanted: string): void => {
    setText(q);
    amend(["privacy", "subjects"], { q, purpose: wanted });
  };
  if (subjects.length === 0)
    return (
      <Card>
        <Empty title="No subjects yet.">
          A subject is a person or a household, with the devices whose readings are theirs. Add one,
          or load many from a CSV file.
        </Empty>
      </Card>
    );
  return (
    <>
      <div class="row privacy-search">
        <TextField
          bare
          type="search"
          label="Search"
          placeholder="Search names and devices"
          value={text}
          onChange={(q) => find(q, purpose)}
        />
        <SelectField
          bare
          label="Consent"
          choices={[
            ["", "With or without consent"],
            ...purposes.map((each) => [each, `Consents to ${each}`] as const),
          ]}
          value={purpose}
          onChange={(wanted) => find(text, wanted)}
        />
        <span class="muted" role="status">
          {count(found.length, "subject")}
        </span>
      </div>
      <Card flush>
        <Table
          key={`${purpose} ${text}`}
          label="Subjects"
          columns={admin ? [...COLUMNS, OWNER] : COLUMNS}
          rows={found}
          pageSize={25}
          empty={<Empty title="No subject matches." />}
        />
      </Card>
    </>
  );
}

export function Subjects({ query }: { query: URLSearchParams }): JSX.Element {
  const subjects = useLoad(
    async (signal) =>
      (await list<Subject>("subjects", { signal })).sort((a, b) =>
        collator.compare(a.name, b.name),
      ),
    [],
  );
  const [dialog, setDialog] = useState<"new" | "load">();
  const close = (): void => setDialog(undefined);
  const actions = (
    <>
      <button type="button" onClick={() => setDialog("load")}>
        <Icon name="upload" />
        Load a file
      </button>
      <button type="button" class="primary" onClick={() => setDialog("new")}>
        <Icon name="plus" />
        New subject
      </button>
    </>
  );
  return (
    <Frame tab="subjects" actions={actions}>
      <Loaded load={subjects}>{(all) => <Directory subjects={all} query={query} />}</Loaded>
      {dialog === "new" && (
        <SubjectDialog onSaved={(name) => go(["privacy", "subjects", name])} onClose={close} />
      )}
      {dialog === "load" && <LoadDialog onLoaded={subjects.reload} onClose={close} />}
    </Frame>
  );
}
