/** What a token is asked for with, what it may do in words, and commands that use it. */
import { series } from "../../lib/format";
import { toLines } from "../../lib/schema";
import { type Ports, mosquittoClient, mosquittoLine, word } from "../../lib/shell";

const FILTERS_MAX = 6;

export interface Terms {
  username?: string;
  publish?: string[];
  subscribe?: string[];
  deny?: string[];
  contract?: string;
  expires?: string;
}

export interface Token extends Terms {
  id: string;
  party: string;
  proof: "token" | "password" | "certificate";
  username: string;
  created?: string;
  expired?: boolean;
}

/** Only the reply that makes a token has its secret. */
export interface Issued extends Token {
  token: string;
}

export type Holder = "person" | "device" | "application";

export interface Draft extends Record<keyof Terms, string> {
  holder: Holder;
}

/** A token with no terms can do all that its party can, so a blank form must not ask for one. */
export function termsOf(draft: Draft): Terms {
  const common = {
    username: draft.username.trim() || undefined,
    expires: draft.expires || undefined,
  };
  if (draft.holder === "person") return common;
  if (draft.holder === "application") {
    if (draft.contract === "") throw new Error("choose the contract that it may read");
    return { ...common, contract: draft.contract };
  }
  const filters = (text: string): string[] | undefined =>
    toLines(text).length > 0 ? toLines(text) : undefined;
  const [publish, subscribe, deny] = [draft.publish, draft.subscribe, draft.deny].map(filters);
  if (!publish && !subscribe) throw new Error("give a topic on which it may publish or receive");
  return { ...common, publish, subscribe, deny };
}

export function holderOf(token: Token): Holder {
  if (token.contract !== undefined) return "application";
  return (token.publish ?? token.subscribe ?? token.deny) || token.proof !== "token"
    ? "device"
    : "person";
}

export function rightsInWords(token: Token): string {
  const { party, contract, publish, subscribe, deny = [] } = token;
  if (contract !== undefined) return `Read the contract ${contract}`;
  if (holderOf(token) === "person") return `All that ${party} may do`;
  if (!publish && !subscribe) return `All that ${party} may do over MQTT`;
  const part = (verb: string, filters: string[] = []): string[] =>
    filters.length > 0 ? [`${verb} on ${series(filters, "and", FILTERS_MAX)}`] : [];
  const allowed = [...part("Publish", publish), ...part("Receive", subscribe)];
  return allowed.length > 0 ? [...allowed, ...part("Never", deny)].join(". ") : "Only connect";
}

const CLIENT = "client1";

function fill(filter: string, username: string): string {
  const values: Record<string, string> = { "%u": username, "%c": CLIENT, "%%": "%" };
  return filter.replace(/%[uc%]/g, (mark) => values[mark] ?? mark);
}

/** A topic within both the filter and, where the filter leaves that open, the party's own. */
function sampleTopic(filter: string, owned: string[], username: string): string {
  const isWild = (level = ""): boolean => level === "+" || level === "#";
  const levels = filter.split("/");
  const fits = (own: string[]): boolean =>
    own.every(
      (level, i) => i >= levels.length || [level, levels[i]].some(isWild) || level === levels[i],
    );
  const own = owned.map((each) => each.split("/")).find(fits) ?? [];
  const narrowed = levels.flatMap((level, i) => {
    if (level === "#" && own.length > i) return own.slice(i);
    return [level === "+" ? (own[i] ?? level) : fill(level, username)];
  });
  return narrowed.map((level) => (isWild(level) ? "test" : level)).join("/");
}

/** A line for Mosquitto's clients, or nothing if the hub has no port that they can use. */
export function trialLine(
  token: Token,
  host: string,
  ports: Ports,
  owned: string[],
): string | undefined {
  const { username, contract, publish = [], subscribe = [] } = token;
  const filter = publish[0] ?? subscribe[0] ?? "";
  const heard = contract === undefined ? fill(filter, username) : `$weir/feed/${contract}/#`;
  const listener = mosquittoClient("sub", host, ports, username);
  const line =
    publish.length > 0
      ? mosquittoLine(host, ports, username, sampleTopic(filter, owned, username))
      : listener && `${listener} -t ${word(heard)} -v`;
  return line && filter.includes("%c") ? `${line} -i ${CLIENT}` : line;
}
