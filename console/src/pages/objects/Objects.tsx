import "./objects.css";

import type { JSX } from "preact";

import { type Route, href } from "../../lib/route";
import { Page, Tabs } from "../../ui/layout";
import { BucketPage } from "./BucketPage";
import { Buckets } from "./Buckets";
import { Search } from "./Search";
import { SEARCH } from "./object";

const TABS = [
  { id: "buckets", title: "Buckets", href: href(["objects"]) },
  { id: SEARCH, title: "Search", href: href(["objects", SEARCH]) },
];

export function Objects({ levels: [name], query }: Route): JSX.Element {
  if (name !== undefined && name !== SEARCH) return <BucketPage name={name} query={query} />;
  return (
    <Page
      title="Objects"
      about="Files, such as pictures and reports, with metadata to find them by."
    >
      <Tabs label="Objects" tabs={TABS} current={name ?? "buckets"} />
      {name === SEARCH ? <Search query={query} /> : <Buckets />}
    </Page>
  );
}
