import type { JSX } from "preact";

import { Page } from "../../ui/layout";

export function Privacy(): JSX.Element {
  return <Page title="Privacy" />;
}
