import type { JSX } from "preact";

import { Page } from "../../ui/layout";

export function Objects(): JSX.Element {
  return <Page title="Objects" />;
}
