/** Puts a stream on offer, or changes its offer. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { get, path } from "../../lib/api";
import { useLoad } from "../../lib/load";
import { Dialog, Form } from "../../ui/actions";
import { Checkbox, TextField } from "../../ui/fields";
import { Loaded } from "../../ui/states";
import { PriceFields, useDraft } from "../contracts/DraftFields";
import { type OfferedStream, areaText, parseArea, saveOffer } from "./offers";

interface Props {
  name: string;
  onSaved: () => void;
  onClose: () => void;
}

function OfferForm({ stream, onSaved, onClose }: Props & { stream: OfferedStream }): JSX.Element {
  const listing = stream.offer ?? {};
  const draft = useDraft(listing);
  const [area, setArea] = useState<string>();
  const [accepts, setAccepts] = useState(Boolean(listing.accept));
  const ownTerms = typeof listing.accept === "object" ? listing.accept : undefined;
  const save = async (): Promise<void> => {
    await saveOffer(stream.name, {
      ...draft.value,
      area: area === undefined ? listing.area : parseArea(area),
      accept: accepts ? (ownTerms ?? true) : undefined,
    });
    onSaved();
    onClose();
  };
  return (
    <Form submit={stream.offer ? "Save" : "Put on offer"} onSubmit={save} onCancel={onClose}>
      <p class="muted">
        Every party on the hub sees this and the stream’s fields, but none of its readings or
        devices.
      </p>
      <TextField label="Description" lines={3} {...draft.text("description")} />
      <TextField label="Tags" hint="Separated by commas." {...draft.text("tags", "commas")} />
      <PriceFields draft={draft} absent="Not stated" />
      <TextField
        label="Area"
        hint="Latitude, longitude, radius; or south, west, north, east. Be as vague as you like."
        placeholder="48.2, 16.37, 25km"
        value={area ?? areaText(listing.area)}
        onChange={setArea}
      />
      <Checkbox
        label="Accept proposals without asking me"
        hint={
          ownTerms && Object.keys(ownTerms).length > 0
            ? "Those within the terms that this offer already names."
            : "Any party that pays this price, if there is one, gets every field of every device from then on, with no further rights."
        }
        value={accepts}
        onChange={setAccepts}
      />
    </Form>
  );
}

export function OfferDialog(props: Props): JSX.Element {
  const { name, onClose } = props;
  const load = useLoad((signal) => get<OfferedStream>(path`streams/${name}`, { signal }), [name]);
  return (
    <Dialog title={`Offer of ${name}`} onClose={onClose}>
      <Loaded load={load}>{(stream) => <OfferForm {...props} stream={stream} />}</Loaded>
    </Dialog>
  );
}
