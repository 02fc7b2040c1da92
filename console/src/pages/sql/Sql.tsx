import type { JSX } from "preact";

import { Page } from "../../ui/layout";

export function Sql(): JSX.Element {
  return <Page title="Sql" />;
}
