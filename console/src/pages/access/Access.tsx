import type { JSX } from "preact";

import { Page } from "../../ui/layout";

export function Access(): JSX.Element {
  return <Page title="Access" />;
}
