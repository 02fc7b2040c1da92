import type { JSX } from "preact";
import { useRef } from "preact/hooks";

import { HOUR, MINUTE, SECOND } from "../../../lib/format";
import { useLoad } from "../../../lib/load";
import { useNews } from "../../../lib/news";
import { amend, href } from "../../../lib/route";
import type { FullStream } from "../../../lib/streams";
import { Card } from "../../../ui/layout";
import { Empty, Loaded } from "../../../ui/states";
import { type DevicePage, loadDevices } from "../devices/device";
import { NoReadings } from "../NoReadings";
import { useSteady } from "../steady";
import { Board } from "./Board";
import { Chooser } from "./Chooser";
import { survey } from "./load";
import {
  DEVICES_MAX,
  FIELDS_MAX,
  type Selection,
  firstDevices,
  firstFields,
  readSelection,
  writeSelection,
} from "./selection";
import { sortOf } from "./series";
import { openingView } from "./tiers";

interface Props {
  stream: FullStream;
  query: URLSearchParams;
  /** The hub has stopped answering. */
  isStale: boolean;
}

function Selected(props: Props & { page: DevicePage; drawable: string[] }): JSX.Element {
  const { stream, query, isStale, page, drawable } = props;
  const selection = readSelection(query);
  const devices = useSteady(selection.devices ?? firstDevices(page.items));
  const known = selection.fields?.filter((field) => drawable.includes(field)) ?? [];
  const fields = known.length > 0 ? known : firstFields(drawable);
  const { name } = stream;
  const readings = useRef(stream.status.readings);
  const load = useLoad(
    async (signal) => {
      const found = await survey(name, devices, readings.current, signal);
      return {
        found,
        opening: found.data ? openingView(found.data, found.pace, Date.now()) : HOUR,
      };
    },
    [name, devices],
    { keep: true },
  );
  const change = (changes: Selection): void =>
    amend(["streams", name], writeSelection({ ...selection, ...changes }));
  const choosers = (
    <>
      <Chooser
        noun="devices"
        all={page.items.map(({ device }) => device)}
        isCut={page.next !== null}
        chosen={devices}
        most={DEVICES_MAX}
        onChange={(chosen) => change({ devices: chosen })}
      />
      <Chooser
        noun="fields"
        all={drawable}
        chosen={fields}
        most={FIELDS_MAX}
        onChange={(chosen) => change({ fields: chosen })}
      />
    </>
  );
  return (
    <Loaded load={load}>
      {({ found, opening }) => (
        <Board
          {...{ stream, isStale, devices, fields, found, choosers }}
          view={selection.view ?? opening}
          onView={(view) => change({ view })}
        />
      )}
    </Loaded>
  );
}

/** How often to look for new devices, which matters most while a stream is being set up. */
function devicesEvery(readings: number): number {
  if (readings === 0) return SECOND;
  return readings < 1000 ? 10 * SECOND : MINUTE;
}

export function Charts(props: Props): JSX.Element {
  const { stream, query } = props;
  const { name, status } = stream;
  const load = useNews((signal) => loadDevices(name, "", signal), [name], status.readings, {
    every: devicesEvery(status.readings),
  });
  const drawable = Object.keys(status.fields).filter((field) => sortOf(stream, field));
  const body = (page: DevicePage): JSX.Element => {
    if (!readSelection(query).devices && !page.items.some((each) => each.last_reading))
      return <NoReadings stream={stream} />;
    if (drawable.length > 0) return <Selected {...props} page={page} drawable={drawable} />;
    return (
      <Card>
        <Empty title="Nothing to chart">
          <p>
            No field is a number, or true or false. The last values are under{" "}
            <a href={href(["streams", name, "devices"])}>Devices</a>.
          </p>
        </Empty>
      </Card>
    );
  };
  return <Loaded load={load}>{body}</Loaded>;
}
