/** A stream's field in words. A contract has it as it was declared, and an offer as it is stored. */
import { symbol } from "../../lib/format";
import type { StreamField } from "../../lib/streams";

/** That of the values that are shared, after any conversion. */
export function unitText({ unit, convert }: StreamField): string | undefined {
  const stored = convert ?? unit;
  if (!stored || stored === "1") return undefined;
  return stored.toLowerCase() === "si" ? `the SI unit for ${symbol(unit ?? "")}` : symbol(stored);
}

export function fieldText([name, field]: [string, StreamField]): string {
  const unit = unitText(field);
  return unit ? `${name} (${unit})` : name;
}

export function typeText({ type, kind, optional }: StreamField): string {
  return [type, kind, optional && "optional"].filter(Boolean).join(", ");
}

export function rangeText({ min, max, values, unit, convert }: StreamField): string | undefined {
  // Declared limits hold before the conversion.
  const sent = convert && unit ? ` ${symbol(unit)}` : "";
  if (values) return values.map((value) => JSON.stringify(value)).join(", ") + sent;
  if (typeof min !== "number") return typeof max === "number" ? `Up to ${max}${sent}` : undefined;
  return typeof max === "number" ? `${min} to ${max}${sent}` : `${min}${sent} or more`;
}
