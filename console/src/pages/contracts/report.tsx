/** A contract's quality report, a run of windows at a time. */
import type { JSX } from "preact";

import { get, path } from "../../lib/api";
import type { QualityReport } from "../../lib/contracts";
import { SECOND, count, time } from "../../lib/format";
import { type Load, useLoad } from "../../lib/load";

export function useReport(name: string, limit: number, until?: string): Load<QualityReport> {
  return useLoad(
    (signal) =>
      get<QualityReport>(path`contracts/${name}/quality`, { query: { limit, until }, signal }),
    [name, limit, until],
    { every: 5 * SECOND, keep: true },
  );
}

export function windowsText({ windows }: QualityReport): string {
  const [first] = windows;
  if (!first) return "No window has been measured.";
  return `${count(windows.length, "window")} from ${time(first.from)}.`;
}

interface TurnProps {
  report: QualityReport;
  until?: string;
  hrefOf: (until?: string) => string;
}

export function WindowLinks({ report, until, hrefOf }: TurnProps): JSX.Element {
  return (
    <>
      {report.earlier && (
        <a class="button small" href={hrefOf(report.earlier)}>
          Earlier windows
        </a>
      )}
      {until && (
        <a class="button small" href={hrefOf()}>
          Newest windows
        </a>
      )}
    </>
  );
}
