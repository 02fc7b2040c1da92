import type { JSX } from "preact";

import { Page } from "../../ui/layout";

export function Market(): JSX.Element {
  return <Page title="Market" />;
}
