import type { JSX } from "preact";

import { Page } from "../../ui/layout";

export function Compute(): JSX.Element {
  return <Page title="Compute" />;
}
