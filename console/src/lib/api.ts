/** Calls to the hub. Paths are relative, so the console also works under a proxy's prefix. */

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json | undefined };
export type Query = Record<string, string | number | undefined>;

export interface List<T> {
  items: T[];
}

export interface Options {
  query?: Query;
  /** A Blob is sent as it is, and anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** Its message is the hub's own `detail`. The status is 0 if there was no reply. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

let bearer = "";
let onRefusal: (error: ApiError) => void = () => undefined;

/** `refused` is called when the hub stops taking this token. */
export function authorise(token: string, refused: (error: ApiError) => void): void {
  bearer = token;
  onRefusal = refused;
}

/** In path`streams/${name}`, each value stays one level of the path. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/** With its question mark, or empty. Absent and empty values are left out. */
export function queryString(query: Query = {}): string {
  const pairs = Object.entries(query)
    .filter(([, value]) => value !== undefined && value !== "")
    .map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`);
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

async function problemOf(reply: Response): Promise<ApiError> {
  const problem = (await reply.json().catch(() => null)) as { detail?: string } | null;
  return new ApiError(reply.status, problem?.detail ?? `the hub answered ${reply.status}`);
}

/** `route` comes after /v1/, unless it starts with a slash. Throws an ApiError unless it is done. */
export async function send(
  method: string,
  route: string,
  options: Options = {},
): Promise<Response> {
  const { body, signal } = options;
  // A browser would resolve such a level, and so ask for another route than the one meant.
  if (route.split("/").some((level) => level === "." || level === ".."))
    throw new ApiError(400, 'a browser cannot ask for anything that is named "." or ".."');
  const refused = onRefusal;
  const isJson = body !== undefined && !(body instanceof Blob);
  const url = (route.startsWith("/") ? `.${route}` : `v1/${route}`) + queryString(options.query);
  const headers = {
    Authorization: `Bearer ${bearer}`,
    ...(isJson && { "Content-Type": "application/json" }),
    ...options.headers,
  };
  const request = { method, headers, signal, body: isJson ? JSON.stringify(body) : body };
  const reply = await fetch(url, request).catch((error: unknown) => {
    throw signal?.aborted ? error : new ApiError(0, "the hub cannot be reached");
  });
  if (reply.ok) return reply;
  const problem = await problemOf(reply);
  if (reply.status === 401) refused(problem);
  throw problem;
}

export async function get<T>(route: string, options?: Options): Promise<T> {
  return (await (await send("GET", route, options)).json()) as T;
}

export async function list<T>(route: string, options?: Options): Promise<T[]> {
  return (await get<List<T>>(route, options)).items;
}

export async function post<T>(route: string, body?: unknown, options?: Options): Promise<T> {
  return (await (await send("POST", route, { ...options, body })).json()) as T;
}

export async function put<T>(route: string, body: unknown, options?: Options): Promise<T> {
  return (await (await send("PUT", route, { ...options, body })).json()) as T;
}

export async function remove(route: string): Promise<void> {
  await send("DELETE", route);
}

/** Whether the same request may well succeed later. */
export function isPassing(error: unknown): boolean {
  return error instanceof ApiError && [0, 429, 502, 503, 504].includes(error.status);
}

/** What the hub does not have, or does not show this party, is no failure. */
export async function unlessAbsent<T>(reply: Promise<T>, statuses = [404]): Promise<T | undefined> {
  return reply.catch((error: unknown) => {
    if (error instanceof ApiError && statuses.includes(error.status)) return undefined;
    throw error;
  });
}

/** A PUT replaces in silence, so a form for something new asks this first. */
export async function ensureFree(kinds: string, name: string): Promise<void> {
  if (await unlessAbsent(get(path`${kinds}/${name}`)))
    throw new ApiError(409, `the name "${name}" is taken`);
}
