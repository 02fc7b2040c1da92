import { count } from "../../lib/format";

export type Limits = Partial<Record<"connections" | "messages_per_second", number>>;

export interface Party {
  name: string;
  topics?: string[];
  limits?: Limits;
  notify?: string[];
  webhook_hosts?: string[];
  link_hosts?: string[];
  status: { tokens: number };
}

export function limitsInWords({ connections, messages_per_second: rate }: Limits = {}): string {
  const parts = [
    connections === undefined ? "" : count(connections, "connection"),
    rate === undefined ? "" : `${count(rate, "message")} a second`,
  ];
  return parts.filter(Boolean).join(", ");
}
