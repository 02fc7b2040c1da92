import type { JSX } from "preact";

import { Page } from "../../ui/layout";

export function Network(): JSX.Element {
  return <Page title="Network" />;
}
