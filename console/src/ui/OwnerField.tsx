import type { JSX } from "preact";

import { list } from "../lib/api";
import { useCaller } from "../lib/caller";
import { useLoad } from "../lib/load";
import { SelectField } from "./fields";

interface Props {
  hint?: string;
  value: string;
  onChange: (owner: string) => void;
}

/** Only admin can make something for another party, so others are not asked. */
export function OwnerField(props: Props): JSX.Element | null {
  const { admin } = useCaller();
  const parties = useLoad(
    async (signal) => (admin ? list<{ name: string }>("parties", { signal }) : []),
    [admin],
  );
  const choices = parties.data?.map(({ name }) => name) ?? [props.value];
  return admin ? <SelectField label="Owner" choices={choices} {...props} /> : null;
}
