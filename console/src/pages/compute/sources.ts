/** What a computation can read: its owner's streams, and contracts that allow derivation. */
import { list } from "../../lib/api";
import {
  type FieldType,
  type FullStream,
  type StreamField,
  storedUnit,
  unitOf,
} from "../../lib/streams";

export interface SourceField {
  name: string;
  type?: FieldType;
  unit?: string;
}

export interface Source {
  name: string;
  owner: string;
  fields: SourceField[];
}

interface Terms {
  resolution?: string;
  rights?: { derivation?: boolean };
}

interface Agreement {
  streams: string[];
  tables: string[];
  schemas?: Record<string, { fields?: Record<string, StreamField> }>;
}

interface Contract extends Terms {
  consumer: string;
  status: Agreement & { state: string; agreed?: Agreement & { terms: Terms } };
}

function ofStream(stream: FullStream): Source {
  const { name, owner, status } = stream;
  const described = Object.entries(status.fields).map(([field, { type }]) => ({
    name: field,
    type,
    unit: storedUnit(stream, field),
  }));
  return { name, owner, fields: described };
}

function ofContract(contract: Contract): Source[] {
  const { consumer, status } = contract;
  const { resolution = "raw", rights } = status.agreed?.terms ?? contract;
  const { streams, tables, schemas = {} } = status.agreed ?? status;
  if (status.state !== "active" || !rights?.derivation || resolution !== "raw") return [];
  const raw = tables.filter((table) => !/_(minute|hour|day)$/.test(table));
  return streams.map((each, i) => ({
    name: raw[i] ?? "",
    owner: consumer,
    fields: Object.entries(schemas[each]?.fields ?? {}).map(([field, about]) => ({
      name: field,
      type: about.type,
      unit: unitOf(about),
    })),
  }));
}

export async function listSources(signal: AbortSignal): Promise<Source[]> {
  const [streams, contracts] = await Promise.all([
    list<FullStream>("streams", { signal }),
    list<Contract>("contracts", { signal }),
  ]);
  const all = [...streams.map(ofStream), ...contracts.flatMap(ofContract)];
  return all.sort((one, other) => one.name.localeCompare(other.name));
}

/** Of those inputs, each name once. */
export function fieldsOf(sources: Source[], inputs: string[]): SourceField[] {
  const all = sources.filter(({ name }) => inputs.includes(name)).flatMap(({ fields }) => fields);
  return [...new Map(all.map((field) => [field.name, field])).values()];
}

export function isNumber({ type }: SourceField): boolean {
  return type === "float" || type === "int";
}
