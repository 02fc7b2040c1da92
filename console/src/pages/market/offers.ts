/** Offers as the hub gives them, and as their owners write them. */
import { get, path, put } from "../../lib/api";
import type { Measures, Price, Terms } from "../../lib/contracts";
import type { Stream, StreamField } from "../../lib/streams";

export type Area =
  | { lat: number; lon: number; radius?: number | string }
  | { south: number; west: number; north: number; east: number };

export interface Purpose {
  name: string;
  text: string;
  mandatory?: string[];
  optional?: string[];
  anonymised?: string[];
}

export interface Rating {
  average: number | null;
  count: number;
  yours: number | null;
}

/** The `offer` of a stream's document. */
export interface Listing {
  description?: string;
  tags?: string[];
  price?: Price | null;
  area?: Area | null;
  accept?: boolean | Partial<Terms>;
}

export type OfferedStream = Stream & { offer?: Listing };

export interface Offer extends Required<Listing> {
  name: string;
  provider: string;
  fields: Record<string, StreamField>;
  every: string | null;
  period: { from: string; until: string } | null;
  quality: Measures | null;
  rating: Rating;
  personal?: boolean;
  purposes?: Purpose[];
  /** Why it is recommended. */
  reason?: string;
  basis?: "alike" | "tags" | "top";
}

/** Without the stars, which are shown beside it. */
export function reasonFor({ basis, reason }: Offer): string | undefined {
  if (basis === "alike") return "parties who rate as you do like it";
  return basis === "top" ? undefined : reason;
}

/** The terms that it accepts at once, if any. */
export function automaticTerms({ accept, price }: Offer): Partial<Terms> | undefined {
  if (!accept) return undefined;
  const terms = accept === true ? {} : accept;
  return { ...terms, price: terms.price ?? price ?? undefined };
}

/** As it is typed: "48.2, 16.37, 2km", or four edges. */
export function areaText(area: Area | null | undefined): string {
  if (!area) return "";
  const parts =
    "lat" in area
      ? [area.lat, area.lon, area.radius]
      : [area.south, area.west, area.north, area.east];
  return parts.filter((part) => part !== undefined).join(", ");
}

export function parseArea(text: string): Area | undefined {
  if (text.trim() === "") return undefined;
  const parts = text.split(",").map((part) => part.trim());
  const [a = NaN, b = NaN, c = NaN, d = NaN] = parts.map((part) => (part ? Number(part) : NaN));
  if (parts.length === 4 && Number.isFinite(a + b + c + d))
    return { south: a, west: b, north: c, east: d };
  if (parts.length === 3 && Number.isFinite(a + b))
    return { lat: a, lon: b, radius: Number.isFinite(c) ? c : parts[2] };
  throw new Error("give the area as latitude, longitude, radius; or as south, west, north, east");
}

export function describeArea(area: Area): string {
  if (!("lat" in area))
    return `Latitude ${area.south}° to ${area.north}°, longitude ${area.west}° to ${area.east}°`;
  const radius = typeof area.radius === "string" ? area.radius : `${area.radius ?? 0} m`;
  return `Within ${radius} of ${area.lat}°, ${area.lon}°`;
}

/** The most used first. */
export function commonTags(offers: Offer[], most: number): string[] {
  const counts = new Map<string, number>();
  for (const tag of offers.flatMap((offer) => offer.tags))
    counts.set(tag, (counts.get(tag) ?? 0) + 1);
  return [...counts]
    .sort(([a, m], [b, n]) => n - m || a.localeCompare(b))
    .slice(0, most)
    .map(([tag]) => tag);
}

/** Into the stream as it is now, so that no other change to it is undone. Nothing withdraws it. */
export async function saveOffer(name: string, offer?: Listing): Promise<void> {
  const stream = await get<OfferedStream>(path`streams/${name}`);
  await put(path`streams/${name}`, { ...stream, status: undefined, offer });
}
