import type { JSX } from "preact";

import { Page } from "../../ui/layout";

export function Contracts(): JSX.Element {
  return <Page title="Contracts" />;
}
