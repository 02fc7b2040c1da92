import "./privacy.css";

import type { JSX } from "preact";

import type { Route } from "../../lib/route";
import { Purposes } from "./Purposes";
import { SubjectPage } from "./SubjectPage";
import { Subjects } from "./Subjects";

export function Privacy({ levels: [tab, name], query }: Route): JSX.Element {
  if (tab !== "subjects") return <Purposes />;
  return name === undefined ? <Subjects query={query} /> : <SubjectPage key={name} name={name} />;
}
