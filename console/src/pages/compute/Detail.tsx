import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";

import { remove } from "../../lib/api";
import { SECOND, duration, number, words } from "../../lib/format";
import { useLoad } from "../../lib/load";
import { go, href } from "../../lib/route";
import { ConfirmButton } from "../../ui/actions";
import { Badge, Card, Page, Stat, Tabs } from "../../ui/layout";
import { Empty, Loaded, Problem, Warnings } from "../../ui/states";
import { Alerts } from "./Alerts";
import {
  type Computation,
  addressOf,
  findComputation,
  hasStream,
  inputsOf,
  routeOf,
  summary,
} from "./computations";
import { Editor } from "./Editor";
import { Learned, ModelDialog } from "./Model";
import { LatestErrors, LatestOutputs } from "./Outputs";
import { PARENT, StartUnit, StateBadge } from "./parts";

function tabsOf(item: Computation): string[] {
  if (item.kind === "rule") return ["alerts", "outputs", "errors", "edit"];
  if (item.kind === "process") return ["outputs", "errors", "edit"];
  return hasStream(item) ? ["learned", "outputs", "errors"] : ["learned"];
}

const TITLES: Record<string, string> = { edit: "Edit and try", learned: "What it learned" };

function Figures({ item }: { item: Computation }): JSX.Element {
  const { readings, outputs, errors, backlog, units, p95_ms: usual } = item.status;
  const note = "Since the hub started";
  return (
    <div class="stats">
      <Stat label="Readings" value={number(readings)} note={`From ${inputsOf(item).join(", ")}`} />
      <Stat label="Outputs" value={number(outputs)} note={note} />
      <Stat label="Errors" value={number(errors)} note={note} tone={errors ? "bad" : "plain"} />
      {item.function && (
        <>
          <Stat label="Backlog" value={number(backlog)} note="Readings with no result yet" />
          <Stat
            label="Units"
            value={number(units)}
            note={usual ? `95% of tasks within ${duration(usual)}` : "That have its function"}
          />
        </>
      )}
    </div>
  );
}

function Actions({ item, reload }: { item: Computation; reload: () => void }): JSX.Element {
  const [isEditing, setEditing] = useState(false);
  const { kind, name } = item;
  return (
    <>
      {hasStream(item) && (
        <a class="button" href={href(["streams", name])}>
          Open its stream
        </a>
      )}
      {kind === "model" && (
        <button type="button" onClick={() => setEditing(true)}>
          Edit
        </button>
      )}
      <ConfirmButton
        verb="Delete"
        question={`Delete the ${kind} ${name}?`}
        task={() => remove(routeOf(item)).then(() => go(["compute"]))}
      >
        <p>
          It stops at once, and all that it {kind === "model" ? "learned" : "remembers"} is lost.
          {hasStream(item) && ` What it wrote stays in the stream ${name}, until you delete that.`}
        </p>
      </ConfirmButton>
      {isEditing && <ModelDialog model={item} onSaved={reload} onClose={() => setEditing(false)} />}
    </>
  );
}

interface ViewProps {
  item: Computation;
  tab?: string;
  error: unknown;
  reload: () => void;
}

function View({ item, tab, error, reload }: ViewProps): JSX.Element {
  const ids = tabsOf(item);
  const current = ids.find((id) => id === tab) ?? ids[0] ?? "";
  const tabs = ids.map((id) => ({ id, title: TITLES[id] ?? words(id), href: addressOf(item, id) }));
  const badges = (
    <>
      <Badge>{words(item.kind)}</Badge>
      <StateBadge item={item} />
    </>
  );
  const actions = <Actions item={item} reload={reload} />;
  return (
    <Page title={item.name} about={summary(item)} parent={PARENT} badges={badges} actions={actions}>
      <Problem error={error} retry={reload} />
      <Warnings of={item.status.warnings} />
      {hasStream(item) && <Figures item={item} />}
      {item.function && item.status.units === 0 && (
        <Card title="Start a unit">
          <StartUnit name={item.function} party={item.owner} />
        </Card>
      )}
      {tabs.length > 1 && <Tabs label={words(item.kind)} tabs={tabs} current={current} />}
      {current === "alerts" && <Alerts rule={item} />}
      {current === "learned" && <Learned model={item} />}
      {current === "outputs" && <LatestOutputs item={item} />}
      {current === "errors" && <LatestErrors name={item.name} />}
      {item.kind !== "model" && (
        <KeptEditor isHidden={current !== "edit"} item={item} kind={item.kind} onSaved={reload} />
      )}
    </Page>
  );
}

/** Once opened it stays, so that a look at the errors loses nothing that was typed. */
function KeptEditor(props: Parameters<typeof Editor>[0]): JSX.Element | null {
  const wasShown = useRef(false);
  wasShown.current ||= !props.isHidden;
  return wasShown.current ? <Editor {...props} /> : null;
}

export function Detail(props: { name: string; kind: string | null; tab?: string }): JSX.Element {
  const { name, kind, tab } = props;
  const found = useRef<string>();
  const load = useLoad(
    async (signal) => {
      const item = await findComputation(name, kind ?? found.current ?? null, signal);
      found.current = item?.kind;
      return item;
    },
    [name, kind],
    { every: 2 * SECOND, keep: true },
  );
  if (load.data) return <View item={load.data} tab={tab} error={load.error} reload={load.reload} />;
  return (
    <Page title={name} parent={PARENT}>
      <Loaded load={load}>
        {() => (
          <Card>
            <Empty title="No rule, process or model has this name">
              It may have been deleted, or belong to another party.
            </Empty>
          </Card>
        )}
      </Loaded>
    </Page>
  );
}
