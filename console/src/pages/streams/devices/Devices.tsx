import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

import type { Json } from "../../../lib/api";
import { MINUTE, NONE, SECOND, count, number, quantity, time } from "../../../lib/format";
import { useNews } from "../../../lib/news";
import { cellText } from "../../../lib/sql";
import { type FullStream, storedUnit } from "../../../lib/streams";
import { TextField } from "../../../ui/fields";
import { Badge, Card } from "../../../ui/layout";
import { Empty, Loaded } from "../../../ui/states";
import { type Column, Table } from "../../../ui/Table";
import { Ago } from "../../../ui/text";
import { chartsOf, isCoordinate } from "../charts/selection";
import { NoReadings } from "../NoReadings";
import { type Device, type DevicePage, isLate, loadDevices } from "./device";
import { Positions, locatedOf } from "./Positions";

const FIELDS_MAX = 24;
const TEXT_MAX = 200;

function valueColumn(stream: FullStream, field: string): Column<Device> {
  const type = stream.status.fields[field]?.type;
  const unit = storedUnit(stream, field);
  const show = (value: Json | undefined): ComponentChildren => {
    if (value === undefined || value === null) return <span class="faint">{NONE}</span>;
    if (typeof value === "number")
      return isCoordinate(field) ? value.toFixed(5) : quantity(value, unit);
    return type === "time" ? time(cellText(value)) : cellText(value).slice(0, TEXT_MAX);
  };
  const order = (value: Json | undefined): number | string | undefined =>
    typeof value === "number" ? value : cellText(value) || undefined;
  const valueOf = ({ last_reading: last }: Device): Json | undefined =>
    last && Object.hasOwn(last, field) ? last[field] : undefined;
  return {
    title: field,
    cell: (each) => show(valueOf(each)),
    order: (each) => order(valueOf(each)),
    look: type === "float" || type === "int" ? "number" : undefined,
  };
}

function describeMetadata({ metadata }: Device): string {
  return Object.entries(metadata)
    .map(([key, value]) => `${key}: ${cellText(value)}`)
    .join(" · ");
}

const METADATA: Column<Device> = {
  title: "Metadata",
  cell: (each) => (
    <div class="streams-metadata" title={describeMetadata(each)}>
      {describeMetadata(each)}
    </div>
  ),
  look: "wrap",
};

function columnsOf(stream: FullStream, devices: Device[]): Column<Device>[] {
  const seen = (each: Device): JSX.Element =>
    each.last_seen === null ? (
      <span class="faint">never</span>
    ) : (
      <span title={`Its newest reading is of ${time(each.last_reading?.ts)}`}>
        <Ago at={each.last_seen} />{" "}
        {isLate(each, stream.every, Date.now()) && <Badge tone="warn">Late</Badge>}
      </span>
    );
  const fields = Object.keys(stream.status.fields).slice(0, FIELDS_MAX);
  return [
    {
      title: "Device",
      cell: ({ device }) => <a href={chartsOf(stream.name, device)}>{device}</a>,
      order: ({ device }) => device,
    },
    { title: "Last seen", cell: seen, order: ({ last_seen: at }) => at && Date.parse(at) },
    ...fields.map((field) => valueColumn(stream, field)),
    ...(devices.some(describeMetadata) ? [METADATA] : []),
  ];
}

function summarise(stream: FullStream, { items, next }: DevicePage, isFirst: boolean): string {
  const late = items.filter((each) => isLate(each, stream.every, Date.now())).length;
  const fields = Object.keys(stream.status.fields).length;
  return [
    count(items.length, "device") +
      (isFirst && next === null ? "." : " of more, in order of name."),
    late > 0 && `${number(late)} late, having missed two or more readings in a row.`,
    fields > FIELDS_MAX && `The first ${FIELDS_MAX} of ${fields} fields are shown.`,
  ]
    .filter(Boolean)
    .join(" ");
}

interface ListingProps {
  stream: FullStream;
  page: DevicePage;
  /** Where each batch after the first began, up to this one. */
  starts: string[];
  onStarts: (starts: string[]) => void;
}

function Listing({ stream, page, starts, onStarts }: ListingProps): JSX.Element {
  const [filter, setFilter] = useState("");
  const { items, next } = page;
  const wanted = filter.toLowerCase();
  const devices = items.filter((each) =>
    `${each.device}\n${describeMetadata(each)}`.toLowerCase().includes(wanted),
  );
  const located = locatedOf(devices);
  const actions = (
    <>
      {starts.length > 0 && (
        <button type="button" onClick={() => onStarts(starts.slice(0, -1))}>
          Earlier names
        </button>
      )}
      {next !== null && (
        <button type="button" onClick={() => onStarts([...starts, next])}>
          Later names
        </button>
      )}
      <TextField
        bare
        type="search"
        label="Filter devices"
        placeholder="Filter"
        value={filter}
        onChange={setFilter}
      />
    </>
  );
  return (
    <>
      <Card
        flush
        title="Last values"
        about={summarise(stream, page, starts.length === 0)}
        actions={actions}
      >
        <Table
          label="Devices"
          columns={columnsOf(stream, items)}
          rows={devices}
          rowKey={({ device }) => device}
          pageSize={items.some(({ location }) => location) ? 10 : 50}
          empty={<Empty title="No device matches" />}
        />
      </Card>
      {located.length > 0 && <Positions stream={stream} located={located} />}
    </>
  );
}

export function Devices({ stream }: { stream: FullStream }): JSX.Element {
  const { name, status } = stream;
  const [starts, setStarts] = useState<string[]>([]);
  const after = starts.at(-1) ?? "";
  // Metadata changes no count.
  const load = useNews(
    (signal) => loadDevices(name, after, signal),
    [name, after],
    status.readings,
    { every: 5 * SECOND, staleAfter: MINUTE, keep: true },
  );
  return (
    <Loaded load={load}>
      {(page) =>
        page.items.length === 0 && after === "" ? (
          <NoReadings stream={stream} />
        ) : (
          <Listing stream={stream} page={page} starts={starts} onStarts={setStarts} />
        )
      }
    </Loaded>
  );
}
