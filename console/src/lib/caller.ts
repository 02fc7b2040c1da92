import { createContext } from "preact";
import { useContext } from "preact/hooks";

export interface Caller {
  party: string;
  admin: boolean;
  expires: string | null;
  version: string;
}

export const CallerContext = createContext<Caller>({
  party: "",
  admin: false,
  expires: null,
  version: "",
});

/** Who is signed in. It only decides what is offered: the hub decides what is allowed. */
export function useCaller(): Caller {
  return useContext(CallerContext);
}
