/** The top of the page: how things stand, and the way down to each part. */
import type { ComponentChildren, JSX } from "preact";

import { type Listing, type Person, uncovered } from "../pages/privacy/person/model";
import { allNamed, inShort, partyName } from "../pages/privacy/person/wording";
import { Card } from "../ui/layout";
import { Notice } from "../ui/states";

const PLACES = {
  choices: "Your choices",
  readers: "Who has read it",
  download: "Download",
  erase: "Erase",
};

export function Target(props: {
  place: keyof typeof PLACES;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div id={`resident-${props.place}`} tabIndex={-1}>
      {props.children}
    </div>
  );
}

/** Not by a link, for what follows a # in the address is taken for a private link's token. */
function jump(place: string): void {
  const target = document.getElementById(`resident-${place}`);
  target?.scrollIntoView();
  target?.focus({ preventScroll: true });
}

export function Summary({ person, listing }: { person: Person; listing: Listing }): JSX.Element {
  const unguarded = allNamed(person, uncovered(listing));
  return (
    <>
      <p>
        This page is for <strong>{person.name}</strong>.{" "}
        <strong>{partyName(person, listing.owner)}</strong> holds your readings, and can see them
        whatever you choose.
        {listing.owner !== "admin" && " So can this service’s operator."}
      </p>
      <Card title="In short">
        <ul class="privacy-entries">
          {inShort(person, listing.items).map((line) => (
            <li key={line}>{line}</li>
          ))}
        </ul>
        {unguarded && (
          <Notice tone="warn">
            Your choices here do not cover {unguarded}: those readings can be shared without asking
            you, and not every use of them is recorded. Ask whoever sent you the link about that.
          </Notice>
        )}
      </Card>
      <nav class="resident-jumps" aria-label="On this page">
        {Object.entries(PLACES).map(([place, title]) => (
          <button key={place} type="button" onClick={() => jump(place)}>
            {title}
          </button>
        ))}
      </nav>
    </>
  );
}
