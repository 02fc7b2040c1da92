/** Subjects and consents from a CSV file: a trial first, and then all of it or nothing. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { post } from "../../lib/api";
import { bytes, count, number } from "../../lib/format";
import { Dialog, Form } from "../../ui/actions";
import { TextField } from "../../ui/fields";
import { FilePicker } from "../../ui/FilePicker";
import { Facts } from "../../ui/layout";
import { Notice, Warnings } from "../../ui/states";
import { Snippet } from "../../ui/text";

const EXAMPLE = `subject,stream,device,from,until,purpose,consent,fields
r1001,heat,flat1,2024-03-01,,research,yes,flow_temp`;

interface Report {
  dry_run: boolean;
  rows: number;
  subjects: { created: number; changed: number };
  consents: { given: number; withdrawn: number; kept: number };
  warnings: string[];
}

interface Source {
  file?: File;
  zone: string;
  format: string;
}

function Outcome({ report }: { report: Report }): JSX.Element {
  const { subjects, consents } = report;
  const rows = count(report.rows, "row");
  return (
    <>
      <Notice tone={report.dry_run ? "accent" : "good"}>
        {report.dry_run ? `Checked ${rows}. Nothing has been stored yet.` : `Loaded ${rows}.`}
      </Notice>
      <Facts
        facts={[
          ["Subjects", `${number(subjects.created)} new, ${number(subjects.changed)} changed`],
          [
            "Consents",
            `${number(consents.given)} given, ${number(consents.withdrawn)} withdrawn, ${number(consents.kept)} left as they are`,
          ],
        ]}
      />
      <Warnings of={report.warnings} />
    </>
  );
}

function SourceFields({
  source,
  onChange,
}: {
  source: Source;
  onChange: (source: Source) => void;
}): JSX.Element {
  return (
    <>
      <p>One row for each device or consent. If any line is wrong, nothing is loaded.</p>
      <Snippet label="Example" text={EXAMPLE} />
      <FilePicker
        title={source.file?.name ?? "Drop a CSV file here"}
        hint={source.file && bytes(source.file.size)}
        onFiles={([file]) => onChange({ ...source, file })}
      />
      <div class="fields">
        <TextField
          code
          label="Time zone"
          placeholder="UTC"
          hint="Such as Europe/London."
          value={source.zone}
          onChange={(zone) => onChange({ ...source, zone })}
        />
        <TextField
          code
          label="Date format"
          hint="Only if unclear, such as %d/%m/%Y."
          value={source.format}
          onChange={(format) => onChange({ ...source, format })}
        />
      </div>
    </>
  );
}

export function LoadDialog({
  onLoaded,
  onClose,
}: {
  onLoaded: () => void;
  onClose: () => void;
}): JSX.Element {
  const [source, setSource] = useState<Source>({ zone: "", format: "" });
  const [answered, setAnswered] = useState<{ source: Source; report: Report }>();
  const report = answered?.source === source ? answered.report : undefined;
  const submit = async (): Promise<void> => {
    if (!source.file) throw new Error("choose a file first");
    const query = { zone: source.zone, "time-format": source.format, dry_run: String(!report) };
    const headers = { "Content-Type": "text/csv" };
    setAnswered({
      source,
      report: await post<Report>("subjects", source.file, { query, headers }),
    });
    if (report) onLoaded();
  };
  return (
    <Dialog wide title="Load subjects from a file" onClose={onClose}>
      {answered && !answered.report.dry_run ? (
        <Form submit="Done" onSubmit={() => Promise.resolve().then(onClose)}>
          <Outcome report={answered.report} />
        </Form>
      ) : (
        <Form submit={report ? "Load" : "Check the file"} onSubmit={submit} onCancel={onClose}>
          <SourceFields source={source} onChange={setSource} />
          {report && <Outcome report={report} />}
        </Form>
      )}
    </Dialog>
  );
}
