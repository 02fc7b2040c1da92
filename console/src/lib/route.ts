/** Where the user is. It follows the #, so the hub serves one page and learns nothing of it. */
import { useEffect, useState } from "preact/hooks";

import { type Query, queryString } from "./api";

export interface Route {
  /** Such as ["streams", "heat"]. */
  levels: string[];
  query: URLSearchParams;
}

export function href(levels: string[], query?: Query): string {
  return `#/${levels.map(encodeURIComponent).join("/")}${queryString(query)}`;
}

export function go(levels: string[], query?: Query): void {
  location.hash = href(levels, query);
}

/** The same, but the Back button passes over it. */
export function amend(levels: string[], query?: Query): void {
  location.replace(href(levels, query));
}

function decode(level: string): string {
  try {
    return decodeURIComponent(level);
  } catch {
    return level;
  }
}

export function parseRoute(hash: string): Route {
  const [, levels = "", query = ""] = /^#\/([^?]*)\??(.*)$/s.exec(hash) ?? [];
  return {
    levels: levels.split("/").filter(Boolean).map(decode),
    query: new URLSearchParams(query),
  };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(() => parseRoute(location.hash));
  useEffect(() => {
    const follow = (): void => setRoute(parseRoute(location.hash));
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
