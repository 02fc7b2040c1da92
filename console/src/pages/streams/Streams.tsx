import type { JSX } from "preact";

import { Page } from "../../ui/layout";

export function Streams(): JSX.Element {
  return <Page title="Streams" />;
}
