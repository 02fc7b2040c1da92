/** Rejects whose reasons differ only in the values that they quote have one cause. */

export interface Reject {
  received: string;
  topic: string | null;
  payload: string | null;
  reason: string;
}

export interface Cause {
  key: string;
  /** Newest first. */
  rejects: [Reject, ...Reject[]];
}

const VALUES = /"(?:[^"\\]|\\.)*"|\b(?:true|false)\b|[-+]?\d[\w.:+-]*/g;

export function causeOf(reason: string): string {
  const [field = ""] = /^field "[^"]*": /.exec(reason) ?? [];
  return field + reason.slice(field.length).replace(VALUES, "…");
}

/** The commonest first. */
export function causesOf(rejects: Reject[]): Cause[] {
  const causes = new Map<string, Cause>();
  for (const reject of rejects) {
    const key = causeOf(reject.reason);
    const known = causes.get(key);
    if (known) known.rejects.push(reject);
    else causes.set(key, { key, rejects: [reject] });
  }
  return [...causes.values()].sort((a, b) => b.rejects.length - a.rejects.length);
}
