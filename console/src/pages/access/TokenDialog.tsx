import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { list, path, post } from "../../lib/api";
import { useCaller } from "../../lib/caller";
import { fromLocalField, time } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { Dialog, Form } from "../../ui/actions";
import { type Choice, Segments, SelectField, TextField } from "../../ui/fields";
import { Loaded, Notice } from "../../ui/states";
import { Secret } from "./Secret";
import type { Party } from "./party";
import { type Draft, type Holder, type Issued, type Terms, termsOf } from "./token";

const HOLDERS: Choice<Holder>[] = [
  ["person", "A person"],
  ["device", "A device"],
  ["application", "An application"],
];
const ABOUT: Record<Holder, string> = {
  person: "It signs in to this console, and can do all that its party can.",
  device: "It works only over MQTT, and only on the topics that you give.",
  application: "It can read one contract, over MQTT or HTTP, and nothing else.",
};
const LIFETIMES: Choice<string>[] = [
  ["1d", "In a day"],
  ["30d", "In 30 days"],
  ["90d", "In 90 days"],
  ["365d", "In a year"],
];
const CHOSEN_TIME = "at";
const BLANK = { username: "", publish: "", subscribe: "", deny: "", contract: "" };

interface Bound {
  value: string;
  onChange: (value: string) => void;
}

function Filters({ bind }: { bind: (key: keyof Terms) => Bound }): JSX.Element {
  const hint = "One on each line. + is any one level, # any rest, and %u the user name.";
  return (
    <>
      <TextField label="May publish on" hint={hint} lines={2} code {...bind("publish")} />
      <div class="fields">
        <TextField label="May receive on" lines={2} code {...bind("subscribe")} />
        <TextField
          label="But never on"
          hint="Its readings still come on $weir/… if that is allowed."
          lines={2}
          code
          {...bind("deny")}
        />
      </div>
    </>
  );
}

function ContractField({ party, ...bound }: Bound & { party: string }): JSX.Element {
  const contracts = useLoad(
    (signal) => list<{ name: string; consumer: string }>("contracts", { signal }),
    [],
  );
  return (
    <Loaded load={contracts}>
      {(all) => {
        const names = all.filter((each) => each.consumer === party).map((each) => each.name);
        if (names.length === 0)
          return (
            <Notice>No contract has {party} as its consumer. Propose one in the Market.</Notice>
          );
        return <SelectField label="Contract" choices={[["", ""], ...names]} required {...bound} />;
      }}
    </Loaded>
  );
}

/** Its value is a duration, a time, or empty for never. */
function ExpiryField({ value, onChange }: Bound): JSX.Element {
  const { expires } = useCaller();
  const [typed, setTyped] = useState<string>();
  const longest: Choice<string> = expires ? [expires, "With my own token"] : ["", "Never"];
  const choose = (choice: string): void => {
    setTyped(choice === CHOSEN_TIME ? "" : undefined);
    if (choice !== CHOSEN_TIME) onChange(choice);
  };
  const type = (text: string): void => {
    setTyped(text);
    onChange(fromLocalField(text) ?? text);
  };
  return (
    <div class="fields">
      <SelectField
        label="Expires"
        hint={expires && `It cannot outlast your own, which expires on ${time(expires)}.`}
        choices={[...LIFETIMES, [CHOSEN_TIME, "At a chosen time"], longest]}
        value={typed === undefined ? value : CHOSEN_TIME}
        onChange={choose}
      />
      {typed !== undefined && (
        <TextField label="Time" type="datetime-local" value={typed} onChange={type} required />
      )}
    </div>
  );
}

interface Props {
  parties: Party[];
  /** The one that is offered first. */
  party: string;
  onMade: (issued: Issued) => void;
  onClose: () => void;
}

function TokenForm({ parties, onMade, onClose, ...props }: Props): JSX.Element {
  const caller = useCaller();
  const [party, setParty] = useState(caller.admin ? props.party : caller.party);
  const [draft, setDraft] = useState<Draft>({
    ...BLANK,
    holder: "person",
    expires: caller.expires ?? "365d",
  });
  const change = (part: Partial<Draft>): void => setDraft((last) => ({ ...last, ...part }));
  const bind = (key: keyof Terms): Bound => ({
    value: draft[key],
    onChange: (value) => change({ [key]: value }),
  });
  const chooseParty = (name: string): void => {
    setParty(name);
    change({ contract: "" });
  };
  const make = async (): Promise<void> =>
    onMade(await post<Issued>(path`parties/${party}/tokens`, termsOf(draft)));
  const { holder } = draft;
  return (
    <Form submit="Make the token" onSubmit={make} onCancel={onClose}>
      <div class="field">
        <div>
          <Segments
            label="It is for"
            choices={HOLDERS}
            value={holder}
            onChange={(chosen) => change({ holder: chosen })}
          />
        </div>
        <small class="muted">{ABOUT[holder]}</small>
      </div>
      <div class="fields">
        {caller.admin && (
          <SelectField
            label="Party"
            choices={[["", ""], ...parties.map(({ name }) => name)]}
            value={party}
            onChange={chooseParty}
            required
          />
        )}
        <TextField
          label="User name"
          hint={holder === "device" ? "Give each device its own." : "It tells tokens apart."}
          placeholder={holder === "device" ? "" : party}
          required={holder === "device"}
          code
          {...bind("username")}
        />
      </div>
      {holder === "device" && <Filters bind={bind} />}
      {holder === "application" && party && <ContractField party={party} {...bind("contract")} />}
      <ExpiryField {...bind("expires")} />
    </Form>
  );
}

export function TokenDialog(props: Props): JSX.Element {
  const { parties, onMade, onClose } = props;
  const [issued, setIssued] = useState<Issued>();
  const show = (made: Issued): void => {
    setIssued(made);
    onMade(made);
  };
  const topics = parties.find(({ name }) => name === issued?.party)?.topics ?? [];
  return (
    <Dialog title={issued ? "Copy the token now" : "New token"} onClose={onClose}>
      {issued ? (
        <Secret issued={issued} topics={topics} onDone={onClose} />
      ) : (
        <TokenForm {...props} onMade={show} />
      )}
    </Dialog>
  );
}
