/** The resident's own page. It is a bundle of its own, and small enough for any phone. */
import "../style/index.css";
import "./resident.css";

import { type JSX, render } from "preact";

import { startTheme } from "../lib/theme";
import { Card } from "../ui/layout";
import { Home } from "./Home";
import { type Absence, useVisit } from "./link";

const EXPLANATIONS: Record<Absence, [string, string]> = {
  missing: [
    "Open your private link",
    "This page shows your own data, so it opens only from the link that you were sent. If you have none, ask the organisation that looks after your meters or devices.",
  ],
  broken: [
    "This link is not complete",
    "Part of it may have been lost on the way. Try copying all of it into the address bar, or ask whoever sent it for a new one.",
  ],
  ended: [
    "This link no longer works",
    "Links last only for a while, and can be cancelled, to keep your data safe. If you were changing something just now, it may not have been saved. Ask whoever sent the link for a new one, or to make the change for you.",
  ],
  closed: [
    "You have closed your page",
    "The choices that you saved still stand. To come back, open your link again. On a shared computer or phone, clear the browser’s history too.",
  ],
};

function Explanation({ why }: { why: Absence }): JSX.Element {
  const [title, text] = EXPLANATIONS[why];
  return (
    <Card>
      <h1>{title}</h1>
      <p>{text}</p>
    </Card>
  );
}

function Resident(): JSX.Element {
  const [visit, close] = useVisit();
  return (
    <main class="resident stack">
      {typeof visit === "string" && <Explanation why={visit} />}
      {typeof visit === "object" && <Home key={visit.token} name={visit.name} onClose={close} />}
    </main>
  );
}

startTheme();
render(<Resident />, document.body);
