/** Downloads. A plain link could not carry the token. */
import { type Options, send } from "./api";
import { forSpreadsheets } from "./spreadsheet";

const RELEASE_AFTER_MS = 60_000;

export function save(name: string, content: BlobPart): void {
  const link = document.createElement("a");
  // With its own type, a browser might show it as a page of this origin.
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), RELEASE_AFTER_MS);
}

/** What is asked for as text/csv is made fit for a spreadsheet. Anything else is saved as it came. */
export async function download(
  name: string,
  method: string,
  route: string,
  options?: Options,
): Promise<void> {
  const reply = await send(method, route, options);
  const isCsv = options?.headers?.Accept === "text/csv";
  save(name, isCsv ? forSpreadsheets(await reply.text()) : await reply.blob());
}
