import type { JSX } from "preact";

import { useCaller } from "../../lib/caller";
import { sentence } from "../../lib/format";
import { href } from "../../lib/route";
import { Badge } from "../../ui/layout";
import { fieldText } from "../contracts/fields";
import { priceText } from "../contracts/terms";
import { type Offer, reasonFor } from "./offers";
import { Average } from "./Stars";

export function OfferBadges({ offer }: { offer: Offer }): JSX.Element {
  const { party } = useCaller();
  return (
    <>
      {offer.provider === party && <Badge tone="accent">Yours</Badge>}
      {offer.personal && <Badge tone="warn">Personal</Badge>}
      {offer.accept && <Badge tone="good">Accepts at once</Badge>}
    </>
  );
}

export function Tags({ tags }: { tags: string[] }): JSX.Element {
  return (
    <div class="row market-tags">
      {tags.map((tag) => (
        <Badge key={tag}>{tag}</Badge>
      ))}
    </div>
  );
}

function OfferCard({ offer }: { offer: Offer }): JSX.Element {
  const { name, provider, description, tags, fields, price, rating } = offer;
  const reason = reasonFor(offer);
  return (
    <li class="card market-card">
      <div>
        <div class="row">
          <h3>
            <a href={href(["market", name])}>{name}</a>
          </h3>
          <OfferBadges offer={offer} />
        </div>
        <small class="muted">from {provider}</small>
      </div>
      {description && <p class="market-clamp">{description}</p>}
      <small class="muted market-clamp">{Object.entries(fields).map(fieldText).join(" · ")}</small>
      {tags.length > 0 && <Tags tags={tags} />}
      {reason && <small class="accent toned">{sentence(reason)}</small>}
      <footer class="row apart">
        {price ? <strong>{priceText(price)}</strong> : <span class="muted">Price not stated</span>}
        <Average rating={rating} />
      </footer>
    </li>
  );
}

export function OfferCards({ label, offers }: { label: string; offers: Offer[] }): JSX.Element {
  return (
    <ul class="market-cards" aria-label={label}>
      {offers.map((offer) => (
        <OfferCard key={offer.name} offer={offer} />
      ))}
    </ul>
  );
}
