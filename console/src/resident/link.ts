/** The private link that opened the page. It is kept for this tab, apart from the console's token. */
import { useLayoutEffect, useState } from "preact/hooks";

import { authorise } from "../lib/api";
import { recall, remember, takeFromAddress } from "../lib/memory";

export type Absence = "missing" | "broken" | "ended" | "closed";
export type Visit = { name: string; token: string } | Absence;

const IN_ADDRESS = /^#(.+)$/s;
/** A mail program may take the punctuation after a link for a part of it. */
const TOKEN = /^weir_link\.([a-z][a-z0-9_]*)\.[0-9a-f]{64}/;
let current: string | undefined;

function end(why: Absence): Absence {
  current = undefined;
  remember("sessionStorage", "link");
  authorise("", () => undefined);
  return why;
}

function begin(text: string | undefined, announce: (visit: Visit) => void): Visit {
  const [token, name] = TOKEN.exec(text ?? "") ?? [];
  if (token === undefined || name === undefined)
    return end(text === undefined ? "missing" : "broken");
  current = token;
  remember("sessionStorage", "link", token);
  authorise(token, () => {
    if (current === token) announce(end("ended"));
  });
  return { name, token };
}

export function useVisit(): [Visit | undefined, () => void] {
  const [visit, setVisit] = useState<Visit>();
  useLayoutEffect(() => {
    const follow = (): void => {
      const text = takeFromAddress(IN_ADDRESS);
      if (text !== undefined) setVisit(begin(text, setVisit));
    };
    setVisit(begin(takeFromAddress(IN_ADDRESS) ?? recall("sessionStorage", "link"), setVisit));
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return [visit, () => setVisit(end("closed"))];
}
