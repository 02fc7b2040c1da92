/** A stream's document, as far as several pages read it. */
import type { Json } from "./api";

export type FieldType = "float" | "int" | "bool" | "text" | "time";

export interface StreamField {
  type?: FieldType;
  from?: string;
  unit?: string;
  convert?: string;
  min?: number;
  max?: number;
  kind?: string;
  values?: Json[];
  optional?: boolean;
  inferred?: boolean;
}

export interface Stream {
  name: string;
  owner: string;
  topic?: string;
  every?: string;
  personal?: boolean;
  fields?: Record<string, StreamField>;
  status: {
    automatic: boolean;
    readings: number;
    rejects: number;
    files: number;
    bytes: number;
    /** The columns that it has. */
    fields: Record<string, { type: FieldType }>;
    warnings?: string[];
  };
}
