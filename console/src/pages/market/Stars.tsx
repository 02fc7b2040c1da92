import type { JSX } from "preact";

import { path, put } from "../../lib/api";
import { count } from "../../lib/format";
import { useAction } from "../../lib/load";
import { Problem } from "../../ui/states";
import type { Offer, Rating } from "./offers";

function Star({ isLit }: { isLit: boolean }): JSX.Element {
  return (
    <svg class={`market-star ${isLit ? "lit" : ""}`} viewBox="0 0 20 20" aria-hidden="true">
      <path d="M10 2l2.4 5.2 5.6.7-4.1 3.9 1 5.6-4.9-2.7-4.9 2.7 1-5.6L2 7.9l5.6-.7z" />
    </svg>
  );
}

export function Average({ rating }: { rating: Rating }): JSX.Element {
  if (rating.average === null) return <span class="muted">Not rated yet</span>;
  return (
    <span class="market-average">
      <Star isLit />
      <strong>{rating.average.toFixed(1)}</strong>
      <span class="aloud">stars of 5,</span>
      <span class="muted">{count(rating.count, "rating")}</span>
    </span>
  );
}

export function Rate({ offer, onRated }: { offer: Offer; onRated: () => void }): JSX.Element {
  const { error, run } = useAction();
  const { yours } = offer.rating;
  const rate = (stars: number): void =>
    run(() => put(path`offers/${offer.name}/rating`, { stars }).then(onRated));
  return (
    <>
      <div class="market-rate" role="group" aria-label="Your rating">
        {[1, 2, 3, 4, 5].map((stars) => (
          <button
            key={stars}
            type="button"
            class="quiet small"
            aria-label={count(stars, "star")}
            aria-pressed={stars === yours}
            onClick={() => rate(stars)}
          >
            <Star isLit={stars <= (yours ?? 0)} />
          </button>
        ))}
      </div>
      <Problem error={error} />
    </>
  );
}
