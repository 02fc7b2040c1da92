import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { get, list, path } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import { type Contract, type Measures, measureText } from "../../lib/contracts";
import { count } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { go, href } from "../../lib/route";
import { ConfirmButton } from "../../ui/actions";
import { Card, Facts, Page, Stat } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { FIELD_COLUMNS } from "../contracts/Columns";
import { ContractTable } from "../contracts/ContractTable";
import { MEASURES } from "../contracts/quality";
import { hasStarted } from "../contracts/standing";
import { priceText } from "../contracts/terms";
import { TermsList } from "../contracts/Wording";
import { OfferBadges, Tags } from "./OfferCards";
import { OfferDialog } from "./OfferDialog";
import { type Offer, type Purpose, automaticTerms, describeArea, saveOffer } from "./offers";
import { Average, Rate } from "./Stars";

const PURPOSE_COLUMNS: Column<Purpose>[] = [
  { title: "Purpose", look: "code", cell: (each) => each.name },
  { title: "What people consent to", look: "wrap", cell: (each) => each.text },
  { title: "Always shared", cell: (each) => each.mandatory?.join(", ") },
  { title: "Each person’s choice", cell: (each) => each.optional?.join(", ") },
  { title: "As pseudonyms", cell: (each) => each.anonymised?.join(", ") },
];

/** They are whole days in UTC, and `until` is the first moment after them. */
function daysText({ from, until }: { from: string; until: string }): string {
  const days = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });
  return days.formatRange(Date.parse(from), Date.parse(until) - 1);
}

function Quality({ quality }: { quality: Measures }): JSX.Element {
  return (
    <>
      <div>
        <h2>Measured quality</h2>
        <p class="muted">
          By the hub, over {count(quality.samples, "message")} from all devices in the last day.
        </p>
      </div>
      <div class="stats">
        {MEASURES.map(({ term, title, about, read }) => (
          <Stat key={term} label={title} value={measureText(term, read(quality))} note={about} />
        ))}
      </div>
    </>
  );
}

function About(props: { offer: Offer; mayRate: boolean; onRated: () => void }): JSX.Element {
  const { offer, mayRate, onRated } = props;
  const { description, tags, price, every, period, area, rating } = offer;
  return (
    <Card title="About">
      {description && <p class="contract-text">{description}</p>}
      <Facts
        facts={[
          ["Provider", offer.provider],
          ["Price", priceText(price, "Not stated")],
          ["Devices report", every && `Every ${every}`],
          ["Readings kept", period && daysText(period)],
          ["Area", area && describeArea(area)],
          ["Tags", tags.length > 0 && <Tags tags={tags} />],
          ["Rating", <Average key="" rating={rating} />],
          ["Your rating", mayRate && <Rate offer={offer} onRated={onRated} />],
        ]}
      />
    </Card>
  );
}

function Details(props: { offer: Offer; contracts: Contract[]; onRated: () => void }): JSX.Element {
  const { offer, contracts, onRated } = props;
  const { party } = useCaller();
  const automatic = automaticTerms(offer);
  const mayRate =
    offer.provider !== party &&
    contracts.some(({ consumer, status }) => consumer === party && hasStarted(status, Date.now()));
  const consent =
    "These readings are personal. A contract names one purpose, and gets only what people consent to.";
  return (
    <>
      <div class="columns contract-even">
        <About offer={offer} mayRate={mayRate} onRated={onRated} />
        <Card title="Fields" about="Each reading also has its time and its device." flush>
          <Table
            label="Fields"
            columns={FIELD_COLUMNS}
            rows={Object.entries(offer.fields)}
            pageSize={10}
            empty={<Empty title="No fields are listed" />}
          />
        </Card>
      </div>
      {offer.purposes && (
        <Card title="Purposes" about={consent} flush>
          <Table
            label="Purposes"
            columns={PURPOSE_COLUMNS}
            rows={offer.purposes}
            empty={<Empty title="The provider has no purpose yet" />}
          />
        </Card>
      )}
      {offer.quality && offer.quality.samples > 0 && <Quality quality={offer.quality} />}
      {automatic && (
        <Card title="Accepted at once" about="A proposal that asks for no more and pays no less.">
          <TermsList terms={{ ...automatic, stream: offer.name }} />
        </Card>
      )}
      {contracts.length > 0 && (
        <Card title="Contracts for this stream" flush>
          <ContractTable contracts={contracts} />
        </Card>
      )}
    </>
  );
}

function OwnerSteps({ name, onSaved }: { name: string; onSaved: () => void }): JSX.Element {
  const [isEditing, setEditing] = useState(false);
  const withdraw = (): Promise<void> => saveOffer(name).then(() => go(["market"]));
  return (
    <>
      <button type="button" onClick={() => setEditing(true)}>
        Edit offer
      </button>
      <ConfirmButton
        verb="Withdraw offer"
        question={`Withdraw the offer of ${name}?`}
        task={withdraw}
      >
        <p>Its description, tags, price and other terms go. Contracts and ratings stay.</p>
      </ConfirmButton>
      {isEditing && <OfferDialog name={name} onSaved={onSaved} onClose={() => setEditing(false)} />}
    </>
  );
}

export function OfferPage({ name }: { name: string }): JSX.Element {
  const { party, admin } = useCaller();
  const load = useLoad(
    async (signal) => {
      const [offer, all] = await Promise.all([
        get<Offer>(path`offers/${name}`, { signal }),
        list<Contract>("contracts", { signal }),
      ]);
      return { offer, contracts: all.filter(({ status }) => status.streams.includes(name)) };
    },
    [name],
  );
  const offer = load.data?.offer;
  const actions = offer && (
    <>
      {(admin || offer.provider === party) && <OwnerSteps name={name} onSaved={load.reload} />}
      <a class="button primary" href={href(["market", name, "propose"])}>
        Propose a contract
      </a>
    </>
  );
  return (
    <Page
      title={name}
      parent={{ title: "Market", href: href(["market"]) }}
      badges={offer && <OfferBadges offer={offer} />}
      actions={actions}
    >
      <Loaded load={load}>{(data) => <Details {...data} onRated={load.reload} />}</Loaded>
    </Page>
  );
}
