import "./market.css";

import type { JSX } from "preact";

import type { Route } from "../../lib/route";
import { Propose } from "../contracts/Propose";
import { Browse } from "./Browse";
import { OfferPage } from "./OfferPage";

export function Market({ levels: [name, level], query }: Route): JSX.Element {
  if (!name) return <Browse query={query} />;
  if (level !== "propose") return <OfferPage name={name} />;
  return <Propose stream={name} back={{ title: name, levels: ["market", name] }} />;
}
