/** Downloads. A plain link could not carry the token. CSV is always the hub's own, in which no
 * text can start a formula. */
import { type Options, send } from "./api";

const RELEASE_AFTER_MS = 60_000;

export function save(name: string, content: BlobPart): void {
  const link = document.createElement("a");
  // With its own type, a browser might show it as a page of this origin.
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), RELEASE_AFTER_MS);
}

export async function download(
  name: string,
  method: string,
  route: string,
  options?: Options,
): Promise<void> {
  save(name, await (await send(method, route, options)).blob());
}
