/** Signing in. The token is kept for this tab, or if the user asks, for this browser. */
import { useEffect, useState } from "preact/hooks";

import { authorise, get } from "../lib/api";
import type { Caller } from "../lib/caller";
import { recall, remember, takeFromAddress } from "../lib/memory";

export interface Session {
  /** Absent while a token that was found is being tried. */
  caller?: Caller | null;
  /** Why the last one ended, or could not begin. */
  error?: unknown;
  signIn: (token: string, stays: boolean) => Promise<void>;
  signOut: () => void;
}

type State = Pick<Session, "caller" | "error">;
type Announce = (state: State) => void;

const IN_ADDRESS = /^#token=(.*)$/;
let current: string | undefined;
/** Tells the other tabs that the user has signed out. */
const farewells = new BroadcastChannel("weir.sign-out");

/** Nothing of one party's, such as a draft, may be left for the next. */
function forget(): void {
  if (recall("localStorage", "token") === current) remember("localStorage", "token");
  remember("sessionStorage", "token");
  remember("sessionStorage", "draft");
  current = undefined;
  authorise("", () => undefined);
}

async function begin(token: string, announce: Announce): Promise<void> {
  // A browser refuses to send anything else in a header.
  if (!/^[!-~]+$/.test(token)) throw new Error("that is not a token, which starts with weir_");
  if (token !== recall("sessionStorage", "token")) remember("sessionStorage", "draft");
  current = token;
  authorise(token, (error) => {
    if (current !== token) return;
    forget();
    announce({ caller: null, error });
  });
  const caller = await get<Caller>("caller");
  if (current !== token) return;
  remember("sessionStorage", "token", token);
  announce({ caller });
}

function resume(token: string | undefined, announce: Announce): void {
  announce({ caller: token === undefined ? null : undefined });
  if (token !== undefined)
    begin(token, announce).catch((error: unknown) => announce({ caller: null, error }));
}

function leave(announce: Announce): void {
  forget();
  history.replaceState(null, "", location.pathname);
  announce({ caller: null });
}

export function useSession(): Session {
  const [state, setState] = useState<State>({});
  useEffect(() => {
    const follow = (): void => {
      const token = takeFromAddress(IN_ADDRESS);
      if (token !== undefined) resume(token, setState);
    };
    const kept = recall("sessionStorage", "token") ?? recall("localStorage", "token");
    resume(takeFromAddress(IN_ADDRESS) ?? kept, setState);
    const controller = new AbortController();
    const { signal } = controller;
    addEventListener("hashchange", follow, { signal });
    farewells.addEventListener("message", () => leave(setState), { signal });
    return () => controller.abort();
  }, []);
  return {
    ...state,
    signIn: async (token, stays) => {
      setState({ caller: null });
      await begin(token, setState);
      if (stays) remember("localStorage", "token", token);
    },
    // Whoever signs out is about to walk away, so no token may stay, not even another party's.
    signOut: () => {
      remember("localStorage", "token");
      farewells.postMessage(null);
      leave(setState);
    },
  };
}
