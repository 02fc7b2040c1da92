/** Subjects' documents: finding them, and their times as a form has them, in the browser's zone. */
import { fromLocalField, toLocalField } from "../../lib/format";
import type { Tenancy } from "./person/model";

export interface Subject {
  name: string;
  owner: string;
  devices?: Tenancy[];
  status: { consented: string[]; warnings?: string[] };
}

/** A row of the form. Its times are local, and only to the minute. */
export interface Draft {
  stream: string;
  device: string;
  from: string;
  until: string;
  stored?: Tenancy;
}

/** A time that was left alone keeps its seconds, which decide whose a reading is. */
function fromLocal(text: string, stored?: string): string | undefined {
  return text === toLocalField(stored) ? stored : fromLocalField(text);
}

export function toDraft(stored: Tenancy): Draft {
  return { ...stored, from: toLocalField(stored.from), until: toLocalField(stored.until), stored };
}

export function fromDraft({ stream, device, from, until, stored }: Draft): Tenancy {
  return {
    stream,
    device,
    from: fromLocal(from, stored?.from),
    until: fromLocal(until, stored?.until),
  };
}

/** From the start of one local day to the end of another. Either may be empty. */
export function wholeDays(first: string, last: string): { from?: string; until?: string } {
  return {
    from: fromLocalField(first && `${first}T00:00`),
    until: fromLocalField(last && `${last}T24:00`),
  };
}

/** Those whose name, devices or streams have every word, and who consent to the purpose, if any. */
export function search(subjects: Subject[], text: string, purpose: string): Subject[] {
  const wanted = text.toLowerCase().split(/\s+/).filter(Boolean);
  return subjects.filter(({ name, devices = [], status }) => {
    const known = [name, ...devices.flatMap(({ stream, device }) => [stream, device])];
    const haystack = known.join(" ").toLowerCase();
    return (
      wanted.every((word) => haystack.includes(word)) &&
      (purpose === "" || status.consented.includes(purpose))
    );
  });
}
