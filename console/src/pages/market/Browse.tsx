/** The offers that match a search, which lives in the address. */
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { get, list } from "../../lib/api";
import { useLoad } from "../../lib/load";
import { amend, go, href } from "../../lib/route";
import { TextField } from "../../ui/fields";
import { Icon } from "../../ui/Icon";
import { Card, Page } from "../../ui/layout";
import { Empty, Loaded, Problem } from "../../ui/states";
import { StreamPicker } from "../contracts/StreamPicker";
import { OfferCards } from "./OfferCards";
import { OfferDialog } from "./OfferDialog";
import { type Offer, commonTags } from "./offers";

const PAGE_SIZE = 60;
const TAGS_MAX = 12;
const RECOMMENDATIONS = 3;

interface Found {
  items: Offer[];
  next: string | null;
}

function Search({ q, tag, offers }: { q: string; tag: string; offers: Offer[] }): JSX.Element {
  // The address follows a moment later, and must not take back what was typed meanwhile.
  const [typed, setTyped] = useState(q);
  useEffect(() => {
    if (document.activeElement?.matches("input") !== true) setTyped(q);
  }, [q]);
  const search = (text: string): void => {
    setTyped(text);
    amend(["market"], { q: text, tag });
  };
  const chosen = tag.split(",").filter(Boolean);
  const toggle = (one: string): void => {
    const tags = chosen.includes(one) ? chosen.filter((each) => each !== one) : [...chosen, one];
    amend(["market"], { q, tag: tags.join(",") });
  };
  return (
    <div class="row market-search" role="search">
      <TextField
        label="Search offers"
        bare
        type="search"
        placeholder="Search names, descriptions, tags and fields"
        value={typed}
        onChange={search}
      />
      {[...new Set([...chosen, ...commonTags(offers, TAGS_MAX)])].map((each) => (
        <button
          key={each}
          type="button"
          class="small"
          aria-pressed={chosen.includes(each)}
          onClick={() => toggle(each)}
        >
          <span>{each}</span>
        </button>
      ))}
    </div>
  );
}

function OfferButton(): JSX.Element {
  const [isPicking, setPicking] = useState(false);
  const [name, setName] = useState<string>();
  return (
    <>
      <button type="button" class="primary" onClick={() => setPicking(true)}>
        <Icon name="plus" />
        Offer a stream
      </button>
      {isPicking && (
        <StreamPicker
          title="Offer a stream"
          hint="It must be a stream of yours that is not on offer yet."
          fits={(stream) => !stream.offer}
          onPick={(stream) => {
            setPicking(false);
            setName(stream.name);
          }}
          onClose={() => setPicking(false)}
        />
      )}
      {name && (
        <OfferDialog
          name={name}
          onSaved={() => go(["market", name])}
          onClose={() => setName(undefined)}
        />
      )}
    </>
  );
}

function Nothing({ isSearch }: { isSearch: boolean }): JSX.Element {
  return (
    <Card>
      {isSearch ? (
        <Empty title="No offer matches">
          <a href={href(["market"])}>Show all offers</a>
        </Empty>
      ) : (
        <Empty title="Nothing is on offer yet">
          Offer a stream, and every party on this hub can find it and propose a contract. Its
          readings stay yours until you agree.
        </Empty>
      )}
    </Card>
  );
}

/** Each offer is shown once: among the recommended, or else among the others. */
function Offers({ all, recommended }: { all: Offer[]; recommended: Offer[] }): JSX.Element {
  if (recommended.length === 0) return <OfferCards label="Offers" offers={all} />;
  const others = all.filter(({ name }) => !recommended.some((each) => each.name === name));
  return (
    <>
      <h2>Recommended for you</h2>
      <OfferCards label="Recommended offers" offers={recommended} />
      {others.length > 0 && (
        <>
          <h2>Other offers</h2>
          <OfferCards label="Offers" offers={others} />
        </>
      )}
    </>
  );
}

export function Browse({ query }: { query: URLSearchParams }): JSX.Element {
  const [q = "", tag = "", after = ""] = ["q", "tag", "after"].map((key) => query.get(key) ?? "");
  const load = useLoad(
    (signal) => get<Found>("offers", { query: { q, tag, after, limit: PAGE_SIZE }, signal }),
    [q, tag, after],
    { keep: true },
  );
  const recommended = useLoad(
    (signal) => list<Offer>("recommendations", { query: { limit: RECOMMENDATIONS }, signal }),
    [],
  );
  const isSearch = q + tag + after !== "";
  return (
    <Page
      title="Market"
      about="Streams that their owners offer to share."
      actions={<OfferButton />}
    >
      <Search q={q} tag={tag} offers={load.data?.items ?? []} />
      <Problem error={recommended.error} retry={recommended.reload} />
      <Loaded load={load}>
        {({ items, next }) => (
          <>
            {items.length > 0 ? (
              <Offers all={items} recommended={isSearch ? [] : (recommended.data ?? [])} />
            ) : (
              <Nothing isSearch={isSearch} />
            )}
            {next && (
              <div class="row">
                <a class="button" href={href(["market"], { q, tag, after: next })}>
                  More offers
                </a>
              </div>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
