import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";

import type { Query } from "../../lib/api";
import { bytes } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { Empty, Loaded } from "../../ui/states";
import type { Item } from "./object";
import { type Glimpse, PICTURE_MAX, TEXT_MAX, glimpse } from "./requests";

const REASONS = {
  empty: "It is empty.",
  type: "Only pictures and text are shown here. Download it to open it.",
  size: `It is larger than ${bytes(PICTURE_MAX)}. Download it to see it.`,
};

function Picture({ picture }: { picture: Blob }): JSX.Element {
  const url = useMemo(() => URL.createObjectURL(picture), [picture]);
  const [broken, setBroken] = useState<string>();
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  if (broken === url)
    return <Empty title="No preview">It is not the picture that its type says.</Empty>;
  return <img class="objects-picture" src={url} alt="The object" onError={() => setBroken(url)} />;
}

function Shown({ seen }: { seen: Glimpse }): JSX.Element {
  if (seen.kind === "none") return <Empty title="No preview">{REASONS[seen.why]}</Empty>;
  if (seen.kind === "picture") return <Picture picture={seen.picture} />;
  return (
    <>
      <pre class="objects-text" tabIndex={0}>
        {seen.text}
      </pre>
      {seen.isCut && <small class="muted">This is the first {bytes(TEXT_MAX)}.</small>}
    </>
  );
}

export function Preview({ item, query }: { item: Item; query: Query }): JSX.Element {
  const seen = useLoad((signal) => glimpse(item, query, signal), [item, query]);
  return <Loaded load={seen}>{(data) => <Shown seen={data} />}</Loaded>;
}
