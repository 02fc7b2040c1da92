/** Contracts and their quality reports, as far as several pages read them. */
import { duration, number } from "./format";
import type { StreamField } from "./streams";

export interface Price {
  /** Text keeps more digits than a number can. */
  amount: number | string;
  currency: string;
  per: string;
}

export interface QualityTerms {
  completeness?: number;
  conformity?: number;
  availability?: number;
  age?: string;
  currency?: string;
  window?: string;
  clock?: string;
  sample?: { for: string; every: string };
  metrics?: Record<string, { value: string; min?: number; max?: number }>;
}

export interface Terms {
  stream?: string;
  streams?: string[];
  consumer: string;
  devices?: string[];
  fields?: string[];
  where?: string;
  resolution?: string;
  pseudonymise?: boolean;
  period?: { from?: string; until?: string };
  history?: string;
  purpose?: string;
  rights?: Record<string, boolean>;
  price?: Price;
  quality?: QualityTerms;
  purchasing?: Record<string, string>;
  legal?: Record<string, string>;
}

/** What terms come to. */
export interface Scope {
  streams: string[];
  tables: string[];
  fields?: string[];
  schemas?: Record<string, { fields: Record<string, StreamField>; every?: string; zone?: string }>;
  purpose?: { name?: string; text?: string; optional?: string[]; anonymised?: string[] };
}

export interface ContractStatus extends Scope {
  state: "proposed" | "active" | "suspended" | "rejected" | "ended";
  revision: number;
  provider: string;
  awaiting?: string;
  agreed_revision?: number;
  agreed_at?: string;
  automatic?: boolean;
  /** Only while an amendment is pending. */
  agreed?: Scope & { revision: number; terms: Terms };
  starts?: string;
  ends?: string;
  feed: string;
  suspended_by?: string[];
  terminated_by?: string;
  reason?: string;
  not_automatic?: string;
  warnings?: string[];
}

/** Its own terms are the latest that were not turned down. */
export interface Contract extends Terms {
  name: string;
  status: ContractStatus;
}

/** Age and currency are in milliseconds. A notice on a personal stream has nothing measured. */
export interface Violation {
  term: string;
  device: string | null;
  promised: number;
  measured: number | null;
}

export interface Measures {
  samples: number;
  completeness: number | null;
  conformity: number | null;
  availability: number | null;
  age_ms: number | null;
  currency_ms: number | null;
  metrics?: Record<string, number | null>;
}

export interface Figures {
  devices: Record<string, Measures>;
  /** By stream: what cannot be put down to a device. */
  others?: Record<string, Measures>;
}

export interface QualityWindow extends Figures {
  from: string;
  until: string;
  open: boolean;
  violations: Violation[];
  violation_count: number;
}

export interface QualityReport {
  total: Figures;
  windows: QualityWindow[];
  earlier?: string;
}

/** A value of a measure, or of a contract's own metric. */
export function measureText(term: string, value: number | null | undefined): string {
  if (term === "age" || term === "currency") return duration(value);
  const isShare = ["completeness", "conformity", "availability"].includes(term);
  return number(value) + (isShare && typeof value === "number" ? "%" : "");
}

/** What was measured and promised, with every digit if rounding would make them look equal. */
export function violationFigures({ term, measured, promised }: Violation): [string, string] {
  const [got, owed] = [measureText(term, measured), measureText(term, promised)];
  if (got !== owed) return [got, owed];
  const unit = term === "age" || term === "currency" ? "\u00a0ms" : got.endsWith("%") ? "%" : "";
  return [`${String(measured)}${unit}`, `${promised}${unit}`];
}

/** "flat2: availability was 90.91%, below the agreed 98%". */
export function describeViolation(violation: Violation): string {
  const { term, device, measured, promised } = violation;
  const [got, owed] = violationFigures(violation);
  const who = device ?? "An unnamed device";
  if (measured === null) return `${who}: ${term} missed the agreed ${owed}`;
  return `${who}: ${term} was ${got}, ${measured < promised ? "below" : "above"} the agreed ${owed}`;
}
