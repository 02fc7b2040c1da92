/** What takes more than one plain call to the hub. */
import { ApiError, type Query, get, send } from "../../lib/api";
import { literal } from "../../lib/sql";
import { type Item, type Listing, bucketRoute, objectRoute, previewKind } from "./object";

export const PICTURE_MAX = 16 * 1024 * 1024;
export const TEXT_MAX = 64 * 1024;
const SEARCHES_MAX = 20;

/** The hub lists only a party's own buckets. A search finds the others, as it goes by their names. */
export async function findShared(
  own: string[],
  signal: AbortSignal,
): Promise<{ names: string[]; isCut: boolean }> {
  const names: string[] = [];
  let last = "";
  let after: string | undefined;
  for (let i = 0; i < SEARCHES_MAX; i++) {
    const skipped = ["_lake", ...own.filter((name) => name > last).slice(0, 20)];
    const q = `bucket > ${literal(last)} and bucket not in (${skipped.map(literal).join(", ")})`;
    const { items, next } = await get<Listing>("search", { query: { q, after, limit: 1 }, signal });
    const found = items[0]?.bucket;
    if (found !== undefined && !own.includes(found)) names.push(found);
    if (!next) return { names, isCut: false };
    last = found ?? last;
    after = found === undefined ? next : undefined;
  }
  return { names, isCut: true };
}

/** From a listing, which is not recorded as a download and runs no storlet. */
export async function describe(bucket: string, key: string, signal: AbortSignal): Promise<Item> {
  const query = { prefix: key, limit: 1 };
  const [item] = (await get<Listing>(bucketRoute(bucket), { query, signal })).items;
  if (item?.key !== key) throw new ApiError(404, "no object has this key");
  return item;
}

/** False, with nothing changed, if the key is taken and `replaces` is not set. */
export async function upload(
  route: string,
  file: Blob,
  meta: Record<string, string>,
  { replaces, signal }: { replaces: boolean; signal: AbortSignal },
): Promise<boolean> {
  try {
    const headers = replaces ? meta : { ...meta, "If-None-Match": "*" };
    await send("PUT", route, { body: file, headers, signal });
    return true;
  } catch (error) {
    if (error instanceof ApiError && error.status === 412) return false;
    throw error;
  }
}

export type Glimpse =
  | { kind: "picture"; picture: Blob }
  | { kind: "text"; text: string; isCut: boolean }
  | { kind: "none"; why: "empty" | "type" | "size" };

async function readGlimpse(reply: Response): Promise<Glimpse> {
  const kind = previewKind(reply.headers.get("Content-Type") ?? "");
  const total = Number(reply.headers.get("Content-Range")?.split("/")[1] ?? 0);
  if (kind === undefined || (kind === "picture" && total > PICTURE_MAX)) {
    await reply.body?.cancel();
    return { kind: "none", why: kind ? "size" : "type" };
  }
  const content = await reply.blob();
  if (content.size === 0) return { kind: "none", why: "empty" };
  // Whatever type it came with, its address must never open as a page. An <img> goes by the bytes.
  if (kind === "picture") return { kind, picture: new Blob([content], { type: "image/png" }) };
  return { kind, text: await content.slice(0, TEXT_MAX).text(), isCut: total > TEXT_MAX };
}

/** What a storlet gives is known only once it has run. */
export async function glimpse(item: Item, query: Query, signal: AbortSignal): Promise<Glimpse> {
  const isOriginal = item.bytes !== undefined && !query.storlet;
  const kind = isOriginal ? previewKind(item.media_type) : "picture";
  if (kind === undefined) return { kind: "none", why: "type" };
  if (isOriginal && kind === "picture" && (item.bytes ?? 0) > PICTURE_MAX)
    return { kind: "none", why: "size" };
  const headers = { Range: `bytes=0-${(kind === "text" ? TEXT_MAX : PICTURE_MAX) - 1}` };
  try {
    const route = objectRoute(item.bucket, item.key);
    return await readGlimpse(await send("GET", route, { query, headers, signal }));
  } catch (error) {
    if (error instanceof ApiError && error.status === 416) return { kind: "none", why: "empty" };
    throw error;
  }
}
